"""The networks: pix2pix's generator and discriminator (Isola et al. 2017), and the posterior's U-Net."""

from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp

from lae21.learn.layers import Conv, InstanceNorm

# The units of the perceptron that reads a U-Net's conditions.
CONDITION_UNITS = 48


class Generator(nn.Module):
    """A U-Net of 4×4, stride-2 layers, from and to the range [−1, 1]."""

    levels: int
    filters: int
    dropout: float
    lowering: str | None = None

    @nn.compact
    def __call__(
        self, x: jax.Array, key: jax.Array | None = None, shared: bool = False
    ) -> jax.Array:
        """Dropout is the GAN's only noise, so it stays on. `shared` gives all maps the same noise."""
        widths = [self.filters * min(2**level, 8) for level in range(self.levels)]
        skips = []
        for level, width in enumerate(widths):
            # Normalising a single pixel would erase it.
            normed = level > 0 and x.shape[1] > 2
            x = nn.leaky_relu(x, 0.2) if level else x
            x = Conv(width, bias=not normed, lowering=self.lowering, name=f"down{level}")(x)
            x = InstanceNorm(name=f"down{level}_norm")(x) if normed else x
            skips.append(x)
        for level in reversed(range(1, self.levels)):
            up = Conv(
                widths[level - 1], up=True, bias=False, lowering=self.lowering, name=f"up{level}"
            )
            x = InstanceNorm(name=f"up{level}_norm")(up(nn.relu(x)))
            if key is not None and level >= self.levels - 3:
                shape = (1 if shared else len(x), *x.shape[1:])
                kept = jax.random.bernoulli(jax.random.fold_in(key, level), 1 - self.dropout, shape)
                x = x * kept / (1 - self.dropout)
            x = jnp.concatenate([x, skips[level - 1]], axis=-1)
        return jnp.tanh(Conv(1, up=True, lowering=self.lowering, name="up0")(nn.relu(x)))


class Discriminator(nn.Module):
    """The PatchGAN: five layers, which give a 256² pair of maps 30×30 logits."""

    filters: int
    lowering: str | None = None

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        """One logit for each patch of a pair of maps."""
        for level, stride in enumerate((2, 2, 2, 1)):
            width = self.filters * 2**level
            x = Conv(
                width, stride=stride, bias=not level, lowering=self.lowering, name=f"down{level}"
            )(x)
            x = nn.leaky_relu(InstanceNorm(name=f"down{level}_norm")(x) if level else x, 0.2)
        return Conv(1, stride=1, lowering=self.lowering, name="verdict")(x)


def sampled(x: jax.Array, cells: jax.Array) -> jax.Array:
    """[map, cell, channel] at these rising indices of the flattened maps."""
    flat = x.reshape(len(x), -1, x.shape[-1])
    return flat.at[:, cells].get(unique_indices=True, mode="promise_in_bounds")


class UNet(nn.Module):
    """A residual U-Net for maps or volumes that wraps across the sky.

    Nothing is normalised across space, so a pixel's output depends only on its surroundings and a
    field of any size needs no tiles. Conditions that hold for a whole map scale and shift each
    layer's channels (Perez et al. 2018).
    """

    levels: int
    width: int
    outputs: int
    lowering: str | None = None

    @nn.compact
    def __call__(
        self, inputs: jax.Array, conditions: jax.Array | None = None, cells: jax.Array | None = None
    ) -> jax.Array:
        """Each pixel's outputs, from its inputs and those around it; or only the `sampled` ones'."""
        if conditions is not None:
            for layer in range(2):
                conditions = nn.silu(nn.Dense(CONDITION_UNITS, name=f"told{layer}")(conditions))
        widths = [self.width * min(2**level, 3) for level in range(self.levels)]
        x, skips, conv = inputs, [], partial(Conv, wrap=True, lowering=self.lowering)
        for level, width in enumerate(widths):
            x = conv(width, name=f"down{level}")(nn.relu(x) if level else x)
            x = self._block(x, conditions, f"down{level}")
            skips.append(x)
        for level in reversed(range(1, self.levels)):
            x = conv(widths[level - 1], up=True, name=f"up{level}")(nn.relu(x))
            x = self._block(x + skips[level - 1], conditions, f"up{level}")
        # With fewer filters than bins, some seeds stall at a poor fit.
        fine = max(self.width // 2, min(self.width, self.outputs), 2)
        x = conv(fine, up=True, name="up0")(nn.relu(x))
        if cells is not None:
            x, inputs = sampled(x, cells), sampled(inputs, cells)
        x += nn.Dense(fine, dtype=x.dtype, name="skip")(inputs)
        x = self._adapted(x, conditions, "up0")
        return nn.Dense(self.outputs, dtype=x.dtype, name="head")(nn.relu(x))

    def _adapted(self, x: jax.Array, conditions: jax.Array | None, name: str) -> jax.Array:
        if conditions is None:
            return x
        both = nn.Dense(2 * x.shape[-1], name=f"adapt_{name}")(conditions).astype(x.dtype)
        scale, shift = jnp.split(both.reshape(len(x), *(1,) * (x.ndim - 2), -1), 2, axis=-1)
        return x * (1 + scale) + shift

    def _block(self, x: jax.Array, conditions: jax.Array | None, name: str) -> jax.Array:
        x = self._adapted(x, conditions, name)
        conv = Conv(x.shape[-1], 3, 1, wrap=True, lowering=self.lowering, name=f"{name}_residual")
        return x + conv(nn.relu(x))
