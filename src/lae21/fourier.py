"""Threaded real FFTs and their wavenumbers."""

import os
from collections.abc import Sequence

import numpy as np
import scipy

from lae21.arrays import Array


def threads() -> int:
    """The threads to use: numba's own setting, so that one variable governs every kernel."""
    if "NUMBA_NUM_THREADS" in os.environ:
        return int(os.environ["NUMBA_NUM_THREADS"])
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def forward(field: Array, ndim: int | None = None) -> Array:
    """The real FFT over the last `ndim` axes (all by default), in the precision of `field`."""
    axes = range(-(ndim or field.ndim), 0)
    return scipy.fft.rfftn(field, axes=axes, workers=threads())


def inverse(modes: Array, shape: Sequence[int]) -> Array:
    """The field whose last axes have `shape` and whose transform is `modes`, which it spoils."""
    # irfftn would copy its input, which costs a fifth of the transform.
    leading = range(-len(shape), -1)
    modes = scipy.fft.ifftn(modes, axes=leading, workers=threads(), overwrite_x=True)
    return scipy.fft.irfft(modes, shape[-1], workers=threads())


def wavenumbers(shape: Sequence[int], box_mpc: float | Sequence[float]) -> list[Array]:
    """Each component of k in 1/Mpc, shaped to broadcast over the result of `forward`."""
    sides = np.broadcast_to(box_mpc, len(shape))
    numbers = [np.fft.fftfreq(n, 1 / n) for n in shape[:-1]] + [np.arange(shape[-1] // 2 + 1)]
    components = [2 * np.pi * m / side for m, side in zip(numbers, sides, strict=True)]
    return list(np.meshgrid(*components, indexing="ij", sparse=True))


def squares_along_axis(cells: int) -> Array:
    """The square of each mode's number along one axis of a complex FFT."""
    return np.minimum(np.arange(cells), np.arange(cells, 0, -1), dtype=np.int32) ** 2


def squared_mode_numbers(cells: int, is_real: bool = True) -> Array:
    """The integer |m|² of every mode of a cube's real or complex FFT."""
    squares = squares_along_axis(cells)
    last = squares[: cells // 2 + 1] if is_real else squares
    return squares[:, None, None] + squares[:, None] + last


def mode_lengths(cells: int) -> Array:
    """|m| for each value that a cube's |m|² can take.

    An isotropic function of k = 2π|m|/L is then a short table, indexed by `squared_mode_numbers`.
    """
    return np.sqrt(np.arange(3 * (cells // 2) ** 2 + 1))


def top_hat(kr: Array) -> Array:
    """The transform of a real-space top-hat sphere."""
    x = np.maximum(kr, 1e-3)
    return np.where(kr > 1e-3, 3 * (np.sin(x) - x * np.cos(x)) / x**3, 1.0)
