"""Second-order Lagrangian perturbation theory (2LPT), with one particle per cell."""

import itertools

import numba
import numpy as np

from lae21 import fourier
from lae21.arrays import Array
from lae21.compiled import kernel
from lae21.cosmos.linear import LinearTheory


def gaussian_modes(
    rng: np.random.Generator,
    theory: LinearTheory,
    box_mpc: float,
    cells: int,
    phase_cells: int | None = None,
) -> Array:
    """The transform of a linear density contrast at z = 0, perhaps with a finer grid's phases."""
    modes = fourier.forward(rng.standard_normal((phase_cells or cells,) * 3, np.float32))
    if len(modes) > cells:
        modes = _coarser(modes, cells)
    index, numbers = fourier.squared_mode_numbers(cells), fourier.mode_lengths(cells)
    power = theory.power(2 * np.pi / box_mpc * numbers)
    modes *= np.sqrt(power * (cells / box_mpc) ** 3).astype(np.float32)[index]
    return modes


def _coarser(noise: Array, cells: int) -> Array:
    """The transform of white noise, cut down to that on a grid of fewer cells."""
    numbers = np.fft.fftfreq(cells, 1 / cells).round().astype(int)
    modes = noise[numbers[:, None], numbers, : cells // 2 + 1] * np.float32(
        (cells / len(noise)) ** 1.5
    )
    # The centres of the two grids' first cells differ.
    shift = (1 / cells - 1 / len(noise)) / 2
    return modes * np.exp(1j * shift * sum(fourier.wavenumbers((cells,) * 3, 1))).astype(
        modes.dtype
    )


def first_order(modes: Array, box_mpc: float) -> Array:
    """The displacement ψ [3, x, y, z] in Mpc with ∇·ψ = −δ, from the transform of δ."""
    shape = (len(modes),) * 3
    k, potential = _potential(modes, box_mpc)
    displacement = np.empty((3, *shape), np.float32)
    for axis in range(3):
        displacement[axis] = fourier.inverse(np.complex64(1j) * k[axis] * potential, shape)
    return displacement


def second_order(modes: Array, box_mpc: float) -> Array:
    """The displacement that (3/7) D² multiplies (Scoccimarro 1998, appendix D)."""
    shape = (len(modes),) * 3
    k, potential = _potential(modes, box_mpc)
    # Σ_{i<j} (φ_ii φ_jj − φ_ij²) = (δ² − Σ_ij φ_ij²) / 2, which needs one φ_ij at a time.
    source = fourier.inverse(modes.copy(), shape) ** 2 / 2
    for i, j in itertools.combinations_with_replacement(range(3), 2):
        shear = fourier.inverse(k[i] * k[j] * potential, shape)
        source -= shear**2 / (2 if i == j else 1)
    del potential, shear
    return first_order(fourier.forward(source), box_mpc)


def _potential(modes: Array, box_mpc: float) -> tuple[list[Array], Array]:
    k = [part.astype(np.float32) for part in fourier.wavenumbers((len(modes),) * 3, box_mpc)]
    squared = k[0] ** 2 + k[1] ** 2 + k[2] ** 2
    squared[0, 0, 0] = np.inf
    return k, modes / squared


@kernel(parallel=True)
def deposit(loads: Array, shift_cells: Array) -> Array:
    """Move each cell's `loads` [load, x, y, z] by `shift_cells` [3, x, y, z], as a box that stretches.

    Boxes of a fixed size would overlap and leave gaps, in a pattern along the grid's axes.
    Each load has one thread, so that no sum depends on the number of threads.
    """
    moved = np.zeros_like(loads)
    for load in numba.prange(len(loads)):
        _move(loads[load], shift_cells, moved[load])
    return moved


@kernel()
def _move(load: Array, shift_cells: Array, grid: Array) -> None:
    n, along_x, along_y, along_z = len(load), shift_cells[0], shift_cells[1], shift_cells[2]
    for x in range(n):
        for y in range(n):
            for z in range(n):
                stretch_x = along_x[x + 1 - n, y, z] - along_x[x - 1, y, z]
                stretch_y = along_y[x, y + 1 - n, z] - along_y[x, y - 1, z]
                stretch_z = along_z[x, y, z + 1 - n] - along_z[x, y, z - 1]
                i, in_x = _shares(x, along_x[x, y, z], stretch_x, n)
                j, in_y = _shares(y, along_y[x, y, z], stretch_y, n)
                k, in_z = _shares(z, along_z[x, y, z], stretch_z, n)
                for a in range(3):
                    for b in range(3):
                        amount = load[x, y, z] * in_x[a] * in_y[b]
                        if amount != 0:
                            for c in range(3):
                                grid[i + a, j + b, k + c] += amount * in_z[c]


@kernel(error_model="numpy")
def _shares(cell: int, shift: float, stretch: float, n: int) -> tuple[int, tuple[float, ...]]:
    """The first of three cells along one axis, counted from the end, and a box's share in each."""
    width = min(max(1 + stretch / 2, 0.2), 2.0)
    edge = shift + (1 - width) / 2
    whole = np.floor(edge)
    first, room = cell + int(whole), whole + 1 - edge
    if not 0 <= first < n:
        first %= n
    one, two = min(room / width, 1.0), min((room + 1) / width, 1.0)
    return first - n, (one, two - one, 1 - two)
