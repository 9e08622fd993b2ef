"""Many isotropic windows on one cube, exact to rounding and faster than with SciPy's inverse FFT.

It applies each window as it loads the modes, and keeps each cell's best sphere as it stores, so a
window takes only two passes through memory. Cubes are held as tiles, in blocks of `LANES` lines.
"""

from collections.abc import Callable

import numba
import numpy as np

from lae21.arrays import Array
from lae21.compiled import kernel
from lae21.fourier import squares_along_axis
from lae21.igm.lane_fft import LANES, ROW, Plan, keep, multiply, send, transform, transpose


def sweeper(
    modes: Array, dtype: type, scale: float, least: float
) -> tuple[Array, Callable[[Array], None]]:
    """Return what `spheres` needs for a cube's modes, whose side has no prime factor above 5."""
    n, blocks = len(modes), -(-len(modes) // LANES)
    # Tiles a power of two apart would evict each other from the cache, so each has a spare row.
    tiles, work = (_scratch.py_func(n * blocks, n + 1) for _ in range(2))
    _to_tiles(modes, tiles)
    best: Array = np.zeros((n, n, blocks * LANES), dtype)
    plan = Plan.of(n)
    # The lanes that fill the last block repeat the last line.
    lines = np.minimum(np.arange(blocks * LANES), n - 1)
    squares, places = squares_along_axis(n)[lines].astype(np.uint64), plan.places[lines]

    def sweep(window: Array) -> None:
        _along_x(tiles, window, squares, plan, work)
        _across_x(work, plan, places, best, np.float32(scale), np.float32(least))

    return best[..., :n], sweep


@kernel()
def _scratch(count: int, rows: int) -> Array:
    """Empty tiles that start on a line of the cache."""
    memory = np.empty(count * rows * ROW + LANES, np.float32)
    start = -np.int64(memory.ctypes.data) // 4 % LANES
    return memory[start : start + count * rows * ROW].reshape(count, rows, ROW)


@kernel(parallel=True)
def _to_tiles(modes: Array, tiles: Array) -> None:
    n = len(modes)
    blocks = len(tiles) // n
    for x in numba.prange(n):
        for block in range(blocks):
            for z in range(n):
                for lane in range(LANES):
                    value, at = modes[x, min(block * LANES + lane, n - 1), z], z * blocks + block
                    tiles[at, x, lane], tiles[at, x, LANES + lane] = value.real, value.imag


@kernel(parallel=True)
def _along_x(tiles: Array, window: Array, squares: Array, plan: Plan, work: Array) -> None:
    """From tiles [kz and block of ky, kx] to `work` [x and block of ky, kz]."""
    n = len(plan.turns)
    blocks = len(tiles) // n
    for low in numba.prange(n // 2 + 1):
        scratch = _scratch(3, n + 1)
        factors, tile, spare = scratch[0], scratch[1], scratch[2]
        for block in range(blocks):
            # Looking up is slow, so both signs of kx and of kz share it.
            _look_up(window, squares[low], squares[: n // 2 + 1], squares[block * LANES :], factors)
            for side in range(1 + (0 < 2 * low < n)):
                z = n - np.int64(low) if side else np.int64(low)
                modes = tiles[z * blocks + block]
                for x in range(n):
                    multiply(modes, x, factors, min(x, n - x), tile, x)
                done = transform(tile, plan, spare)
                for x in range(n):
                    send(done, x, work, (x * blocks + block) * (n + 1) + z)


@kernel()
def _look_up(window: Array, first: int, down: Array, across: Array, tile: Array) -> None:
    for row, second in enumerate(down):
        for lane in range(LANES):
            value = window[first + second + across[lane]]
            tile[row, lane], tile[row, LANES + lane] = value.real, value.imag


@kernel(parallel=True)
def _across_x(
    work: Array, plan: Plan, places: Array, best: Array, scale: float, least: float
) -> None:
    n, blocks = len(best), len(places) // LANES
    for x in numba.prange(n):
        scratch = _scratch(blocks + 1, len(places) + 1)
        for block in range(blocks):
            done = transform(work[places[x] * blocks + block], plan, scratch[blocks])
            for other in range(blocks):
                transpose(done, places, other * LANES, scratch[other], block * LANES)
        for block in range(blocks):
            done = transform(scratch[block], plan, scratch[blocks])
            for y in range(n):
                keep(done, places[y], best, (x * n + y) * blocks + block, scale, least)
