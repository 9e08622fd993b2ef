"""Boxes as the stages need them, whether embedded or imported."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lae21.cosmos import completion
from lae21.cosmos.cosmology import Cosmology
from lae21.cosmos.linear import linear_theory
from lae21.cosmos.realisation import Realisation
from lae21.cosmos.snapshot import Snapshot
from lae21.formats import products
from lae21.settings.simulation import Simulation


@dataclass(frozen=True)
class Embedded:
    """Everything that makes one embedded box."""

    seed: int
    simulation: Simulation
    cosmology: Cosmology

    def realise(self) -> Realisation:
        return Realisation(self.seed, self.simulation, linear_theory(self.cosmology))


def history_of(
    snapshot: Path, embedded: Embedded | None, min_mass_msun: float
) -> Callable[[float], Snapshot]:
    """The box at any redshift: made again if it is embedded, or else estimated from `snapshot`."""
    if embedded:
        return partial(embedded.realise().snapshot, velocities=False)
    now = products.load(snapshot, Snapshot, velocity_kms=None, neutral_fraction=None)
    return partial(completion.rewound, now, min_mass_msun=min_mass_msun)
