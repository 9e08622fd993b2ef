"""The mean of a periodic cube in spheres of many radii."""

from collections.abc import Iterator

import numba
import numpy as np

from lae21 import fourier
from lae21.arrays import Array


def sphere_means(field: Array, box_mpc: float, radii_mpc: Array) -> Iterator[Array]:
    """`field` under a real-space top-hat of each radius. The next may overwrite the last."""
    cells = len(field)
    modes = fourier.forward(field)
    work = np.empty_like(modes)
    k = 2 * np.pi / box_mpc * np.sqrt(np.arange(3 * (cells // 2) ** 2 + 1))
    for radius in radii_mpc:
        _filter(modes, fourier.top_hat(k * radius).astype(np.float32), work)
        yield fourier.inverse(work, field.shape)


@numba.njit(cache=True, parallel=True)
def _filter(modes: Array, window: Array, out: Array) -> None:
    n = len(modes)
    for i in numba.prange(n):
        for j in range(n):
            across = min(np.int64(i), n - i) ** 2 + min(j, n - j) ** 2
            for k in range(modes.shape[2]):
                out[i, j, k] = modes[i, j, k] * window[across + k * k]
