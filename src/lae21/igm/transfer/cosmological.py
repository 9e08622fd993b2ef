"""Reionization of an expanding box whose density and sources evolve."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.cosmology import MPC_CM, MYR_S
from lae21.errors import InputError
from lae21.igm.transfer import solver
from lae21.igm.transfer.history import History, thomson_depth
from lae21.igm.transfer.solver import Conditions, Field, grid_mean
from lae21.igm.transfer.timeline import Step, Timeline, schedule
from lae21.settings.transfer import Transfer

_LOGGED = ("x_hi_volume", "x_hi_mass", "emitted", "recombined", "lost", "in_flight")


@dataclass
class Progress:
    """All that a run needs to go on from the end of a step."""

    field: Field
    log: Array  # [step, column], the arrays of the History so far
    photons_per_atom_gyr: float


class Run:
    """One history of a box."""

    def __init__(self, timeline: Timeline, transfer: Transfer):
        self.timeline, self.transfer = timeline, transfer
        self.steps = schedule(transfer, timeline.cosmology)

    def start(self) -> Progress:
        """Return the neutral box before the first step, with its sources calibrated."""
        photons = self.transfer.photons_per_atom_gyr or _calibrated(self.timeline, self.transfer)
        cells = self.timeline.cells
        field = Field.dark(cells, self.transfer.fan_side_for(cells))
        return Progress(field, np.zeros((len(self.steps), len(_LOGGED))), photons)

    def finish(self, progress: Progress) -> History:
        """Take all the steps that are left."""
        while progress.field.steps < len(self.steps):
            self.advance(progress)
        return self.history(progress)

    def advance(self, progress: Progress) -> Step:
        """Take the next step, and return it."""
        field, index = progress.field, progress.field.steps
        conditions = self._conditions(self.steps[index], progress)
        if index:
            x_hi_mass = progress.log[index - 1, _LOGGED.index("x_hi_mass")]
            _follow_flow(field.neutral, conditions.atoms, float(x_hi_mass))
        solver.advance(field, conditions)
        photons = np.array([field.emitted, field.recombined, field.lost, field.in_flight])
        progress.log[index] = (
            grid_mean(field.neutral),
            1 - grid_mean(conditions.atoms * (1 - field.neutral)),
            *photons / field.neutral.size,
        )
        return self.steps[index]

    def history(self, progress: Progress) -> History:
        """The course of the steps taken so far."""
        steps = self.steps[: progress.field.steps]
        redshift = np.array([step.end_redshift for step in steps])
        columns = dict(zip(_LOGGED, progress.log[: len(steps)].T.copy(), strict=True))
        return History(
            redshift=redshift,
            is_output=np.array([step.is_output for step in steps]),
            thomson_depth=thomson_depth(
                redshift, 1 - columns["x_hi_mass"], self.timeline.cosmology
            ),
            photons_per_atom_gyr=progress.photons_per_atom_gyr,
            **columns,
        )

    def _conditions(self, step: Step, progress: Progress) -> Conditions:
        transfer, timeline, neutral = self.transfer, self.timeline, progress.field.neutral
        epoch = timeline.at(step.middle_redshift)
        # Expansion thins the gas and stretches the cells; photons per atom are unchanged by it.
        hydrogen_cm3 = timeline.cosmology.hydrogen_cm3(step.middle_redshift)
        cell_cm = timeline.cell_mpc * MPC_CM / (1 + step.middle_redshift)
        atoms = np.maximum(epoch.density / grid_mean(epoch.density), solver.FEWEST_ATOMS)
        output = epoch.steady + epoch.fragile * (1 - transfer.suppression * (1 - neutral))
        photons = progress.photons_per_atom_gyr * step.duration_myr / 1e3
        recombinations = solver.RECOMBINATION_CM3_S * hydrogen_cm3 * step.duration_myr * MYR_S
        return Conditions(
            atoms=atoms,
            emitted=photons / timeline.final_output * output,
            recombining=recombinations * atoms * clumping(atoms, transfer),
            opacity=solver.CROSS_SECTION_CM2 * hydrogen_cm3 * cell_cm,
            loss=timeline.cell_mpc / transfer.mean_free_path_mpc,
            patchiness=transfer.patchiness,
        )


def clumping(density: Array, transfer: Transfer) -> Array:
    """⟨n²⟩/⟨n⟩² within each cell, were it ionized, and never below 1.

    Cells hold only the clumping that the grid fails to resolve, so that the whole box has
    `transfer.clumping` whatever the size of its cells.
    """
    shape = density**transfer.clumping_slope
    return np.maximum(transfer.clumping / grid_mean(shape * density**2) * shape, 1)


def _calibrated(timeline: Timeline, transfer: Transfer) -> float:
    """The photons per atom and Gyr that give `middle_x_hi`, from a few rough runs.

    No one rate suits all grids. The finer the cells, the more of the gas lies in the dense places
    that are ionized first, and the more photons it takes to ionize a given volume.
    """
    rough = replace(transfer, outputs=1, step_myr=30.0, fan_side=3)
    photons = 11.2 * (2.5 / timeline.cell_mpc) ** 0.16  # So one trial is usually enough.
    for _ in range(12):
        run = Run(timeline, replace(rough, photons_per_atom_gyr=photons))
        x_hi = float(np.clip(run.finish(run.start()).x_hi_volume[-1], 1e-6, 1 - 1e-6))
        # Near the usual target, ln x_HI goes as the rate to the power 1.6.
        photons *= (math.log(transfer.middle_x_hi) / math.log(x_hi)) ** (1 / 1.6)
        if abs(x_hi - transfer.middle_x_hi) < 0.04:
            return photons
    raise InputError(
        f"no brightness of the sources gives middle_x_hi = {transfer.middle_x_hi:g} (the last "
        f"trial gave {x_hi:.2f}); lengthen mean_free_path_mpc, or set photons_per_atom_gyr"
    )


def _follow_flow(neutral: Array, atoms: Array, x_hi_mass: float) -> None:
    """Move the fronts, in place, so that a new density grid holds as many ions as the last did.

    Gas falls into the dense regions, which are ionized first. Were x_HI left as it is, that gas
    would be ionized without a photon.
    """
    fronts = neutral * (1 - neutral)
    surplus = grid_mean(atoms * (1 - neutral)) - (1 - x_hi_mass)
    if room := grid_mean(atoms * fronts):
        neutral += min(max(surplus / room, -1), 1) * fronts
