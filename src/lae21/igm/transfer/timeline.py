"""The steps of a cosmological run, and its gas and sources between snapshots."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.cosmology import Cosmology
from lae21.cosmos.snapshot import Snapshot
from lae21.errors import InputError
from lae21.igm.sources import PIVOT_MSUN, halo_sum
from lae21.igm.transfer.solver import grid_mean
from lae21.settings.transfer import Transfer

# Little happens early on, so a step is longer by `step_myr` for each such span before the outputs.
EARLY_MYR = 100.0


@dataclass(frozen=True)
class Step:
    """One step in time of a history."""

    duration_myr: float
    middle_redshift: float
    end_redshift: float
    is_output: bool


def schedule(transfer: Transfer, cosmology: Cosmology) -> list[Step]:
    """Steps that land on every output. They last `step_myr` at most, or longer before the first."""
    low, high = transfer.output_redshifts
    outputs = high - (high - low) * (np.arange(transfer.outputs) + 0.5) / transfer.outputs
    table = np.geomspace(1 + transfer.start_redshift, 1 + low, 256) - 1
    ages_myr = np.array([cosmology.age_myr(redshift) for redshift in table])
    # The steps are even in this clock, which runs the slower the longer before the outputs.
    ahead_myr = np.interp(-high, -table, ages_myr) - ages_myr
    clock_myr = np.minimum(ahead_myr, 0) + EARLY_MYR * np.log1p(ahead_myr.clip(0) / EARLY_MYR)
    steps = []
    for start, end in pairwise([transfer.start_redshift, *outputs.tolist()]):
        begins, ends = np.interp([-start, -end], -table, -clock_myr).tolist()
        count = math.ceil((ends - begins) / transfer.step_myr)
        edges_myr = np.interp(np.linspace(begins, ends, count + 1), -clock_myr, ages_myr)
        for i, (early, late) in enumerate(pairwise(edges_myr.tolist()), 1):
            middle, last = np.interp([(early + late) / 2, late], ages_myr, table).tolist()
            steps.append(Step(late - early, middle, end if i == count else last, i == count))
    return steps


@dataclass(frozen=True)
class Epoch:
    """The gas and the sources at one redshift. Both kinds of source share one arbitrary unit."""

    density: Array  # 1 + δ
    steady: Array  # the output of halos that feedback spares
    fragile: Array  # the output that the rest would have in neutral gas

    @classmethod
    def of(cls, snapshot: Snapshot, transfer: Transfer) -> "Epoch":
        """Return a snapshot's gas, and its sources above and below the feedback mass."""

        def output(mass_msun: Array, fragile: bool) -> Array:
            chosen = (mass_msun < transfer.feedback_mass_msun) == fragile
            return chosen * (mass_msun / PIVOT_MSUN) ** transfer.mass_slope

        return cls(
            density=np.asarray(snapshot.grid, np.float32),
            steady=halo_sum(snapshot, lambda mass_msun: output(mass_msun, False)),
            fragile=halo_sum(snapshot, lambda mass_msun: output(mass_msun, True)),
        )


class Timeline:
    """A box at any redshift of the run, from a few snapshots that are each asked for once."""

    def __init__(self, snapshot_at: Callable[[float], Snapshot], transfer: Transfer):
        low = transfer.output_redshifts[0]
        self._nodes = np.geomspace(1 + low, 1 + transfer.start_redshift, transfer.snapshots) - 1
        last = snapshot_at(low)
        self.cosmology, self.cells, self.cell_mpc = last.cosmology, last.cells, last.cell_mpc
        self._epochs = [Epoch.of(last, transfer)]
        del last
        # What `photons_per_atom_gyr` refers to.
        self.final_output = grid_mean(self._epochs[0].steady) + grid_mean(self._epochs[0].fragile)
        if not self.final_output > 0:
            raise InputError(f"the box has no halos at z = {low:g}, so nothing can ionize it")
        self._epochs += [Epoch.of(snapshot_at(z), transfer) for z in self._nodes[1:].tolist()]

    def at(self, redshift: float) -> Epoch:
        """Return the box at a redshift, interpolated between the snapshots on either side."""
        upper = int(np.searchsorted(self._nodes, redshift))
        late, early = self._epochs[upper - 1 : upper + 1]
        progress = float(np.interp(redshift, self._nodes[upper - 1 : upper + 1], [1, 0]))
        return Epoch(
            density=(1 - progress) * early.density + progress * late.density,
            steady=_growing(early.steady, late.steady, progress),
            fragile=_growing(early.fragile, late.fragile, progress),
        )


def _growing(early: Array, late: Array, progress: float) -> Array:
    """Blend two patterns of sources. Their total grows exponentially, as the mass in halos does."""
    before, after = grid_mean(early), grid_mean(late)
    if not (before > 0 and after > 0):
        return (1 - progress) * early + progress * late
    total = before ** (1 - progress) * after**progress
    return total * (1 - progress) * (early / before) + total * progress / after * late
