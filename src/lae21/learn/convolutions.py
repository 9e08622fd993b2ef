"""Convolutions for maps and volumes, in three lowerings that give the same numbers.

`native` is XLA's convolution, whose gradients are slow on a CPU. `cpu` takes the form that is
fastest for a layer's sizes. Volumes and layers of few channels are read in place, by `gathered`. Of
the others, small maps become patches for one matrix product, and large ones take Winograd's algorithm.
`once` is for one map's prediction, which XLA has made before numba could start.
Arrays are [batch, *space, channel], and kernels [*window, in, out].
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lae21.arrays import Array

# From about this many channels in and out, copying the patches costs little.
WIDE_CHANNELS = 128
# Patches of about this many values still fit a core's cache.
CACHED_VALUES = 400_000
# Winograd's tiles of outputs, and interpolation points near 1, which keep its rounding small.
TILE, POINTS = 4, (0, 1, -1, 2, -0.5, -2, 0.5)


def default_lowering() -> str:
    """The way to compute convolutions that is fastest on this device."""
    return "cpu" if jax.default_backend() == "cpu" else "native"


def convolve(x: jax.Array, kernel: jax.Array, stride: int, lowering: str) -> jax.Array:
    """The unpadded convolution (a cross-correlation, as in all deep learning)."""
    ndim, window = x.ndim - 2, len(kernel)
    if lowering != "cpu":
        space = "XYZ"[:ndim]
        layout = (f"N{space}C", f"{space}IO", f"N{space}C")
        return lax.conv_general_dilated(x, kernel, (stride,) * ndim, "VALID", None, None, layout)
    if _is_narrow(kernel, x.shape[-1]):
        return _in_place(x, kernel, stride)
    if stride == 2 and not _suits_patches(x.shape, kernel):
        deep_kernel = _space_to_depth(jnp.moveaxis(kernel, -1, 0))
        return convolve(_space_to_depth(x), jnp.moveaxis(deep_kernel, 0, -1), 1, lowering)
    if stride == 1 and _suits_winograd(x, kernel):
        return _winograd(x, kernel)
    if window < 4:
        return convolve(x, kernel, stride, "native")
    return _product(_patches(x, window, stride), kernel.reshape(-1, kernel.shape[-1]))


def convolve_up(x: jax.Array, kernel: jax.Array, wrap: bool, lowering: str) -> jax.Array:
    """The adjoint of a padded 4-wide, stride-2 `convolve`. `kernel` is [in, *window, out]."""
    space = tuple(range(1, x.ndim - 1))
    result = (len(x), *(2 * n for n in x.shape[1:-1]), kernel.shape[-1])
    if lowering == "native":
        down = jnp.moveaxis(kernel, 0, -1)
        return _adjoint(lambda y: convolve(padded(y, wrap), down, 2, lowering), result, x)
    if lowering == "cpu" and _is_narrow(kernel, len(kernel)):
        whole = _up_in_place(padded(x, wrap), kernel)
    elif lowering == "cpu" and _suits_patches(result, kernel):
        spread = _product(x, kernel.reshape(len(kernel), -1))
        return _adjoint(lambda y: _patches(padded(y, wrap), 4, 2), result, spread)
    else:
        whole = _doubled(partial(convolve, lowering=lowering), padded(x, wrap), kernel)
    return whole[:, *(slice(1, -1) for _ in space)]


def padded(x: jax.Array, wrap: bool) -> jax.Array:
    """One more cell on every side. Only the sky's two axes wrap, never the line of sight."""
    wrapped = 2 if wrap else 0
    for axis in range(1, 1 + wrapped):
        ends = lax.slice_in_dim(x, -1, None, axis=axis), lax.slice_in_dim(x, 0, 1, axis=axis)
        x = jnp.concatenate([ends[0], x, ends[1]], axis)
    return jnp.pad(x, [(0, 0)] * (1 + wrapped) + [(1, 1)] * (x.ndim - 2 - wrapped) + [(0, 0)])


def _is_narrow(kernel: jax.Array, inputs: int) -> bool:
    return kernel.ndim == 5 or inputs * kernel.shape[-1] < WIDE_CHANNELS**2


@partial(jax.custom_vjp, nondiff_argnums=(2,))
def _in_place(x: jax.Array, kernel: jax.Array, stride: int) -> jax.Array:
    places, taps = _offsets(x.shape, len(kernel), stride)
    return _gathered(x, places, taps, kernel).reshape(*places.shape[:-1], -1)


def _in_place_gradients(stride: int, factors: Any, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, kernel = factors
    to_kernel = _kernel_gradient(x, y, len(kernel), stride)
    y = _with_rim(y, len(kernel) // stride - 1)
    if stride == 2:
        return _up_in_place(y, jnp.moveaxis(kernel, -1, 0)), to_kernel
    return _in_place(y, jnp.flip(kernel, range(x.ndim - 2)).mT, 1), to_kernel


@jax.custom_vjp
def _up_in_place(x: jax.Array, kernel: jax.Array) -> jax.Array:
    return _doubled(_in_place, x, kernel)


def _up_in_place_gradients(factors: Any, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    (x, kernel), y = factors, _with_rim(y, 2)
    to_kernel = jnp.moveaxis(_kernel_gradient(y, x, 4, 2), -1, 0)
    return _in_place(y, jnp.moveaxis(kernel, 0, -1), 2), to_kernel


_in_place.defvjp(lambda x, kernel, s: (_in_place(x, kernel, s), (x, kernel)), _in_place_gradients)
_up_in_place.defvjp(lambda *factors: (_up_in_place(*factors), factors), _up_in_place_gradients)


def _kernel_gradient(x: jax.Array, y: jax.Array, window: int, stride: int) -> jax.Array:
    places, taps = _offsets(x.shape, window, stride)
    return _gathered(x, taps, places, y).reshape(*taps.shape[1:], -1)


def _gathered(x: jax.Array, rows: Array, columns: Array, matrix: jax.Array) -> jax.Array:
    from lae21.learn.gathered import product

    return product(x, rows.ravel(), columns.ravel(), matrix.reshape(columns.size, -1))


def _offsets(shape: tuple[int, ...], window: int, stride: int) -> list[Any]:
    """Where each window begins in a flattened array, and where its values lie from there."""
    (count, *space, channels), steps = shape, np.cumprod([1, *shape[:0:-1]])[::-1]
    places = [range(count), *(range(0, n - window + 1, stride) for n in space), [0]]
    taps = [[0], *(range(window) for _ in space), range(channels)]
    return [sum(map(np.multiply, np.ix_(*indices), steps)) for indices in (places, taps)]


def _with_rim(x: jax.Array, cells: int) -> jax.Array:
    return jnp.pad(x, [(0, 0), *[(cells, cells)] * (x.ndim - 2), (0, 0)])


def _doubled(plain: Callable[..., jax.Array], x: jax.Array, kernel: jax.Array) -> jax.Array:
    """A transposed convolution as a `plain` one, each of whose windows gives 2 × 2 (× 2) cells."""
    deep_kernel = jnp.moveaxis(jnp.flip(_space_to_depth(kernel), range(1, x.ndim - 1)), 0, -2)
    result = (len(x), *(2 * n - 2 for n in x.shape[1:-1]), kernel.shape[-1])
    return _adjoint(_space_to_depth, result, plain(x, deep_kernel, 1))


def _suits_patches(fine_shape: tuple[int, ...], kernel: jax.Array) -> bool:
    """Whether a strided layer's patches stay in the cache, or cost less than moving its kernel."""
    return 4 * math.prod(fine_shape) < max(kernel.size, CACHED_VALUES)


def _suits_winograd(x: jax.Array, kernel: jax.Array) -> bool:
    """Its transforms pay with many pixels and channels, and need the precision of float32."""
    is_wide = min(x.shape[1:3]) >= 32 and min(kernel.shape[-2:]) >= 128
    return is_wide and x.dtype == jnp.float32


def _winograd(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """Minimal filtering (Lavin & Gray 2016): a tile takes 25 products for 64, or 49 for 256."""
    overlap, size = len(kernel) - 1, TILE + len(kernel) - 1
    powers = np.vander(POINTS[:size], increasing=True)

    def mixed(matrix: Array, y: jax.Array) -> jax.Array:
        """`matrix` along both axes of a tile, which lead."""
        both = np.kron(matrix, matrix).astype(y.dtype)
        return (both @ y.reshape(both.shape[1], -1)).reshape(len(both), -1, y.shape[-1])

    count, rows, columns = len(x), x.shape[1] - overlap, x.shape[2] - overlap
    down, across = -(-rows // TILE), -(-columns // TILE)
    spare = [(0, TILE * (n + 1) - had) for n, had in zip((down, across), x.shape[1:3], strict=True)]
    x = jnp.pad(x, [(0, 0), *spare, (0, 0)]).reshape(count, down + 1, TILE, across + 1, TILE, -1)
    x = x.transpose(2, 4, 0, 1, 3, 5)
    x = jnp.concatenate([x[:, :, :, :-1], x[:overlap, :, :, 1:]], 0)
    x = jnp.concatenate([x[..., :-1, :], x[:, :overlap, ..., 1:, :]], 1)
    products = _matmul(mixed(np.linalg.inv(powers).T, x), mixed(powers[:, : overlap + 1], kernel))
    y = mixed(powers[:, :TILE].T, products).reshape(TILE, TILE, count, down, across, -1)
    y = y.transpose(2, 3, 0, 4, 1, 5).reshape(count, TILE * down, TILE * across, -1)
    return y[:, :rows, :columns]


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


def _product(x: jax.Array, matrix: jax.Array) -> jax.Array:
    return _matmul(x.reshape(-1, x.shape[-1]), matrix).reshape(*x.shape[:-1], -1)


@jax.custom_vjp
def _matmul(x: jax.Array, matrix: jax.Array) -> jax.Array:
    return x @ matrix


def _gradients(factors: tuple[jax.Array, jax.Array], y: jax.Array) -> tuple[jax.Array, jax.Array]:
    """XLA multiplies a transposed matrix at half the rate, so the smaller side is moved first."""
    x, matrix = factors
    to_x = _moved(matrix @ _moved(y)) if 2 * (x.size + y.size) < matrix.size else y @ matrix.mT
    return to_x, _moved(_moved(y) @ x) if y.size + matrix.size < x.size else _moved(x) @ y


def _moved(x: jax.Array) -> jax.Array:
    """The transpose, in memory. XLA would otherwise fold it back into the product."""
    return lax.optimization_barrier(lax.optimization_barrier(x).mT.ravel()).reshape(x.mT.shape)


_matmul.defvjp(lambda *factors: (_matmul(*factors), factors), _gradients)
