"""Floors and values on small simulated boxes, with the paper's galaxies."""

from dataclasses import replace

import numpy as np
import pytest

import lae21
from lae21.evaluate.forecasts import forecast_results
from lae21.evaluate.ranking import cross_models
from lae21.evaluate.scoring import score_networks, split_size
from lae21.forecast.instrument import Coverages, uv_coverage
from lae21.forecast.layouts import named_instrument
from lae21.forecast.maps import forecast_map
from lae21.forecast.observation import Observation
from lae21.igm import draws
from lae21.learn.estimator import TrainingData
from lae21.learn.fitting import fit_network
from lae21.lya.calibration import calibrate
from lae21.lya.line_profile import line_profile
from lae21.lya.sources import GalaxySource
from lae21.maps.building import build_dataset
from lae21.maps.recipe import Part, Recipe
from lae21.maps.statistics import shells_of
from lae21.report import tables
from lae21.seeds import generator
from lae21.settings.emitters import Luminosities, Observed
from lae21.settings.excursion import Normalisation, Prior
from lae21.settings.forecast import Forecast
from lae21.settings.pix2pix import Pix2Pix
from lae21.settings.posterior import Posterior
from lae21.settings.simulation import Simulation
from lae21.settings.surveys import SurveyDesign

pytestmark = pytest.mark.xdist_group("science")

# Faint sources early on, and bright ones near the end. Cells of 5 Mpc that are all or nothing keep
# the two far apart.
PLAIN = {"partial": (0.0, 0.0)}
PRIORS = {
    "early": Prior("early", (0.4, 0.5), (1e-4, 0.5), (-1.0, -0.5), (5.0, 50.0), 4, **PLAIN),
    "late": Prior("late", (0.1, 0.15), (1e-4, 0.5), (-0.5, 0.0), (5.0, 50.0), 4, **PLAIN),
}
BOXES = {"train": 4, "validation": 2, "test": 4}
MAPS_PER_BOX = {"train": 48, "validation": 24, "test": 24}
AXES = (0, 1, 2)
NETWORKS = {
    "pix2pix": Pix2Pix(levels=3, generator_filters=8, discriminator_filters=8, epochs=12),
    "posterior": Posterior(levels=2, width=8, epochs=16, bins=8, learning_rate=1e-2),
}
BASELINES = ("lae", "wiener", "smoothed")
FLOORS = {
    "early": {"lae": 0.34, "wiener": 0.68, "smoothed": 0.75, "posterior": 0.75},
    "late": {"lae": 0.19, "wiener": 0.51, "smoothed": 0.67, "posterior": 0.67}
    | {"pix2pix": 0.48, "pix2pix-mean": 0.6},
}
# Pixel r by true model, the network's model, and method.
MATRIX = {
    (truth, network, method): r
    for (truth, network), row in {
        ("early", "early"): (0.71, 0.77, 0.79),
        ("early", "late"): (0.70, 0.72, 0.74),
        ("late", "early"): (0.52, 0.65, 0.68),
        ("late", "late"): (0.54, 0.71, 0.72),
    }.items()
    for method, r in zip(("wiener", "smoothed", "posterior"), row, strict=True)
}


class Boxes:
    def __init__(self):
        names = [f"{split}{index}" for split, count in BOXES.items() for index in range(count)]
        self.boxes = {
            name: lae21.Realisation(seed, Simulation(cells=32)).snapshot()
            for seed, name in enumerate(names)
        }
        fiducial = Normalisation(partial_cells=False)
        brightness, (self.fiducial,) = draws.normalise([self.boxes["train0"]], fiducial)
        self.states = {
            (name, model): list(
                draws.draw_states(generator(name, model), box, prior, brightness, fiducial.uv_slope)
            )
            for name, box in self.boxes.items()
            for model, prior in PRIORS.items()
        }

    def snapshot(self, part, is_bare=False):
        return self.boxes[part.box]

    def mean_x_hi(self, part):
        return np.array([s.parameters["mean_x_hi"] for s in self.states[part.box, part.model]])

    def state(self, part, index):
        return self.states[part.box, part.model][index]


@pytest.fixture(scope="module")
def datasets():
    source = Boxes()
    fiducial = [("train0", source.boxes["train0"], source.fiducial.neutral_fraction)]
    line_kms = line_profile(150.0, 1e19, photons=1000, seed=0).quantiles_kms()
    galaxies = calibrate(fiducial, AXES, line_kms, Luminosities(), Observed(), 0)

    def dataset(model):
        parts = [
            Part(f"{split}{index}", model, split, AXES, MAPS_PER_BOX[split])
            for split, count in BOXES.items()
            for index in range(count)
        ]
        return build_dataset(
            Recipe(model, parts, 32, 40.0, SurveyDesign(2.5e42), 0),
            source,
            GalaxySource(galaxies, 0),
        )

    return {model: dataset(model) for model in PRIORS}


@pytest.fixture(scope="module")
def networks(datasets):
    """Every method for the late model. The early one spares the time of a second pix2pix."""

    def fitted(model, *methods):
        data = datasets[model]
        maps = TrainingData(model, data.domain, "brightness", data.train, data.validation, seed=1)
        return {method: fit_network(method, maps, NETWORKS.get(method)) for method in methods}

    return {
        "early": fitted("early", *BASELINES, "posterior"),
        "late": fitted("late", *BASELINES, *NETWORKS),
    }


@pytest.fixture(scope="module")
def scores(datasets, networks):
    def score(model, data):
        labels = {"name": model, "model": model, "survey": "ud", "family": None}
        sizes = {"test": split_size(data.test.box, data.test.state, data.test.axis, data.domain)}
        return score_networks(data, networks[model], labels | {"target": "brightness"}, sizes, 0)

    return {model: score(model, data) for model, data in datasets.items()}


@pytest.fixture(scope="module")
def ska():
    return {"ska-low": uv_coverage(named_instrument("ska-low"), 2.0)}


@pytest.fixture(scope="module")
def matrix(datasets, networks, ska):
    methods = ("wiener", "smoothed", "posterior")
    trained = [(model, networks[model][method]) for model in PRIORS for method in methods]
    return cross_models(datasets.items(), trained, ska, Forecast(), "ud", seed=0)


def r_of(results):
    return {method: float(result.score.r.value) for method, result in results.methods.items()}


@pytest.mark.parametrize("model", PRIORS)
def test_each_method_reaches_its_floor_and_none_suggests_a_leak(scores, model):
    r = r_of(scores[model])
    assert r.keys() == FLOORS[model].keys()
    for method, floor in FLOORS[model].items():
        assert floor < r[method] < r["smoothed"] + 0.06, method
    assert not any(result.collapsed for result in scores[model].methods.values())


def test_the_methods_rank_as_they_should(scores):
    r = r_of(scores["late"])
    assert r["lae"] < r["wiener"] - 0.2 < r["smoothed"] - 0.3
    assert r["pix2pix"] + 0.03 < r["pix2pix-mean"] < r["posterior"]
    for results in scores.values():
        gain, error = results.r_minus("posterior", "smoothed")
        assert gain > -0.01 and error < results.methods["posterior"].score.r.error


def test_the_matrix_has_its_values(matrix, scores):
    found = {(m.truth, m.network, m.method): m for m in matrix.matches}
    assert {key: float(m.r.value) for key, m in found.items()} == pytest.approx(MATRIX, abs=0.03)
    for model, results in scores.items():
        for method in ("wiener", "smoothed", "posterior"):
            assert found[model, model, method].r.value == pytest.approx(r_of(results)[method])


def test_a_mock_observation_prefers_the_true_models_templates(matrix):
    for row in tables.fits(matrix):
        assert row["by_r"].startswith(row["truth"])
        assert row["sigma_ska-low"].startswith(row["truth"])
    sigma = {(m.truth, m.network, m.method): m.significance["ska-low"] for m in matrix.matches}
    for truth, other in (("early", "late"), ("late", "early")):
        for method in ("smoothed", "posterior"):
            assert sigma[truth, truth, method] > 1.07 * sigma[truth, other, method]
            assert sigma[truth, truth, method] > 1.2 * sigma[truth, truth, "wiener"]


@pytest.fixture(scope="module")
def significance(datasets, networks, scores, ska):
    """The mean significance of `smoothed` in mocks, and that which the forecast expects."""
    truths, trained = [("early", datasets["early"])], [("early", networks["early"]["smoothed"])]

    def both(**changes):
        # The survey is far larger than the beam.
        settings = Forecast(area_deg2=1000.0, **changes)
        mocks = [cross_models(truths, trained, ska, settings, "ud", seed) for seed in range(12)]
        found = forecast_results(scores["early"], Coverages("ska-low", ska), settings)
        signal = found.instruments["ska-low"]["smoothed"].signal
        # A fit's σ is that of an unrelated sky, which is the forecast's for a faint correlation.
        faint = replace(signal, cross_mk2_mpc2=signal.cross_mk2_mpc2 / 100)
        forecast = forecast_map(faint, seen := Observation(ska["ska-low"], settings, 6.6))
        # A grid's lowest ring also stands for the modes below 2π / L, which a forecast leaves out.
        on_grid = shells_of(datasets["early"].domain).modes / 2 * seen.area_mpc2 / signal.box_mpc**2
        expected = 100 * np.sqrt(forecast.snr_per_bin**2 @ (on_grid / forecast.modes))
        return np.mean([mock.matches[0].significance["ska-low"] for mock in mocks]), expected

    return both


def test_significance_follows_the_area_that_the_beam_sees(significance):
    (one, expected_one), (four, expected_four) = significance(fields=1), significance(fields=4)
    assert four / one == pytest.approx(2, rel=0.1)
    assert (one, four) == pytest.approx((expected_one, expected_four), rel=0.1)


@pytest.mark.parametrize("bandwidth_mhz", [1.0, 8.0])
def test_significance_follows_the_bandwidth(significance, bandwidth_mhz):
    matched, expected_matched = significance(hours_per_field=5.0)
    found, expected = significance(hours_per_field=5.0, bandwidth_mhz=bandwidth_mhz)
    assert found / matched == pytest.approx(expected / expected_matched, rel=0.05)
    assert found == pytest.approx(expected, rel=0.12) and found < 0.75 * matched
