"""Convolutions for maps and volumes, in two lowerings that give the same numbers.

`native` is XLA's convolution, whose strided gradients are slow on a CPU. `cpu` rearranges whichever
is smaller: large maps meet a 2-wide kernel after space-to-depth, and small maps become patches for
one matrix product.
Arrays are [batch, *space, channel], and kernels [*window, in, out].
"""

import itertools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util
from jax import lax

from lae21.arrays import Array

Weights = dict[str, Any]


def default_lowering() -> str:
    return "cpu" if jax.default_backend() == "cpu" else "native"


def convolve(x: jax.Array, kernel: jax.Array, stride: int, lowering: str) -> jax.Array:
    """The unpadded convolution (a cross-correlation, as in all deep learning)."""
    ndim, window = x.ndim - 2, kernel.shape[0]
    if lowering == "native" or (window < 4 and ndim == 2):
        space = "XYZ"[:ndim]
        layout = (f"N{space}C", f"{space}IO", f"N{space}C")
        return lax.conv_general_dilated(x, kernel, (stride,) * ndim, "VALID", None, None, layout)
    if window < 4:
        # XLA has no fast 3-D convolution: the first axis joins the batch, and its taps the channels.
        planes = x.shape[1] - window + 1
        stacked = jnp.concatenate([x[:, i : i + planes] for i in range(window)], axis=-1)
        flat_kernel = jnp.concatenate(list(kernel), axis=-2)
        y = convolve(stacked.reshape(-1, *stacked.shape[2:]), flat_kernel, 1, lowering)
        return y.reshape(len(x), planes, *y.shape[1:])
    if stride == 2 and x.size > kernel.size:
        deep_kernel = _space_to_depth(jnp.moveaxis(kernel, -1, 0))
        return convolve(_space_to_depth(x), jnp.moveaxis(deep_kernel, 0, -1), 1, lowering)
    return _product(_patches(x, window, stride), kernel.reshape(-1, kernel.shape[-1]))


def convolve_up(x: jax.Array, kernel: jax.Array, wrap: bool, lowering: str) -> jax.Array:
    """The adjoint of a padded 4-wide, stride-2 `convolve`. `kernel` is [in, *window, out]."""
    space = tuple(range(1, x.ndim - 1))
    result = (len(x), *(2 * n for n in x.shape[1:-1]), kernel.shape[-1])
    if lowering == "native":
        down = jnp.moveaxis(kernel, 0, -1)
        return _adjoint(lambda y: convolve(_padded(y, wrap), down, 2, lowering), result, x)
    if 4 * x.size < kernel.size:
        spread = _product(x, kernel.reshape(len(kernel), -1))
        return _adjoint(lambda y: _patches(_padded(y, wrap), 4, 2), result, spread)
    deep_kernel = jnp.moveaxis(jnp.flip(_space_to_depth(kernel), space), 0, -2)
    deep = convolve(_padded(x, wrap), deep_kernel, 1, lowering)
    whole = _adjoint(_space_to_depth, (len(x), *(n + 2 for n in result[1:-1]), result[-1]), deep)
    return whole[:, *(slice(1, -1) for _ in space)]


def _adjoint(
    linear: Callable[[jax.Array], jax.Array], shape: tuple[int, ...], y: jax.Array
) -> jax.Array:
    return jax.linear_transpose(linear, jax.ShapeDtypeStruct(shape, y.dtype))(y)[0]


def _space_to_depth(x: jax.Array) -> jax.Array:
    """Each block of 2 × 2 (× 2) cells becomes the channels of one."""
    ndim, blocks = x.ndim - 2, [n // 2 for n in x.shape[1:-1]]
    x = x.reshape(len(x), *itertools.chain(*((n, 2) for n in blocks)), -1)
    x = x.transpose(0, *range(1, 2 * ndim, 2), *range(2, 2 * ndim + 1, 2), 2 * ndim + 1)
    return x.reshape(len(x), *blocks, -1)


def _product(x: jax.Array, matrix: jax.Array) -> jax.Array:
    return (x.reshape(-1, x.shape[-1]) @ matrix).reshape(*x.shape[:-1], -1)


def _patches(x: jax.Array, window: int, stride: int) -> jax.Array:
    """Each output pixel's window, flattened in the kernel's own order so that no weight moves."""
    blocks = [n // stride for n in x.shape[1:-1]]
    # A reshape splits each axis into blocks and the places within a block.
    x = x.reshape(len(x), *itertools.chain(*((n, stride) for n in blocks[:-1])), blocks[-1], -1)
    taps = window // stride
    spans: list[Any] = [[slice(i, n - taps + 1 + i) for i in range(taps)] for n in blocks]
    choices: list[Any] = [list(itertools.product(span, range(stride))) for span in spans[:-1]]
    return jnp.concatenate(
        [
            x[:, *itertools.chain(*rows), column]
            for *rows, column in itertools.product(*choices, spans[-1])
        ],
        axis=-1,
    )


def _padded(x: jax.Array, wrap: bool) -> jax.Array:
    """One more cell on every side. Only the sky's two axes wrap, never the line of sight."""
    wrapped = 2 if wrap else 0
    for axis in range(1, 1 + wrapped):
        ends = lax.slice_in_dim(x, -1, None, axis=axis), lax.slice_in_dim(x, 0, 1, axis=axis)
        x = jnp.concatenate([ends[0], x, ends[1]], axis)
    return jnp.pad(x, [(0, 0)] * (1 + wrapped) + [(1, 1)] * (x.ndim - 2 - wrapped) + [(0, 0)])


class Conv(nn.Module):
    """A convolution padded by one cell, or with `up` the transposed one that doubles each side."""

    features: int
    window: int = 4
    stride: int = 2
    up: bool = False
    wrap: bool = False
    bias: bool = True
    lowering: str | None = None

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        ndim, lowering = x.ndim - 2, self.lowering or default_lowering()
        window, channels = (self.window,) * ndim, x.shape[-1:]
        shape = (*(channels + window if self.up else window + channels), self.features)
        kernel = self.param("kernel", nn.initializers.zeros, shape).astype(x.dtype)
        if self.up:
            y = convolve_up(x, kernel, self.wrap, lowering)
        else:
            y = convolve(_padded(x, self.wrap), kernel, self.stride, lowering)
        if self.bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        return y


class InstanceNorm(nn.Module):
    """Batch normalisation as it acts on a batch of one, so that no map depends on its batch."""

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        flat = x.reshape(len(x), -1, x.shape[-1]).astype(jnp.float32)
        scale = self.param("scale", nn.initializers.ones, x.shape[-1:])
        bias = self.param("bias", nn.initializers.zeros, x.shape[-1:])
        centred = flat - flat.mean(1, keepdims=True)
        gain = scale * lax.rsqrt((centred**2).mean(1, keepdims=True) + 1e-5)
        return (centred * gain + bias).reshape(x.shape).astype(x.dtype)


def initial_weights(
    module: nn.Module,
    shape: tuple[int, ...],
    draw: Callable[[str, tuple[int, ...]], Array],
) -> Weights:
    """Weights by path, from `draw(path, shape)`. Drawing them in JAX would compile for seconds."""
    example = jax.ShapeDtypeStruct((1, *shape), jnp.float32)
    shapes = jax.eval_shape(lambda x: module.init(jax.random.key(0), x), example)["params"]
    flat = traverse_util.flatten_dict(shapes, sep=".")
    return {path: np.asarray(draw(path, leaf.shape), np.float32) for path, leaf in flat.items()}


def apply(module: nn.Module, weights: Weights, x: jax.Array, *arguments: Any) -> jax.Array:
    """Run `module` with weights by path, and return float32."""
    nested = {"params": traverse_util.unflatten_dict(weights, sep=".")}
    output: Any = module.apply(nested, x, *arguments)
    return output.astype(jnp.float32)
