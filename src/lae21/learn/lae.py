"""The conventional template: the LAE counts times one fitted slope, plus the mean."""

import numpy as np

from lae21.arrays import Array
from lae21.learn.estimator import Fit, Lesson
from lae21.maps.dataset import Domain, Survey


def fit(lesson: Lesson, settings: None = None) -> Fit:
    target = lesson.train.target(lesson.target)
    mean_count, mean = (
        float(lesson.train.survey.counts.mean(dtype=float)),
        float(target.mean(dtype=float)),
    )
    contrast = lesson.train.survey.contrast(mean_count)
    slope = np.mean(contrast * (target - mean), dtype=float) / np.mean(contrast**2, dtype=float)
    return Fit({}, {"mean_count": mean_count, "mean": mean, "slope": float(slope)})


def predict(fit: Fit, survey: Survey, domain: Domain) -> Array:
    constants = fit.constants
    return constants["mean"] + constants["slope"] * survey.contrast(constants["mean_count"])
