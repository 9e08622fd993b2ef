from dataclasses import replace

import numpy as np
import pytest

from lae21.evaluate.reliability import randomised_ranks, reliability
from lae21.evaluate.scores import Scorer
from lae21.maps import statistics


def test_the_error_is_that_across_boxes():
    rng = np.random.default_rng(0)
    box = np.repeat(np.arange(6), 50)
    values = rng.normal(size=6)[box] + 0.1 * rng.normal(size=300)
    found = statistics.estimate(box, values)
    assert found.error == pytest.approx(values.reshape(6, 50).mean(1).std(ddof=1) / 6**0.5)
    assert found.scatter == pytest.approx(values.std())


def test_a_constant_prediction_has_no_skill_and_a_constant_truth_is_left_out(training_data):
    scorer = Scorer(training_data.validation, "brightness", training_data.domain)
    maps = 2 * scorer.truth + 1
    maps[:5] = 3.3
    score = scorer.score(maps)
    assert (score.constant_maps, score.r.value) == pytest.approx((5, 1 - 5 / len(maps)))
    blank = replace(training_data.validation, brightness_mk=maps)
    score = Scorer(blank, "brightness", training_data.domain).score(scorer.truth)
    assert (score.constant_maps, score.r.value) == pytest.approx((5, 1))


def test_known_correlation(training_data):
    scorer = Scorer(training_data.validation, "brightness", training_data.domain)
    score = scorer.score(scorer.truth + np.roll(scorer.truth, 1, axis=0))
    assert score.r_k.value == pytest.approx(0.5**0.5, abs=0.06)
    assert score.r.value == pytest.approx(0.5**0.5, abs=0.04)


def test_ranks_are_uniform_even_with_ties():
    rng = np.random.default_rng(0)
    values = np.maximum(rng.normal(size=(11, 50_000)), 0)
    counts = np.histogram(randomised_ranks(rng, values[1:], values[0]), 10, (0, 1))[0]
    assert counts == pytest.approx([5000] * 10, rel=0.05)


@pytest.mark.parametrize("width", [1.0, 0.5])
def test_reliability_tells_honest_draws_from_narrow_ones(training_data, width):
    rng = np.random.default_rng(0)
    truth, draws = 9 + rng.normal(size=(40, 32, 32)), 9 + width * rng.normal(size=(60, 40, 32, 32))
    found = reliability(
        rng, np.split(draws, 2, axis=1), truth, np.arange(40) % 4, training_data.domain
    )
    for covered in (found.covered, found.covered_smoothed):
        assert covered.value[2] == pytest.approx(0.68 if width == 1 else 0.38, abs=0.03)
    assert found.power_ratio.value[-1] == pytest.approx(width**2, rel=0.05)
