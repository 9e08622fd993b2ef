"""The shipped joint network on a mock that it never saw, through the product's own filter."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.io import fits
from typer.testing import CliRunner

import lae21
from lae21.cli import app
from lae21.errors import InputError
from lae21.maps.statistics import pearson
from lae21.sky.grid import SkyGrid
from lae21.sky.images import SkyImage, resample


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    survey = lae21.mock_survey("deep", x_hi=0.2, tiles=(1, 1), seed=3)
    survey = survey.observed(hours=1000, sidelobes=0, band_mhz=25)
    survey.write(folder := tmp_path_factory.mktemp("joint"))
    (field,), (image,) = survey.fields, survey.images
    alone = lae21.predict(survey.catalogue, **survey.stated)
    return SimpleNamespace(survey=survey, field=field, image=image, alone=alone, folder=folder)


@pytest.fixture(scope="module")
def written(mock):
    (cube,), out = mock.folder.glob("observation*.fits"), mock.folder / "joint.fits"
    line = ["predict", mock.folder / "catalogue.csv", "--redshift", 6.6, "--depth", 40]
    result = CliRunner().invoke(app, list(map(str, [*line, "--image", cube, "--out", out])))
    assert result.exit_code == 0, result.exception
    return SimpleNamespace(out=out, said=result.output, sky=lae21.read_map(out))


def slab_r(sky, field):
    found = resample(SkyImage.on("", sky.grid, sky.slab, sky.values), field.grid, field.slab)
    seen = np.isfinite(found[..., 0])
    return pearson(found[seen].T, field.brightness_mk[seen][None])[0]


def test_the_cube_adds_to_a_narrow_bands_laes(mock, written):
    sky = written.sky
    assert sky.values.shape == (*mock.alone.values.shape, 16)
    assert slab_r(sky, mock.field) > max(slab_r(mock.alone, mock.field) + 0.01, 0.7)
    seen = np.isfinite(sky.values)
    chance, sigma = sky.extras["p_ionized"][seen], sky.extras["sigma"][seen]
    assert chance.mean() == pytest.approx(1 - mock.field.mean_x_hi, abs=0.2)
    assert pearson(chance[None], sky.values[seen][None])[0] < -0.9
    assert sigma.min() > 0 and sigma.max() < 20
    assert "Radio: " in written.said and "r = " not in written.said
    assert fits.getheader(written.out, "SIGMA")["CTYPE3"] == "FREQ"


def test_a_cube_of_noise_leaves_the_laes_own_map(mock):
    noise = np.random.default_rng(0).normal(0, 1e4, mock.image.planes.shape).astype(np.float32)
    image = replace(mock.image, planes=mock.image.planes + noise)
    sky = lae21.predict(mock.survey.catalogue, image=image, **mock.survey.stated)
    gap = sky.values.mean(axis=-1) - mock.alone.values
    assert np.nanstd(gap) < 0.05 * np.nanstd(mock.alone.values)


def test_a_map_that_has_seen_a_cube_is_not_cross_correlated(mock, written):
    with pytest.raises(InputError, match=r"was made from .*observation.*without --image"):
        lae21.cross_correlate({"joint": written.sky}, mock.image)


def test_the_cubes_own_map_matches_its_laes_and_not_their_mirror_image(mock):
    mirrored = replace(mock.alone, values=np.roll(mock.alone.values[::-1], 20, axis=1))
    result = lae21.cross_correlate({"own": mock.alone, "other": mirrored}, mock.image)
    found = {each.name: each.radio_map.significance for each in result.matches}
    assert found["own"] > 2 > abs(found["other"])
    assert np.nanmin(result.k_perp_per_mpc) < 2 * np.pi / 160
    assert np.isnan(result.matches[0].recovered.upper_limit[0])


def test_what_a_joint_map_cannot_use_is_refused(mock):
    def predict(image, network=None):
        return lae21.predict(mock.survey.catalogue, network, image=image, **mock.survey.stated)

    with pytest.raises(InputError, match="reads no radio cube"):
        predict(mock.image, "maps")
    with pytest.raises(InputError, match="needs a cube of channels"):
        predict(mock.field.truth)
    elsewhere = SkyGrid(10.0, -27.0, mock.field.grid.pixel_deg, (160, 160)).wcs
    with pytest.raises(InputError, match="covers none of the LAEs' sky"):
        predict(replace(mock.image, wcs=elsewhere))
    planes = mock.image.planes.astype(float)
    smooth = np.linalg.qr(np.vander(np.linspace(-1, 1, len(planes)), 12))[0]
    cleaned = planes - np.tensordot(smooth @ smooth.T, planes, 1)
    with pytest.raises(InputError, match="lost signal to an earlier cleaning"):
        predict(replace(mock.image, planes=cleaned))
