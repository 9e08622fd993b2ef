"""Each cell's best sphere in a periodic cube, among many radii: one complex inverse FFT at a time."""

from collections.abc import Callable, Iterator

import numpy as np
import scipy

from lae21 import fourier
from lae21.arrays import Array

# A sphere on a grid rings, so beside a peak it can hold no atoms, or fewer.
LEAST_ATOMS = 1e-6


def has_own_fft(cells: int) -> bool:
    """Whether a grid takes `paired_fft`. A small one is done before numba could start."""
    return cells >= 128 and scipy.fft.next_fast_len(cells, real=True) == cells


def any_surplus(field: Array, box_mpc: float, radii_mpc: Array) -> Array:
    """Return where `field` has a mean of zero or more in a real-space top-hat of any of these radii."""
    windows = _windows(len(field), box_mpc, radii_mpc)
    best, sweep = _sweeper(field, bool, 1.0)
    # Two radii at once, as the real and the imaginary part.
    for first in range(0, len(windows), 2):
        sweep(windows[first] + 1j * windows[first : first + 2][-1])
    return best


def best_ratios(
    photons: Array, density: Array, box_mpc: float, radii_mpc: Array
) -> Iterator[Array]:
    """Yield, after each radius, the most photons per atom so far. It is the same array each time."""
    # The two share one transform and its rounding, so they must be of one size.
    scale = float(np.sqrt(np.einsum("xyz,xyz", photons, photons, dtype=float) / photons.size))
    field = np.empty(photons.shape, np.complex64)
    field.real, field.imag = photons / np.float32(max(scale, 1e-37)), density
    best, sweep = _sweeper(field, np.float32, scale)
    del field
    for window in _windows(len(photons), box_mpc, radii_mpc):
        sweep(window)
        yield best


def _windows(cells: int, box_mpc: float, radii_mpc: Array) -> Array:
    """Each radius's top-hat, as a table over the squared mode number."""
    k = 2 * np.pi / box_mpc * fourier.mode_lengths(cells)
    return fourier.top_hat(np.outer(radii_mpc, k)).astype(np.complex64)


def _sweeper(field: Array, dtype: type, scale: float) -> tuple[Array, Callable[[Array], None]]:
    """A cube of zeros, and a function that raises it to the field under one window.

    Booleans take whether either part is at least zero, and floats `scale` times the parts' ratio.
    """
    cells, workers = len(field), fourier.threads()
    modes = scipy.fft.fftn(field, norm="forward", workers=workers, overwrite_x=True)
    if has_own_fft(cells):
        from lae21.igm.paired_fft import sweeper

        return sweeper(modes, dtype, scale, LEAST_ATOMS)
    best: Array = np.zeros(field.shape, dtype)
    index = fourier.squared_mode_numbers(cells, is_real=False).astype(np.intp)

    def sweep(window: Array) -> None:
        pair = window.take(index, mode="clip")  # which spares a check of bounds
        pair *= modes
        pair = scipy.fft.ifftn(pair, norm="forward", workers=workers, overwrite_x=True)
        if dtype is bool:
            np.maximum(best, np.maximum(pair.real, pair.imag) >= 0, out=best)
        else:
            np.maximum(best, scale * pair.real / np.maximum(pair.imag, LEAST_ATOMS), out=best)

    return best, sweep
