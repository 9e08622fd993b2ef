"""One periodic box at one redshift, whether embedded or imported."""

from dataclasses import dataclass

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.cosmology import Cosmology
from lae21.errors import InputError


@dataclass(frozen=True)
class Halos:
    """Halos that are listed one by one."""

    mass_msun: Array  # [halo]
    position_mpc: Array  # [halo, 3], in [0, box)
    velocity_kms: Array | None = None  # [halo, 3], proper and peculiar


@dataclass(frozen=True)
class SmallHalos:
    """Halos too many to list, gridded in a few bands of mass."""

    mass_msun: Array  # [band, x, y, z], the mass in halos in each cell
    node_msun: Array  # [band, node], halo masses that sample each band
    share: Array  # [band, node], each node's share of its band's mass


@dataclass(frozen=True)
class Snapshot:
    """Grids are float32 and indexed [x, y, z]; cell i spans [i dx, (i + 1) dx)."""

    box_mpc: float
    redshift: float
    cosmology: Cosmology
    density: Array | None = None  # 1 + δ; an import may hold only halos or only x_HI
    # [3, x, y, z], proper and peculiar. A component that the source lacks is all NaN.
    velocity_kms: Array | None = None
    neutral_fraction: Array | None = None
    halos: Halos | None = None
    small_halos: SmallHalos | None = None

    @property
    def cells(self) -> int:
        return len(self.grid)

    @property
    def cell_mpc(self) -> float:
        return self.box_mpc / self.cells

    @property
    def grid(self) -> Array:
        """The density, for work that cannot do without it."""
        if self.density is None:
            raise InputError("this box has no density grid; import one with it")
        return self.density

    @property
    def listed(self) -> Halos:
        """The halos, for work that cannot do without them."""
        if self.halos is None:
            raise InputError("this box has no halos; import a halo catalogue with it")
        return self.halos

    def halo_cells(self) -> Array:
        """The flat index of the cell that holds each listed halo."""
        index = np.floor(self.listed.position_mpc / self.cell_mpc).astype(np.int64)
        return np.ravel_multi_index(tuple(index.T), (self.cells,) * 3, mode="wrap")
