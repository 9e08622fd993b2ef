"""The groups of results that figures, tables and summaries are made from."""

from pathlib import Path
from typing import Any

from lae21.forecast.outlook import MapOutlook, VolumeOutlook
from lae21.formats import products
from lae21.igm.morphology import BubbleSizes
from lae21.igm.transfer.history import History
from lae21.learn.results import Matrix, Results
from lae21.learn.search import Ranking
from lae21.lya.calibration import EmitterModel

_SINGLE = {"matrix": Matrix, "emitters": EmitterModel, "bubbles": BubbleSizes, "ranking": Ranking}


def load_groups(groups: dict[str, list[Path]], of_volumes: bool) -> dict[str, Any]:
    """Each group as a list of products or, if it only ever has one, as that product."""
    kinds = {"forecasts": VolumeOutlook if of_volumes else MapOutlook, "histories": History}
    return {
        group: products.load(paths[0], _SINGLE[group])
        if group in _SINGLE
        else [products.load(path, kinds.get(group, Results)) for path in paths]
        for group, paths in groups.items()
    }
