"""An excursion set's photons per atom, and the gas that sources of any brightness leave neutral."""

from dataclasses import dataclass

import numpy as np
import scipy

from lae21.arrays import Array
from lae21.cosmos.snapshot import Snapshot
from lae21.igm import excursion, sources

# Sources cluster within a cell, and the photons that they waste there go as its side squared over
# this one's. It is fitted so that cells of 2.5 Mpc give the large-scale power of those of 0.625.
WASTING_MPC = 9.1


@dataclass(frozen=True)
class Supply:
    """Each cell's photons per atom, for sources of one brightness."""

    in_spheres: Array  # the most of any sphere around it
    in_cell: Array  # those of its own sources that ionize it; all zero if no cell is partly ionized

    @classmethod
    def of(
        cls, box: Snapshot, alpha_esc: float, r_max_mpc: float, uv_slope: float, partial: float = 1
    ) -> "Supply":
        """Return a box's, for f_esc = 1. `partial` scales `in_cell`."""
        photons = sources.photons(box, alpha_esc, uv_slope)
        (in_spheres,) = excursion.photons_per_atom(
            photons, box.grid, box_mpc=box.box_mpc, r_max_mpc=[r_max_mpc]
        )
        return cls(in_spheres, own_photons(box, photons) * np.float32(partial))

    def neutral_fraction(self, least: float) -> Array:
        """Return x_HI where a supply of `least` is one photon for each atom."""
        left = (1 - self.in_cell / np.float32(least)) * (self.in_spheres < least)
        return np.maximum(left, np.float32(excursion.BUBBLE_X_HI))

    def least_for(self, x_hi: float) -> float:
        """Return the `least` that gives this mean x_HI."""

        def gap(log_least: float) -> float:
            mean = self.neutral_fraction(np.exp(log_least)).mean(dtype=float)
            return float(mean - min(x_hi, 0.9999))

        middle = np.log(max(self.in_spheres.mean(dtype=float), 1e-15))
        # Either no gas is to stay neutral, or too many cells have no source in reach.
        if x_hi <= excursion.BUBBLE_X_HI or gap(middle - 20) >= 0:
            return float(np.exp(middle - 20))
        return float(np.exp(scipy.optimize.brentq(gap, middle - 20, middle + 20, xtol=1e-5)))

    def at_mean(self, x_hi: float) -> Array:
        """Return the x_HI that has this mean."""
        return self.neutral_fraction(self.least_for(x_hi))


def own_photons(box: Snapshot, photons: Array) -> Array:
    """The photons per atom with which each cell's own sources ionize it."""
    used = np.float32(1 / (1 + (box.cell_mpc / WASTING_MPC) ** 2))
    return used * photons / np.maximum(box.grid, np.float32(1e-6))
