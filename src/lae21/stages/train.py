"""Fit one method to one dataset. The test maps are never read."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from lae21.formats import products, store
from lae21.learn.census import fit_census
from lae21.learn.devices import require_device
from lae21.learn.estimator import Lesson, Network, method_module
from lae21.learn.fitting import fit_network
from lae21.learn.search import Ranking
from lae21.maps.dataset import Dataset


def train(
    *,
    dataset: Path,
    name: str,
    method: str,
    target: str,
    settings: dict[str, Any],
    overrides: dict[str, Any],
    seed: int,
    mixed_precision: bool,
    with_census: bool,
    stamp: str,
    stored: Path,
    winner: Path | None = None,
    out: Path | None = None,
) -> None:
    found = products.load(winner, Ranking).sets[0].values if winner else {}
    chosen = settings | found | overrides

    def make(checkpoint: Path, full_stamp: str) -> Network:
        require_device()
        data = products.load(dataset, Dataset, test=None)
        splits = [data.split("train"), data.split("validation")]
        lesson = Lesson(
            name,
            data.domain,
            target,
            splits[0],
            splits[1],
            seed,
            mixed_precision,
            checkpoint,
            full_stamp,
        )
        network = fit_network(
            method, lesson, method_module(method).Settings(**chosen) if chosen else None
        )
        logging.log(
            logging.INFO if chosen else logging.DEBUG, "validation r = %.3f", network.skill.r
        )
        census = fit_census(splits, data.domain) if with_census else None
        return dataclasses.replace(network, census=census)

    recorded = {
        "name": name,
        "settings": chosen,
        "seed": seed,
        "mixed_precision": mixed_precision,
        "code": stamp,
    }
    store.provide(stored, Network, recorded, dataset, make, out)
