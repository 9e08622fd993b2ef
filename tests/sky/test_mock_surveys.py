"""Mocks that need no run, from Python and from `lae21 mock`."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import scipy
from astropy.io import fits
from typer.testing import CliRunner

import lae21
from lae21.cli import app
from lae21.errors import InputError
from lae21.lya.empirical import calibrated_width_factor, ionized_counts_per_mpc3
from lae21.seeds import generator
from lae21.sky import mock_boxes
from lae21.sky.fields import find_fields
from lae21.sky.mock_masks import observed_share
from lae21.sky.mock_plans import PIXEL_MPC, SURVEYS, plan_mock
from lae21.sky.regions import Circles, Unusable

SMALL = {"area_deg2": 1, "limit": 2.5e42}


def run(line):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def patchy():
    return lae21.mock_survey("ud", x_hi=0.5, spectra=True, **SMALL)


@pytest.fixture(scope="module")
def ionized():
    return lae21.mock_survey("ud", x_hi=0, spectra=True, **SMALL)


def test_an_ionized_universe_has_the_analytic_counts_and_neutral_gas_hides_some(ionized, patchy):
    volume_mpc3 = np.prod(ionized.fields[0].slab.domain.sides_mpc)
    wanted = volume_mpc3 * ionized_counts_per_mpc3(np.array(2.5), 6.6, calibrated_width_factor())
    assert len(ionized.catalogue) == pytest.approx(wanted, rel=0.15)
    assert ionized.fields[0].brightness_mk.max() < 0.1 and ionized.truths[0]["x_hi"] < 1e-3
    # One seed is one set of galaxies, whatever the gas.
    assert np.isin(patchy.columns["ra"], ionized.columns["ra"]).all()
    assert len(patchy.catalogue) < 0.7 * len(ionized.catalogue)


def test_the_laes_lie_in_the_bubbles_of_the_truth_and_of_the_cube(patchy):
    (field,), laes = patchy.fields, patchy.columns
    assert field.mean_x_hi == pytest.approx(0.5, abs=0.1)
    # Neutral gas at the mean density has 23.6 mK, and it is the thinner gas that stays neutral.
    assert 0.7 < field.volumes.brightness_mk.mean() / (0.5 * 23.6) < 1
    east, north = field.grid.to_pixels(laes["ra"], laes["dec"]).astype(int).T
    layer = (field.slab.height_mpc(laes["z_lya"]) / PIXEL_MPC).astype(int)
    assert field.neutral_fraction[east, north, layer].mean() < 0.15
    assert field.neutral_fraction[north, east, layer[::-1]].mean() > 0.35

    (image,) = patchy.observed(hours=1e9, f_rm=0, band_mhz=7).images
    assert np.ptp(image.edges_mhz) == pytest.approx(7, abs=0.4)
    first = np.abs(image.edges_mhz - field.slab.edges_mhz[0]).argmin()
    inside = image.planes[:, 48:-48, 48:-48]
    truth = field.truth.planes - field.truth.planes.mean(axis=(1, 2), keepdims=True)
    r = [np.corrcoef(inside[first + s :][:32].flat, truth.flat)[0, 1] for s in (-1, 0, 1)]
    assert r[1] > 0.7 and np.argmax(r) == 1


def test_interlopers_are_their_share_of_the_catalogue(patchy):
    mixed = lae21.mock_survey("ud", x_hi=0.5, spectra=True, interlopers=0.4, **SMALL)
    is_true = np.isin(mixed.columns["ra"], patchy.columns["ra"])
    assert is_true.sum() == len(patchy.catalogue)
    assert 1 - is_true.mean() == pytest.approx(0.4, abs=0.05)


def test_the_completeness_is_the_share_of_the_laes_above_the_limit_that_are_listed():
    real = replace(SURVEYS["nb921"], interlopers=0.0, noise=0.0)
    ideal = replace(real, completeness=(1.0, 1.0), depth_range_mag=0.0)
    found, every = (lae21.mock_survey(each, x_hi=0, **SMALL) for each in (real, ideal))
    share = len(found.catalogue) / len(every.catalogue)
    assert found.truths[0]["completeness"] == pytest.approx(share, abs=0.06)
    assert every.truths[0]["completeness"] == 1 > share + 0.2


def test_the_command_writes_fields_with_masks_and_cubes_that_the_readers_take():
    options = "--area 1 --limit 3e42,42.8 --ra 200,0 --dec -5,-40 --mask pointings --holes stars"
    output = run(f"mock --out 'my mock' {options} --band 8 --flagged 0.1")
    folder = Path("my mock")
    truth = json.loads((folder / "truth.json").read_text())
    laes = lae21.read_catalogue(folder / "catalogue.csv")
    mask, holes = (lae21.read_region(folder / name) for name in ("pointings.csv", "stars.reg"))
    assert observed_share(laes.ra_deg, laes.dec_deg, mask, holes).all()
    assert [each["limit_erg_s"] for each in truth["fields"]] == pytest.approx([10**42.8, 3e42])

    plan = plan_mock(area_deg2=1, ra_deg=[0, 200], dec_deg=[-40, -5])
    completeness = lae21.read_completeness(folder / "completeness.fits")
    groups = find_fields(laes, np.ones(len(laes), bool))
    for number, (own, wanted) in enumerate(zip(plan.fields, truth["fields"], strict=True), 1):
        (rows,) = (g.members for g in groups if g.members.sum() == wanted["laes"])
        assert 1 <= laes.luminosity_erg_s[rows].min() / wanted["limit_erg_s"] < 1.25
        sky = own.grid.to_sky(own.grid.points(3))
        seen, shares = observed_share(*sky, mask, holes), completeness.share(*sky)
        assert 0.6 < seen.mean() < np.pi / 4
        assert seen.sum() * own.grid.pixel_deg**2 / 9 == pytest.approx(wanted["area_deg2"], 0.01)
        assert shares.all()
        assert np.average(shares, weights=seen) == pytest.approx(wanted["completeness"], 0.01)
        cube = lae21.read_image(folder / f"observation-{number}.fits")
        assert cube.holds(laes.ra_deg[rows], laes.dec_deg[rows]).all()
        assert np.nanstd(cube.planes) > 1e4
    assert fits.getdata(folder / "truth-1.fits").ndim == 2
    predict, correlate = map(shlex.split, output.split("Next:\n")[1].splitlines())
    assert predict[:5] == ["lae21", "predict", "my mock/catalogue.csv", "--filter", "NB921"]
    assert predict[5:9] == ["--mask", "my mock/pointings.csv", "--holes", "my mock/stars.reg"]
    assert correlate[2:4] == ["my mock/map-1.fits", "my mock/map-2.fits"]

    # Its own files are replaced, the others are named, and an edited one is kept.
    again = "mock --out 'my mock' --area 1 --holes stars --seed 1"
    assert "not of this mock: observation-1.fits, observation-2.fits, pointings.csv" in run(again)
    with (folder / "stars.reg").open("a") as stream:
        stream.write("circle(150,-27,0.1)\n")
    with pytest.raises(InputError, match=r"^my mock/stars\.reg: not written by"):
        run(again)


def test_python_gives_the_commands_catalogue_within_the_users_own_mask():
    Path("own.csv").write_text("ra,dec,radius_deg\n150.1,-27,0.3\n")
    assert "--mask own.csv" in run("mock --out a --survey PFS --area 1 --limit 26 --mask own.csv")
    mock = lae21.mock_survey("pfs", area_deg2=1, limit=26, mask=lae21.read_region("own.csv"))
    mock.write("b")
    assert Path("a/catalogue.csv").read_bytes() == Path("b/catalogue.csv").read_bytes()
    assert mock.truths[0]["area_deg2"] == pytest.approx(np.pi * 0.3**2, rel=0.02)
    assert np.ptp(mock.columns["z_lya"]) == pytest.approx(134 / 1215.67, rel=0.15)
    assert mock.stated == {"filter": "NB921", "mask": mock.plan.mask}
    assert len(mock.plot().axes[0].collections[0].get_offsets()) == len(mock.catalogue)
    with pytest.raises(InputError, match="no radio cubes yet"):
        _ = mock.images


def test_any_area_is_filled_by_boxes_and_pointings_that_stay_inside_it():
    rng = generator("areas")
    for area in np.exp(rng.uniform(0, np.log(50), 12)):
        survey, dec = rng.choice(list(SURVEYS)), rng.uniform(-90, 90)
        plan = plan_mock(survey, area_deg2=area, dec_deg=dec, mask="pointings")
        ((grid, cells, tiles),) = ((each.grid, each.cells, each.tiles) for each in plan.fields)
        assert np.prod(tiles) * (cells * grid.pixel_deg) ** 2 == pytest.approx(area, rel=0.04)
        inside = plan.mask.share(*grid.to_sky(grid.points())) > 0
        assert inside.mean() > 0.7 and scipy.ndimage.label(inside)[1] == 1


def test_sky_that_a_mask_marks_as_bad_is_left_out():
    outer, bad = (Circles(np.zeros(1), np.zeros(1), np.array([r])) for r in (2.0, 1.0))
    ra, dec = np.array([0.5, 1.5, 2.5]), np.zeros(3)
    assert list(observed_share(ra, dec, Unusable(bad, outer), None)) == [0, 1, 0]
    assert list(observed_share(ra, dec, Unusable(bad, None), None)) == [0, 1, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--survey hsc", "choose from deep, ud, nb816"),
        ("--x-hi 30", r"x_HI must lie in \[0, 0.9\]"),
        ("--x-hi nan", "NaN"),
        ("--interlopers 20", "interlopers must lie"),
        ("--limit 4.2", "a limit of 4.2 is not"),
        ("--survey deep --limit 25", "a limit of 25 is not"),
        ("--limit 4e42;8e42", "joined by commas"),
        ("--fields 3 --limit 4e42,8e42", "limit has 2 values"),
        ("--fields 0", "1 to 12 fields"),
        ("--area 1e6", "area in deg² must lie"),
        ("--area 40 --fields 3", "at most 100 deg²"),
        ("--tiles 999x999", "1 to 44 tiles"),
        ("--tiles 2 --area 3", "either the area or the tiles"),
        ("--ra 10,11", "too close"),
        ("--dec 91", "Dec must lie"),
        ("--redshift 7", "only deep and ud"),
        ("--mask circles", "`pointings` or a file"),
        ("--mask wide.csv", "reaches beyond"),
        ("--mask wide.csv --ra 30", "leave nothing"),
        ("--holes stars --holes-bits 1", "needs a file"),
        ("--cube --dec 80", "ska-low"),
        ("--instrument lofar", "not one of mwa"),
        ("--sidelobes nan", "NaN"),
        ("--slab 40", "--slab needs a dataset"),
        ("data.h5 --x-hi 0", "--x-hi is for a mock that simulates"),
        ("data.h5 --ra 1,20", "is one field"),
    ],
)
def test_mistakes_are_named_before_anything_is_simulated(options, words, monkeypatch):
    monkeypatch.delattr(mock_boxes, "Realisation")
    Path("wide.csv").write_text("ra,dec,radius_deg\n150,-27,1\n")
    with pytest.raises(InputError, match=words):
        run(f"mock --out mock {options}")
    assert not Path("mock").exists()
