"""Excursion-set ionization: a cell is ionized if any sphere around it has a photon for each atom."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lae21.arrays import Array, cube_side, finite, one_plus_delta, positive
from lae21.errors import InputError
from lae21.igm.spheres import any_surplus, best_ratios

BUBBLE_X_HI = 1e-4
RADIUS_STEP = 1.1


def sphere_radii_mpc(cell_mpc: float, r_max_mpc: float) -> Array:
    """The radii dx·1.1ⁿ up to R_max, and at least dx."""
    steps = np.log(r_max_mpc / cell_mpc) / np.log(RADIUS_STEP)
    return cell_mpc * RADIUS_STEP ** np.arange(max(int(steps + 1e-9), 0) + 1)


def excursion_set(
    photons: ArrayLike,
    density: ArrayLike,
    *,
    box_mpc: float,
    r_max_mpc: float,
    radii_mpc: ArrayLike | None = None,
) -> Array:
    """The neutral fraction of each cell: 1, or 1e-4 in bubbles.

    `photons` is per cell, in units of the mean number of atoms per cell, and `density` is 1 + δ.
    The spheres are real-space top-hats with the radii dx·1.1ⁿ, or `radii_mpc`, up to `r_max_mpc`.
    """
    box_mpc = positive("box_mpc", box_mpc, "Mpc")
    photons, density, radii = _checked(photons, density, box_mpc, r_max_mpc, radii_mpc)
    return neutral_fraction(any_surplus(photons - density, box_mpc, radii))


def photons_per_atom(
    photons: ArrayLike, density: ArrayLike, *, box_mpc: float, r_max_mpc: Sequence[float]
) -> Iterator[Array]:
    """Yield, for each rising R_max, the most photons per atom of any sphere around each cell.

    Sources f times as bright ionize the cells where f times this is at least 1. So one pass
    serves every escape fraction and R_max. The same array is updated and yielded each time.
    """
    box_mpc = positive("box_mpc", box_mpc, "Mpc")
    limits_mpc = finite("r_max_mpc", r_max_mpc, unit="Mpc")
    if limits_mpc.ndim != 1 or not limits_mpc.size or np.any(np.diff(limits_mpc) < 0):
        raise InputError("r_max_mpc must be one or more radii in rising order")
    photons, density, radii = _checked(photons, density, box_mpc, limits_mpc[-1], None)
    needed = [len(sphere_radii_mpc(radii[0], r_max)) for r_max in limits_mpc]
    for done, best in enumerate(best_ratios(photons, density, box_mpc, radii), 1):
        yield from [best] * needed.count(done)


def neutral_fraction(ionized: Array) -> Array:
    """Return the x_HI of cells that are either in a bubble or wholly neutral."""
    return np.where(ionized, np.float32(BUBBLE_X_HI), np.float32(1))


def _checked(
    photons: ArrayLike,
    density: ArrayLike,
    box_mpc: float,
    r_max_mpc: float,
    radii_mpc: ArrayLike | None,
) -> tuple[Array, Array, Array]:
    photons = finite("photons", photons, np.float32, low=0, high=1e25)
    density = np.asarray(one_plus_delta(density, box_mpc), np.float32, order="C")
    cell_mpc = box_mpc / cube_side(photons=photons, density=density)
    r_max_mpc = positive("r_max_mpc", r_max_mpc, "Mpc")
    # Half the box, given in other units, may come out a rounding error above it.
    if r_max_mpc > box_mpc / 2 * (1 + 1e-12):
        raise InputError(f"r_max_mpc is {r_max_mpc:g}, above half the box, {box_mpc / 2:g}")
    if radii_mpc is None:
        return photons, density, sphere_radii_mpc(cell_mpc, r_max_mpc)
    radii = finite("radii_mpc", radii_mpc, unit="Mpc", low=0).ravel()
    radii = radii[radii <= r_max_mpc * (1 + 1e-6)]
    if not radii.size:
        raise InputError(f"radii_mpc holds no radius up to r_max_mpc, {r_max_mpc:g}")
    return photons, density, radii
