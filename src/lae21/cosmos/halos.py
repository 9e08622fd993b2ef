"""Halos on a linear density field, with the Sheth–Tormen abundance and bias on any grid.

A halo forms where the linear field, smoothed well beyond the halo's own size, is high. The odds
are those of the conditional mass function. Each mass has its own smoothing scale, so halos may be
heavier than a cell, and the odds are normalised over the box, so their number is always right.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lae21 import fourier
from lae21.arrays import Array
from lae21.cosmos.linear import COLLAPSE, LinearTheory, lagrangian_radius_mpc, multiplicity
from lae21.cosmos.snapshot import SmallHalos

LEVELS = 1024
NODES_PER_BAND = 10
MASS_STEP_DEX = 0.1


@dataclass(frozen=True)
class Environment:
    """A smoothed linear field at z = 0, rounded to levels so that functions of it are tables."""

    level: Array  # [x, y, z]
    contrast: Array  # [level]
    volume_share: Array  # [level]

    @classmethod
    def smoothed(cls, modes: Array, box_mpc: float, radius_mpc: float) -> "Environment":
        """Return the field of these modes under a top-hat of the given radius."""
        index, numbers = fourier.squared_mode_numbers(len(modes)), fourier.mode_lengths(len(modes))
        window = fourier.top_hat(2 * np.pi / box_mpc * numbers * radius_mpc).astype(np.float32)
        field = fourier.inverse(modes * window[index], (len(modes),) * 3)
        low, high = float(field.min()), float(field.max())
        step = (high - low) / (LEVELS - 1) or 1.0
        level = ((field - low) / step + 0.5).astype(np.uint16)
        counts = np.bincount(level.ravel(), minlength=LEVELS)
        return cls(level, low + step * np.arange(LEVELS), counts / level.size)

    def odds(self, mass_msun: Array, redshift: float, theory: LinearTheory) -> Array:
        """Return the abundance [mass, level] of halos at each level, relative to the box's mean."""
        contrast = self.contrast * theory.cosmology.growth(redshift)
        variance = (COLLAPSE / theory.height(mass_msun, redshift)) ** 2
        # The floor serves only imported fields, whose variance theory does not bound.
        left = np.maximum(variance - self.volume_share @ contrast**2, variance / 10)
        height = np.maximum(COLLAPSE - contrast, 1e-6) / np.sqrt(left)[:, None]
        odds = multiplicity(height) + 1e-300
        return odds / (odds @ self.volume_share)[:, None]


def environment_radius_mpc(mass_msun: Array, cell_mpc: float, theory: LinearTheory) -> Array:
    """1.5 to 3 Lagrangian radii, in octaves so that masses share fields; 0 if the grid is coarser."""
    wanted = 1.5 * lagrangian_radius_mpc(mass_msun, theory.cosmology) / cell_mpc
    # A grid holds about as much variance as a top-hat of 0.65 cells leaves.
    return np.where(wanted < 0.65, 0.0, cell_mpc * 2 ** np.ceil(np.log2(wanted)))


def draw_cells(
    rng: np.random.Generator,
    mass_msun: Array,
    modes: Array,
    box_mpc: float,
    redshift: float,
    theory: LinearTheory,
) -> Array:
    """The flat index of the cell in which each halo forms."""
    step = np.floor(np.log10(mass_msun) / MASS_STEP_DEX)
    typical = 10 ** ((step + 0.5) * MASS_STEP_DEX)
    radii = environment_radius_mpc(typical, box_mpc / len(modes), theory)
    cells = np.empty(len(mass_msun), np.int64)
    for radius in np.unique(radii):
        environment = Environment.smoothed(modes, box_mpc, radius)
        by_level = np.argsort(environment.level, axis=None, kind="stable")
        starts = np.append(0, np.cumsum(environment.volume_share)) * by_level.size
        masses = np.unique(typical[radii == radius])
        for mass, odds in zip(masses, environment.odds(masses, redshift, theory), strict=True):
            chosen = typical == mass
            chance = np.append(0, np.cumsum(odds * environment.volume_share))
            place = np.interp(rng.random(chosen.sum()), chance, starts).astype(np.int64)
            cells[chosen] = by_level[np.minimum(place, by_level.size - 1)]
    return cells


def band_edges_msun(min_mass_msun: float, list_mass_msun: float) -> Array:
    """Decades of mass from the lightest halo; the last band ends where the list begins."""
    bands = max(1, round(np.log10(list_mass_msun / min_mass_msun)))
    return np.append(min_mass_msun * 10.0 ** np.arange(bands), list_mass_msun)


def grid_small_halos(
    edges_msun: Array,
    environment_at: Callable[[float], Environment],
    cell_mpc: float,
    redshift: float,
    theory: LinearTheory,
) -> SmallHalos:
    """The expected mass in halos between each two edges, in the cells where they form."""
    middles = (np.arange(NODES_PER_BAND) + 0.5) / NODES_PER_BAND
    widths = np.diff(np.log(edges_msun))
    nodes = edges_msun[:-1, None] * np.exp(widths[:, None] * middles)
    per_log_mass = nodes * theory.mass_function(nodes, redshift) + 1e-300
    per_cell = per_log_mass * widths[:, None] / NODES_PER_BAND * cell_mpc**3
    grids = []
    for band, radius in enumerate(environment_radius_mpc(edges_msun[1:], cell_mpc, theory)):
        environment = environment_at(float(radius))
        table = per_cell[band] @ environment.odds(nodes[band], redshift, theory)
        grids.append(table.astype(np.float32)[environment.level])
    return SmallHalos(np.stack(grids), nodes, per_log_mass / per_log_mass.sum(1, keepdims=True))
