"""Rank the search's finalists."""

import logging
from pathlib import Path

import numpy as np

from lae21.errors import InputError
from lae21.formats import products
from lae21.learn.search import Plan, Ranking, Trial, prior_ranges, rank
from lae21.settings.search import Search


def choose_winner(*, trials: list[Path], refined: Path, search: Search, out: Path) -> None:
    sets = rank((products.load(path, Trial) for path in trials), search)
    if np.isnan(sets[0].r):
        raise InputError("search: every finalist collapsed or diverged; change the ranges")
    logging.info("the winner, with r = %.3f, is %s", sets[0].r, sets[0].values)
    products.save(
        out, Ranking(sets, prior_ranges(search), products.load(refined, Plan).ranges), search
    )
