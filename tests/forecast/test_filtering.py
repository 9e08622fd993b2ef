"""The filter of one ring, on Gaussian modes of known spectra."""

import numpy as np
import pytest
from scipy.signal.windows import dpss

from lae21.forecast.continuation import continue_cube, continue_slab
from lae21.forecast.filtering import (
    Band,
    covariance,
    filtered_variance,
    slepians,
    smooth_deficit,
    weigh,
)
from lae21.forecast.recovery import Uncertainty

WIDTH_MPC, NOISE = 2.5, 5e3
CENTRES_MPC = (np.arange(120) - 59.5) * WIDTH_MPC


def flagged_band(rng):
    return Band(CENTRES_MPC[rng.random(len(CENTRES_MPC)) > 0.1], WIDTH_MPC)


def draw(band, power, count, rng):
    shape = (count, 2 * len(power))
    amplitudes = (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / 2**0.5
    return amplitudes @ (band.waves * np.sqrt(power)).reshape(len(band), -1).T


def test_the_sequences_are_slepians():
    sequences, shares = slepians(Band(CENTRES_MPC, WIDTH_MPC), 0.1)
    wanted, ratios = dpss(120, 0.1 * 300 / (2 * np.pi), 12, return_ratios=True)
    np.testing.assert_allclose(np.abs(np.sum(sequences[:, :12] * wanted.T, axis=0)), 1, atol=1e-6)
    np.testing.assert_allclose(shares[:12], ratios, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_weights_are_nearly_ideal_under_foregrounds_a_wedge_and_flags(seed):
    rng = np.random.default_rng(seed)
    band = flagged_band(rng)
    k = band.k_per_mpc
    power = NOISE * np.where(k < 0.3, 1e4, 1)
    slopes = rng.normal(-2.6, 0.3, (100, 1))
    smooth = rng.normal(0, 1e7, (100, 1)) * (1 + band.centres_mpc / 2900) ** slopes
    modes = draw(band, power, 100, rng) + smooth
    weights = weigh(band, modes, np.full(len(k), 1.0))
    assert 2 <= weights.removed <= 8
    assert np.median(weights.power_mk2_mpc3[k > 0.4]) == pytest.approx(NOISE, rel=0.1)

    wave = np.cos(0.5 * band.centres_mpc)
    probe, truth = weights.inverse @ wave, covariance(band.waves, power)
    variance = probe @ truth @ probe + np.mean((smooth @ probe) ** 2)
    assert (probe @ wave) ** 2 / variance > 0.9 * wave @ np.linalg.solve(truth, wave)


def test_a_ring_of_two_modes_knows_the_variance_of_a_slab_under_a_steep_wedge():
    rng, band = np.random.default_rng(0), Band(CENTRES_MPC, WIDTH_MPC)
    power = NOISE * (1 + 1e4 / (1 + (band.k_per_mpc / 0.05) ** 4))
    slab, truth, ratios = np.abs(CENTRES_MPC) < 20, covariance(band.waves, power), []
    for _ in range(30):
        weights = weigh(band, draw(band, power, 2, rng), np.ones_like(power), independent=0.3)
        weighted = weights.inverse @ slab
        ratios.append(weighted @ truth @ weighted / (weighted @ slab))
    assert np.mean(ratios) == pytest.approx(1, abs=0.35)


def test_nothing_is_removed_from_clean_modes_unless_a_cut_is_forced():
    rng = np.random.default_rng(0)
    band = flagged_band(rng)
    k = band.k_per_mpc
    modes, least = draw(band, np.full(len(k), NOISE), 300, rng), np.ones(len(k))
    free, cut = weigh(band, modes, least), weigh(band, modes, least, cut_per_mpc=0.3)
    assert free.removed == 0
    unflagged = len(band) * WIDTH_MPC / band.length_mpc
    assert free.precision.mean() * NOISE == pytest.approx(unflagged, rel=0.05)
    assert cut.precision[k < 0.25].max() * NOISE < 0.05 < cut.precision[k > 0.35].min() * NOISE
    assert not weigh(band, modes, least, cut_per_mpc=9).inverse.any()


def test_an_earlier_cleaning_shows_in_the_smooth_spectra():
    rng = np.random.default_rng(0)
    band = flagged_band(rng)
    noise = rng.normal(size=(500, len(band)))
    assert smooth_deficit(band, noise) == pytest.approx(1, abs=0.25)
    assert smooth_deficit(band, noise + rng.normal(0, 1e4, (500, 1))) > 0.7
    assert smooth_deficit(band, noise - noise.mean(axis=1, keepdims=True)) < 1e-6


def test_a_finite_band_smears_the_wedge():
    def power(k):
        return NOISE * np.where(k < 0.3, 1e6, 1)

    k = np.array([0.1, 0.33, 0.9])
    wide, narrow = (filtered_variance(power, k, length, WIDTH_MPC)[0] for length in (600, 100))
    np.testing.assert_allclose(wide[[0, 2]], power(k)[[0, 2]], rtol=0.15)
    assert NOISE < wide[1] < narrow[1] / 3


def test_a_cube_is_continued_as_its_own_spectrum_predicts():
    rng, channels = np.random.default_rng(0), Band(CENTRES_MPC, WIDTH_MPC)
    field = draw(channels, 1 / (0.05**2 + channels.k_per_mpc**2), 2000, rng)
    layers = Band(CENTRES_MPC[44:76], WIDTH_MPC, 380.0)
    edges = np.array([0, 0.2, 0.6, 1.3])
    found = continue_cube(layers, field[:, 44:76], np.zeros(32), edges, channels, np.ones_like)
    continued = field[:, 44:76] @ found.to_channels.sum(axis=0).T
    np.testing.assert_allclose(continued[:, 44:76], field[:, 44:76], atol=1e-6)
    for channel in (41, 77):
        expected, true = continued[:, channel], field[:, channel]
        assert np.vdot(expected, true).real / np.vdot(expected, expected) == pytest.approx(
            1, abs=0.06
        )
    assert found.planes.sum() == pytest.approx(32)


def test_a_slab_keeps_its_mean_when_it_is_spread():
    channels = Band(CENTRES_MPC, WIDTH_MPC)
    found = continue_slab(40.0, lambda k: 1 / (0.01 + k**2), channels, np.ones_like)
    profile = found.to_channels[0, :, 0]
    assert profile[52:68].mean() == pytest.approx(1, abs=0.01)
    assert 0.2 < profile[69] < 0.7 and abs(profile[0]) < 0.01


def test_the_galaxies_error_is_that_of_an_unknown_share_of_interlopers():
    shares = np.linspace(0, 0.3, 3001)
    for trained in (0.0, 0.2):
        wanted = np.sqrt(np.mean(((1 - shares) / (1 - trained) - 1) ** 2))
        assert Uncertainty(model_error=0).relative_error(trained) == pytest.approx(wanted, rel=1e-3)
    assert Uncertainty(0.25).dilution(0.2) == pytest.approx(0.75 / 0.8)
