"""Fix the brightness of the S models' sources."""

import logging
from pathlib import Path

from lae21.cosmos.snapshot import Snapshot
from lae21.formats import products
from lae21.igm import draws
from lae21.igm.states import Fiducial
from lae21.settings.excursion import Normalisation


def normalise(*, snapshots: list[Path], normalisation: Normalisation, out: Path) -> None:
    boxes = (products.load(path, Snapshot, velocity_kms=None) for path in snapshots)
    brightness, states = draws.normalise(boxes, normalisation)
    logging.info("a halo of 1e10 Msun emits as many photons as %.4g Mpc3 hold atoms", brightness)
    products.save(out, Fiducial(brightness, normalisation.uv_slope, states), normalisation)
