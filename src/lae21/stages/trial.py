"""Train one of the search's networks, and keep only its validation score."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from lae21.formats import products, store
from lae21.learn.devices import require_device
from lae21.learn.estimator import DivergenceError, Lesson
from lae21.learn.fitting import fit_network
from lae21.learn.search import Plan, Trial, resplit
from lae21.maps.dataset import Dataset
from lae21.seeds import generator, seed_of
from lae21.settings.pix2pix import Pix2Pix


def trial(
    *,
    dataset: Path,
    plan: Path,
    name: str,
    index: int,
    settings: dict[str, Any],
    seed: int,
    mixed_precision: bool,
    stamp: str,
    stored: Path,
    out: Path | None = None,
) -> None:
    planned = products.load(plan, Plan).trials[index]
    chosen: dict[str, Any] = settings | planned.values

    def make(checkpoint: Path, full_stamp: str) -> Trial:
        require_device()
        data = products.load(dataset, Dataset, test=None)
        train, validation = data.split("train"), data.split("validation")
        if planned.validation_set:
            train, validation = resplit(
                generator(seed, "set", planned.validation_set), train, validation
            )
        lesson = Lesson(
            name,
            data.domain,
            "brightness",
            train,
            validation,
            seed_of(seed, name),
            mixed_precision,
            checkpoint,
            full_stamp,
        )
        try:
            skill = fit_network("pix2pix", lesson, Pix2Pix(**chosen)).skill
        except DivergenceError as error:
            logging.warning("%s", error)
            return planned
        logging.info(
            "r = %.3f, power mismatch %.2f with %s", skill.r, skill.power_mismatch, planned.values
        )
        if skill.collapsed:
            return planned
        return dataclasses.replace(planned, r=skill.r, power_mismatch=skill.power_mismatch)

    recorded = {
        "name": name,
        "settings": chosen,
        "validation_set": planned.validation_set,
        "seed": seed,
        "mixed_precision": mixed_precision,
        "code": stamp,
    }
    store.provide(stored, Trial, recorded, dataset, make, out)
