"""The embedded input: one seeded universe, seen at any redshift. It stands in for an N-body run."""

import dataclasses
from functools import cache, partial

import numpy as np

from lae21.arrays import Array, number
from lae21.cosmos import displacement, halos
from lae21.cosmos.cosmology import PLANCK18
from lae21.cosmos.linear import LinearTheory, linear_theory
from lae21.cosmos.snapshot import Halos, Snapshot
from lae21.settings.simulation import Simulation

DEFAULT = Simulation()


class Realisation:
    """Initial conditions and halos, drawn once from `seed`.

    Listed halos are drawn at `simulation.redshift`. At other redshifts they are the same objects,
    each with the mass that keeps its rank in the mass function.
    """

    def __init__(
        self, seed: int, simulation: Simulation = DEFAULT, theory: LinearTheory | None = None
    ):
        self.simulation = simulation
        self.theory = theory = theory or linear_theory(PLANCK18)
        box_mpc, cells, redshift = simulation.box_mpc, simulation.cells, simulation.redshift
        rng = np.random.default_rng(seed)
        modes = displacement.gaussian_modes(rng, theory, box_mpc, cells, simulation.phase_cells)
        self._second = displacement.second_order(modes, box_mpc)
        self._first = displacement.first_order(modes, box_mpc)
        self._environment_at = cache(partial(halos.Environment.smoothed, modes, box_mpc))

        self._listed = theory.abundance(np.array(simulation.list_mass_msun), redshift)
        count = rng.poisson(self._listed * box_mpc**3)
        self._rank = np.sort(1 - rng.random(count)) * self._listed
        masses = theory.mass_at(self._rank, redshift)
        self._cell = halos.draw_cells(rng, masses, modes, box_mpc, redshift, theory)
        corner = np.stack(np.unravel_index(self._cell, (cells,) * 3), axis=1)
        self._birthplace_cells = corner + rng.random((count, 3))

    def snapshot(self, redshift: float | None = None, velocities: bool = True) -> Snapshot:
        """The box at `redshift`, by default that of the settings. Halos come heaviest first."""
        simulation, theory, cosmology = self.simulation, self.theory, self.theory.cosmology
        redshift = simulation.redshift if redshift is None else redshift
        redshift = number("redshift", redshift, low=0, high=200)
        cell_mpc = simulation.box_mpc / simulation.cells
        growth = cosmology.growth(redshift)
        growth_2 = 3 / 7 * growth**2 * cosmology.matter_share(redshift) ** (-1 / 143)
        shift_cells = self._combine(growth / cell_mpc, growth_2 / cell_mpc)

        edges = halos.band_edges_msun(simulation.min_mass_msun, simulation.list_mass_msun)
        edges[-1] = max(float(theory.mass_at(self._listed, redshift)), edges[0])
        small = halos.grid_small_halos(
            np.minimum(edges, edges[-1]), self._environment_at, cell_mpc, redshift, theory
        )
        loads = np.concatenate([np.ones_like(small.mass_msun[:1]), small.mass_msun])
        moved = displacement.deposit(loads, shift_cells)
        density, small = moved[0], dataclasses.replace(small, mass_msun=moved[1:])
        del loads

        masses = theory.mass_at(self._rank, redshift)
        kept = slice(np.count_nonzero(masses >= simulation.min_mass_msun))
        cell = self._cell[kept]
        place = self._birthplace_cells[kept] + shift_cells.reshape(3, -1)[:, cell].T
        position_mpc = place % simulation.cells * cell_mpc % simulation.box_mpc

        velocity_kms = halo_kms = None
        if velocities:
            rate = cosmology.flow_kms_mpc(redshift) * cosmology.growth_rate(redshift)
            particle_kms = self._combine(rate * growth, 2 * rate * growth_2)
            halo_kms = particle_kms.reshape(3, -1)[:, cell].T.copy()
            velocity_kms = displacement.deposit(particle_kms, shift_cells)
            velocity_kms /= np.maximum(density, 1e-12)
        return Snapshot(
            box_mpc=simulation.box_mpc,
            redshift=redshift,
            cosmology=cosmology,
            density=density,
            velocity_kms=velocity_kms,
            halos=Halos(masses[kept], position_mpc, halo_kms),
            small_halos=small,
        )

    def _combine(self, first: float, second: float) -> Array:
        total = np.float32(first) * self._first
        for axis in range(3):
            total[axis] += np.float32(second) * self._second[axis]
        return total
