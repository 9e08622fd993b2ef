import itertools
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from astropy.table import Table
from typer.testing import CliRunner

import lae21
from lae21 import fourier
from lae21.cli import app
from lae21.cosmos.cosmology import PLANCK18
from lae21.errors import InputError
from lae21.evaluate.forecasts import forecast_results, with_errors
from lae21.evaluate.scoring import score_networks, split_size
from lae21.forecast.instrument import Coverages
from lae21.formats import products
from lae21.learn.estimator import TrainingData
from lae21.learn.fitting import fit_network
from lae21.maps.dataset import Dataset, Domain, Maps, Survey
from lae21.pipeline.checks import check_dataset, checked
from lae21.pipeline.keys import DatasetKey, Geometry
from lae21.planning.outcomes import LADDER, hours_to
from lae21.planning.surveys import usual_x_hi
from lae21.planning.table import shipped_table
from lae21.settings.maps import Spectroscopy
from lae21.settings.run import Settings

SPECTRA = {"survey": "ud", "spectroscopic_share": 1, "instrument": "hera"}


def snrs(method="lae", **options):
    return np.array([each.methods[method].snr for each in lae21.plan(**options).outcomes])


def run(line):
    return CliRunner().invoke(app, ["forecast", *line.split()], catch_exceptions=False).output


@pytest.fixture(scope="module")
def own_run(tmp_path_factory):
    """A folder with the scores of toy maps and volumes, and those scores."""
    folder, scores = tmp_path_factory.mktemp("run"), {}
    for layers, place in ((0, "results/scores"), (8, "results/volumes/scores")):
        rng, box = np.random.default_rng(layers), np.repeat(np.arange(4), 8)
        domain = Domain(160.0, 16, 40.0, layers, 6.6, PLANCK18, 4.2e42)
        k = np.sqrt(sum(k**2 for k in fourier.wavenumbers(domain.shape, domain.sides_mpc)))
        white = fourier.forward(rng.standard_normal((len(box), *domain.shape)), k.ndim)
        field = fourier.inverse(white / (1 + (k / 0.1) ** 2), domain.shape).astype("f4")
        field /= field.std()
        counts = rng.poisson(np.exp(-field / 2)).astype("f4")
        maps = Maps(Survey(counts, counts), 4 * field, field, box, box, 0 * box, 0.0 * box)
        networks = {
            "lae": fit_network("lae", TrainingData("t", domain, "brightness", maps, maps, 0))
        }
        labels = {
            "name": "t",
            "model": "Toy",
            "survey": "mine",
            "family": None,
            "target": "brightness",
        }
        sizes = {"test": split_size(box, box, 0 * box, domain)}
        data = Dataset("t", domain, 1.0, (), None, None, maps)
        scores[layers] = score_networks(data, networks, labels, sizes, 0, [Spectroscopy()][:layers])
        products.save(folder / place / "Toy-mine.h5", scores[layers])
    return folder, scores


@pytest.mark.parametrize("layers", [0, 8], ids=["maps", "volumes"])
def test_a_run_gives_the_workflows_own_forecasts(own_run, layers):
    folder, scores = own_run
    options = {"instrument": "mwa", "hours": 3000, "area": 300, "significance": 1, "sidelobes": 0.1}
    found = lae21.plan(
        results=folder, spectroscopic_share=min(layers, 1), foregrounds="filter,none", **options
    )
    seen = found.outcomes[0].observation
    coverages = Coverages("it", {"it": seen.coverage})
    given = scores[layers], coverages, replace(seen.settings, hours_per_field=3000, detection_snr=1)
    theirs = with_errors(forecast_results(*given), *given)
    for outcome, wedge in zip(found.outcomes, ("filter", "none"), strict=True):
        ours, cut = outcome.methods["lae"], theirs.instruments["it"]["lae"].cuts[wedge]
        assert ours.snr == pytest.approx(cut.snr, rel=0.02)
        assert ours.hours_to_detect == pytest.approx(cut.hours_to_detect, rel=0.03)
        assert ours.snr_err == pytest.approx(theirs.errors["it"][wedge]["lae"].snr, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 3e42}, "--limit: a run has fixed this"),
        ({"survey": "deep"}, "the run has mine, and not 'deep'"),
        ({"model": "H2"}, "the run has Toy"),
        ({"redshift_error": 0.1}, "the run has 0.0007"),
        ({"spectroscopic_share": 0.5}, "volumes have 1"),
    ],
)
def test_a_run_refuses_what_it_did_not_make(own_run, options, message):
    with pytest.raises(InputError, match=message):
        lae21.plan(results=own_run[0] / "results", **options)


def test_more_of_anything_good_raises_the_snr():
    better = {
        "hours": "10:1e4:4",
        "area": "3:300:4",
        "limit": [1e43, 6e42, 3e42, 2e42],
        "interlopers": [0.4, 0.2, 0],
        "completeness": [0.5, 0.75, 1],
        "spectroscopic_share": [0.1, 0.5, 1],
        "redshift_error": [0.1, 0.02, 0.005, 0],
        "sidelobes": [1, 0.01, 0],
        "k_min": [0.08, 0.04, 0.02],
        "foregrounds": "horizon,beam",
    }
    for name, values in better.items():
        assert np.all(np.diff(snrs(**SPECTRA | {name: values})) > 0), name


def test_where_noise_dominates_the_snr_goes_as_the_root_of_time_and_the_square_as_time():
    for method, power in (("posterior", 0.5), ("squared", 1)):
        short, long = snrs(method, instrument="mwa", hours=[0.01, 0.04], foregrounds="beam")
        assert long / short == pytest.approx(4**power, rel=0.01)


@pytest.mark.parametrize("options", [SPECTRA, {"instrument": "hera", "area": 150, "sidelobes": 0}])
def test_the_hours_to_a_detection_give_that_significance(options):
    found = lae21.plan(significance=4, **options).methods
    method = max(found, key=lambda name: found[name].snr)
    hours = found[method].hours_to_detect
    assert snrs(method, hours=hours, **options) == pytest.approx(4, rel=0.01)
    assert (
        min(found[method].hours_by_model.values())
        < hours
        < max(found[method].hours_by_model.values())
    )


def test_hours_are_found_between_the_rungs_of_any_curve():
    rng, ladder = np.random.default_rng(0), np.array(LADDER)
    for knee, share in zip(10 ** rng.uniform(0, 4, 50), rng.uniform(0.01, 0.9, 50), strict=True):
        curve = 9 / share * ladder / (ladder + knee)
        assert hours_to(3, curve) == pytest.approx(knee * share / (1 - share), rel=0.08)
    assert hours_to(3, ladder / (ladder + 1)) == np.inf
    assert LADDER[7] <= hours_to(3, np.where(ladder > 50, 10, -1.0)) <= LADDER[8]


def test_a_deep_survey_is_the_sum_of_its_slices():
    options = SPECTRA | {"model": "Sh"}
    (whole,) = lae21.plan(redshift="6.2:6.9", x_hi=float(usual_x_hi(6.55)), **options).outcomes
    edges = np.linspace(6.2, 6.9, 4)
    assert len(whole.signal.slices) == 3
    parts = [
        snrs(redshift=f"{low}:{high}", x_hi=float(usual_x_hi((low + high) / 2)), **options)
        for low, high in itertools.pairwise(edges)
    ]
    assert whole.methods["lae"].snr == pytest.approx(np.linalg.norm(parts), rel=0.01)


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"survey": "nb921"}, "foregrounds"),
        ({"survey": "ud", "foregrounds": "none", "hours": 0.1}, "thermal noise"),
        ({"survey": "ud", "foregrounds": "none", "hours": 1e5}, "sample variance"),
    ],
)
def test_it_says_what_limits_a_design(options, limit):
    assert lae21.plan(instrument="hera", **options).outcomes[0].limited_by[0] == limit


def test_less_shot_noise_is_what_a_more_complete_survey_gives():
    half, whole = lae21.plan(survey="pfs", instrument="hera", completeness=[0.5, 1]).outcomes
    doubled = whole.methods["lae"].snr / half.methods["lae"].snr
    assert 1.25 < doubled < 1.05 * 2**0.5
    assert doubled**2 < half.gains["shot noise"] < 10**0.5


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("survey", ["nb921", "pfs"])
def test_a_small_field_lacks_the_lowest_modes(survey):
    found = lae21.plan(survey=survey, instrument="hera", area=[1e-5, 0.25, 2]).outcomes
    none, small, wide = (each.methods["posterior"].snr / each.design.area**0.5 for each in found)
    assert 0 == none < small < 0.8 * wide
    assert found[1].signal.edges_per_mpc[0] == pytest.approx(np.pi / 75.6, rel=0.01)


def test_the_shipped_table_is_that_of_the_default_settings():
    table, settings = shipped_table(), Settings()
    wanted = settings.shipped.signals
    assert not table.is_toy
    assert (table.surveys, table.x_hi) == (settings.shipped.surveys, wanted.x_hi)
    assert table.boxes == wanted.boxes
    assert table.binning.box_mpc == wanted.widening * settings.simulation.box_mpc


def test_methods_and_models_that_cannot_be_trusted_are_left_out():
    (coarse,) = lae21.plan(**SPECTRA, redshift_error=0.01, redshift=7.3).outcomes
    assert list(coarse.methods) == ["lae"]
    assert list(coarse.methods["lae"].snr_by_model) == ["Sl", "Sh"]
    assert re.search("no posterior.*H is left out", " ".join(coarse.notes))


@pytest.mark.parametrize(
    ("options", "cause", "expected"),
    [
        ({"survey": "deep", "limit": 5e41}, "--limit", {"limit_erg_s": 5e41}),
        ({"interlopers": 0.6, "model": "Sh2"}, "--interlopers", {"interlopers": 0.6}),
        ({"survey": "pfs", "completeness": 0.3}, "--completeness", {"redshift_error": 0.0007}),
        ({"redshift": 9}, "--redshift", {"noise": 0.2}),
        ({"survey": "pfs", "redshift": "7:8"}, "--redshift", {"filter": None}),
        ({"redshift": "6:7"}, "--depth", {"redshifts": (6, 7)}),
        ({"model": "H", "x_hi": 0.7}, "--model", {}),
        ({"x_hi": 0.005}, "--x-hi", {}),
        ({"k_min": 0.01}, "--k-min", {}),
    ],
)
def test_a_design_outside_the_table_gets_the_config_that_computes_it(options, cause, expected):
    with pytest.raises(InputError, match=f"^{cause}: the table") as refusal:
        lae21.plan(**options)
    text = str(refusal.value)
    experiment = checked(yaml.safe_load(text.split("\n\n")[1]))
    targets = re.findall(r"results/(volumes/)?scores/(\w+)-(\w+)\.h5", text)
    assert {survey for *_, survey in targets} == set(experiment.chosen_surveys)
    for geometry, model, survey in targets:
        assert bool(geometry) == (options.get("survey") == "pfs")
        check_dataset(experiment, DatasetKey(model, survey, Geometry(geometry)))
        assert vars(experiment.surveys[survey]).items() >= expected.items()
    assert experiment.settings.simulation.box_mpc >= 2 * np.pi / options.get("k_min", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"survey": "hsc"}, "--survey: choose from deep, ud"),
        ({"instrument": "lofar"}, "neither a file nor one of mwa"),
        ({"foregrounds": "some"}, "choose from filter"),
        ({"model": "Sh2", "x_hi": 0.3}, "give --model Sh"),
        ({"f_rm": 1e-7}, "only with --foregrounds none"),
        ({"survey": "deep", "limit": 25}, "needs a survey with a filter"),
        ({"redshift": "6:7", "depth": 40}, "already gives the depth"),
        ({"instrument": "hera", "declination": 2}, "hera cannot see a field at --declination"),
        ({"spectroscopic_share": 0, "redshift_error": 0.1}, "needs a --spectroscopic-share"),
        ({"results": "."}, "has no scores"),
    ],
)
def test_mistakes_are_named(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        lae21.plan(**options)


def test_one_design_from_the_command_line_loads_nothing_slow(tmp_path):
    script = "import sys, lae21.cli\ntry: lae21.cli.main()\nfinally: print(*sys.modules)"
    line = "forecast --instrument MWA --survey pfs --area 12 --fields 2 --hours 500 --out plan.json"
    done = subprocess.run(
        [sys.executable, "-c", script, *line.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    slow = {"jax", "numba", "snakemake", "py21cmsense", "astropy", "matplotlib"}
    assert not slow & set(done.stdout.splitlines()[-1].split())
    assert "fields × hours = 2 × 500" in " ".join(done.stdout.split())
    written = json.loads((tmp_path / "plan.json").read_text())
    assert written["methods"]["posterior"].keys() >= {"snr", "snr_err", "hours_to_detect"}
    (outcome,) = lae21.plan(instrument="mwa", survey="pfs", area=12, fields=2, hours=50).outcomes
    measured = np.isfinite(outcome.noise["power"])
    power = np.array(written["noise"]["power"], float)
    assert power[measured] == pytest.approx(outcome.noise["power"][measured] / 10)


def test_the_noise_of_ska_low_is_that_of_its_published_sensitivity():
    noise = lae21.plan(survey="pfs", hours=1000).outcomes[0].noise
    assert np.interp([0.08, 0.15], noise["k"], noise["power"]) == pytest.approx(
        [5.8e3, 8.3e3], rel=0.2
    )


@pytest.mark.filterwarnings("error")
def test_a_grid_gives_a_table_and_a_figure_and_replaces_only_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    east, north = np.random.default_rng(0).permutation(np.mgrid[:20, :20].reshape(2, -1).T)[:60].T
    Table({"east": 15.0 * east, "north": 15.0 * north}).write("$a$.csv")
    line = "--instrument $a$.csv --latitude -30 --hours 100 --hours 900 --spectroscopic-share 0,1"
    with pytest.raises(InputError, match="needs --diameter"):
        run(line)
    assert "limited by" in run(f"{line} --diameter 14 --out grid.ecsv")
    table = Table.read("grid.ecsv")
    assert list(table["hours"]) == [100, 900, 100, 900]
    assert list(np.isfinite(table["squared_snr"])) == [True, True, False, False]
    assert np.all(
        (table["lae_snr_low"] <= table["lae_snr"]) & (table["lae_snr"] <= table["lae_snr_high"])
    )
    assert (tmp_path / "grid.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "grid.png").write_text("mine")
    with pytest.raises(InputError, match=r"grid\.png: not written by"):
        run(f"{line} --diameter 14 --out grid.ecsv")


def test_a_plan_plots_itself():
    one = lae21.plan(instrument="mwa")
    dots = [line.get_ydata()[0] for line in one.plot().axes[0].lines if line.get_marker() == "o"]
    assert dots == [each.snr for each in one.methods.values()]
    grid = lae21.plan(instrument="mwa,hera", survey="pfs", area=[30, 10, 20])
    line = grid.plot().axes[0].lines[1]
    rows = grid.table()[grid.table()["instrument"] == "hera"]
    rows.sort("area")
    assert list(line.get_ydata()) == list(rows["lae_snr"])
