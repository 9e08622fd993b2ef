"""Measure the bubbles of H and S models on test boxes."""

from pathlib import Path

import numpy as np

from lae21.formats import products
from lae21.formats.snapshots import header_of
from lae21.igm.morphology import BubbleSizes, mean_chord_mpc
from lae21.igm.states import Ionization


def morphology(
    *, snapshots: list[Path], ionizations: list[Path], families: list[str], out: Path
) -> None:
    rows: dict[str, list[tuple[float, float]]] = {}
    for family, snapshot, path in zip(families, snapshots, ionizations, strict=True):
        box_mpc = header_of(snapshot).box_mpc
        for state in products.load_each(path, Ionization, "states"):
            cube = state.neutral_fraction
            rows.setdefault(family, []).append(
                (cube.mean(dtype=float), mean_chord_mpc(cube, box_mpc))
            )
    columns = ({family: np.array(found)[:, i] for family, found in rows.items()} for i in range(2))
    products.save(out, BubbleSizes(*columns))
