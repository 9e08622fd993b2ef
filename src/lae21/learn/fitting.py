"""Fit any method, and judge it on validation maps."""

import logging
from typing import Any

import numpy as np

from lae21.arrays import Array
from lae21.learn.estimator import Lesson, Network, Skill, method_module
from lae21.maps import statistics
from lae21.maps.cylinders import tapered
from lae21.maps.spectra import correlation

# Predictions that vary less than this share of the targets' variation have collapsed.
COLLAPSE_SHARE = 0.01


def fit_network(method: str, lesson: Lesson, settings: Any = None) -> Network:
    module = method_module(method)
    fit = module.fit(lesson, settings)
    skill = judge(module.predict(fit, lesson.validation.survey, lesson.domain), lesson)
    if skill.collapsed:
        logging.warning("%s collapsed: its maps are all but constant", lesson.name)
    counts = lesson.train.survey.counts.reshape(len(lesson.train.box), -1).sum(axis=1)
    return Network(
        dataset=lesson.name.partition("/")[0],
        method=method,
        target=lesson.target,
        domain=lesson.domain,
        fit=fit,
        skill=skill,
        count_range=(float(counts.min()), float(counts.max())),
    )


def judge(predicted: Array, lesson: Lesson) -> Skill:
    """The skill of predictions for the validation maps."""
    truth, bins = lesson.validation.target(lesson.target), statistics.bins_of(lesson.domain)
    a, b = (bins.transform(tapered(x) if lesson.domain.layers else x) for x in (predicted, truth))
    spectra = bins.cross(a, b), bins.cross(a, a), bins.cross(b, b)
    groups = statistics.groups_of(lesson.validation, lesson.domain)
    r_k = statistics.estimate(groups, *spectra, combine=correlation)
    spread = [np.median(maps.reshape(len(maps), -1).std(axis=1)) for maps in (predicted, truth)]
    return Skill(
        r=float(statistics.finite_mean(statistics.pearson(predicted, truth))),
        power_mismatch=statistics.power_mismatch(*spectra[1:]),
        collapsed=bool(spread[0] <= COLLAPSE_SHARE * spread[1]),
        target_power=spectra[2].mean(axis=0),
        r_k=r_k.value,
        r_k_error=r_k.error,
    )


def merit(r: float, power_mismatch: float) -> float:
    """Orders fits by r among those whose power matches the targets', and the rest below them.

    The match must hold with a margin, since test maps scatter as validation maps do.
    """
    if not np.isfinite(r):
        return -np.inf
    return r if power_mismatch <= 0.8 else r - 2 - power_mismatch
