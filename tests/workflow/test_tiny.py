import csv
import json

import numpy as np
import pytest

from lae21.formats import products
from lae21.learn.estimator import Network
from lae21.learn.search import Ranking
from lae21.maps.dataset import SPLITS, Dataset
from lae21.maps.statistics import pearson

MODELS = ("H1", "H2", "H3", "Sl2", "Sl3", "Sh2", "Sh3")
DATASETS = [f"{model}-{survey}" for model in MODELS for survey in ("deep", "ud")]
METHODS = ["lae", "wiener", "smoothed", "pix2pix", "pix2pix-mean", "posterior", "all-models"]
BINS = {"1": (0, 0.1), "2": (0.1, 0.3), "3": (0.3, 0.5)}


@pytest.fixture(scope="module")
def summary(tiny):
    return json.loads((tiny.results / "summary.json").read_text())


def test_all_14_datasets_are_trained_and_forecast(summary):
    assert list(summary["models"]) == DATASETS
    for name, model in summary["models"].items():
        low, high = BINS[name.split("-")[0][-1]]
        assert low < model["mean_x_hi"] < high
        assert model["methods"]["wiener"]["r"] > model["methods"]["lae"]["r"] > 0
        assert list(model["methods"]) == METHODS
        for found in model["methods"].values():
            assert found["snr_err"] >= 0 and "hours_to_detect_err" in found
            assert found["r_err"] >= 0 and len(found["k"]) == len(found["r_k"])
            assert 0 <= found["snr"] <= found["instruments"]["ska-low"]["snr"]
    for model in MODELS:
        assert (
            summary["models"][f"{model}-ud"]["n_lae"]
            > 2 * summary["models"][f"{model}-deep"]["n_lae"]
        )
    # An ionized universe has 250 in a slab, and x_HI = 0.2 hides about a sixth.
    assert summary["models"]["Sl2-deep"]["n_lae"] == pytest.approx(210, rel=0.25)
    assert 1e4 < summary["noise"]["power"][0] < 1e5


def test_the_report_holds_the_papers_12_figures_and_4_tables(tiny):
    report = (tiny.results / "report.html").read_text(encoding="utf-8")
    for name in (f"fig{n}" for n in range(1, 13)):
        assert (tiny.results / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        assert f'id="{name}"' in report
    for name, rows in (("table1", 14), ("table2", 14), ("table3", 1), ("table4", 5)):
        with (tiny.results / f"tables/{name}.csv").open() as stream:
            assert len(list(csv.DictReader(stream))) == rows
        assert f'id="{name}"' in report


def test_the_summary_follows_from_the_stored_network_and_test_maps(tiny, summary):
    test = products.load(tiny.results / "datasets/H2-ud.h5", Dataset).test
    for method in ("wiener", "pix2pix"):
        network = products.load(tiny.results / f"networks/H2-ud/{method}.h5", Network)
        r = pearson(network.predict(test.survey), test.brightness_mk).mean()
        assert r == pytest.approx(summary["models"]["H2-ud"]["methods"][method]["r"], abs=1e-4)


def test_splits_have_separate_boxes(tiny):
    data = products.load(tiny.results / "datasets/Sh2-deep.h5", Dataset)
    boxes = [{data.boxes[i] for i in data.split(split).box} for split in SPLITS]
    assert boxes == [{"train0"}, {"validation0"}, {"test0", "test1"}]


def test_the_papers_split_has_separate_axes(with_datasets):
    data = products.load(with_datasets.results / "datasets/Sh2-deep.h5", Dataset)
    assert [set(data.split(split).axis) for split in SPLITS] == [{0, 1}, {0, 1}, {2}]
    assert data.test.emitters.luminosity_e42.min() >= 4.2
    assert data.train.survey.counts.sum() / len(data.train.box) == pytest.approx(160, rel=0.25)
    assert np.sum(data.test.survey.counts) == len(data.test.emitters.map)


def test_the_winner_of_the_search_feeds_training_but_yields_to_overrides(tiny, tmp_path):
    run, name = tiny.copy(tmp_path), "networks/H1-deep/pix2pix.h5"
    settings = {"search": {"use_winner": True}, "overrides": {"H1": {"pix2pix": {"l1_weight": 77}}}}
    assert "round1" not in run.run(f"results/{name}", settings=settings)
    winner = products.load(run.results / "search/ranking.h5", Ranking).sets[0].values
    used = products.made_with(run.results / name, Network)["settings"]
    assert {key: used[key] for key in winner} == winner | {"l1_weight": 77}


def test_volumes(tiny):
    summary = json.loads((tiny.results / "volumes/summary.json").read_text())
    assert list(summary["models"]) == ["H2-ud", "Sh3-ud"]
    methods = summary["models"]["Sh3-ud"]["methods"]
    assert list(methods) == ["lae", "wiener", "smoothed", "posterior"]
    assert methods["wiener"]["r"] > 0.2
    assert all(cut["snr_err"] > 0 for cut in methods["smoothed"]["wedges"].values())
    by_wedge = methods["lae"]["snr_by_wedge"]
    assert by_wedge["none"] > max(by_wedge["horizon"], by_wedge["filter"])
    assert methods["lae"]["snr"] == by_wedge["filter"] == methods["lae"]["with_foregrounds"]["snr"]
    assert 'id="wedge"' in (tiny.results / "volumes/report.html").read_text(encoding="utf-8")
