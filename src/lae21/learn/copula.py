"""Whole maps from the pixels' distributions, by a Gaussian copula.

A correlated Gaussian field of unit variance gives each pixel a cumulative probability, and the
pixel's own distribution turns that into a value. So every pixel has the predicted mean and
spread whatever the field's spectrum, which is then free to give the maps the right power.
"""

import numpy as np
from scipy.special import ndtr

from lae21.arrays import Array
from lae21.learn import filters
from lae21.learn.marginals import Binning
from lae21.maps.dataset import Domain

ROUNDS = 8
# Scales below this are detail, whose strength follows this power of the pixel's mean.
DETAIL_MPC, DETAIL_POWER = 8.0, 1.2


def draw(
    rng: np.random.Generator,
    binning: Binning,
    chances: Array,
    k_per_mpc: Array,
    spectrum: Array,
    domain: Domain,
    count: int,
) -> Array:
    """[draw, map, x, y], from `chances` [map, x, y, bin] on a periodic grid."""
    shape = chances.shape[1:-1]
    power = filters.on_grid(k_per_mpc, spectrum, shape, domain)
    k = filters.sky_wavenumbers(shape, domain)
    smooth = np.exp(-((k * DETAIL_MPC) ** 2)).astype(np.float32)
    impulse = np.zeros((1, *shape), np.float32)
    impulse.flat[0] = 1
    # Even detail everywhere would sprinkle neutral specks over gas that is surely ionized.
    detail = (binning.mean(chances) / np.float32(binning.means.mean()) + 0.005) ** DETAIL_POWER
    field, variance = np.zeros((count, *detail.shape), np.float32), np.zeros_like(detail)
    for share, gain in ((smooth, np.float32(1)), (1 - smooth, detail)):
        response = np.sqrt(power * share)
        white = rng.standard_normal((count * len(chances), *shape), np.float32)
        field += gain * filters.filtered(white, response).reshape(field.shape)
        variance += gain**2 * np.sum(filters.filtered(impulse, response) ** 2)
    return binning.quantile(chances, ndtr(field / np.sqrt(variance)))


def fit_spectrum(
    rng: np.random.Generator, binning: Binning, chances: Array, truth: Array, domain: Domain
) -> tuple[Array, Array]:
    """k, and the Gaussian field's spectrum with which draws stray from the mean as the truth does."""
    mean = binning.mean(chances)
    k, wanted = filters.measure(truth - mean, truth - mean, domain)
    spectrum = wanted = np.maximum(wanted, 1e-30)
    for done in range(ROUNDS):
        stray = draw(rng, binning, chances, k, spectrum, domain, 1)[0] - mean
        found = np.maximum(filters.measure(stray, stray, domain)[1], 1e-30)
        # Shorter steps at the end average out the noise of the draws.
        spectrum = spectrum * np.clip(wanted / found, 0.1, 10) ** min(1, 4 / (done + 1))
    return k, spectrum / spectrum.max()
