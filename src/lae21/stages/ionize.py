"""Draw the states of one S model on one box."""

from pathlib import Path
from typing import Any

from lae21.cosmos.snapshot import Snapshot
from lae21.formats import products
from lae21.igm.draws import draw_states
from lae21.igm.states import Fiducial, Ionization
from lae21.seeds import generator
from lae21.settings.excursion import Prior


def ionize(*, snapshot: Path, fiducial: Path, prior: Prior, seed: int, out: Path) -> None:
    box = products.load(snapshot, Snapshot, velocity_kms=None, neutral_fraction=None)
    sources = products.load(fiducial, Fiducial, states=[])
    states: Any = draw_states(
        generator(seed), box, prior, sources.brightness_mpc3, sources.uv_slope
    )
    products.save(out, Ionization(states), {"prior": prior, "seed": seed})
