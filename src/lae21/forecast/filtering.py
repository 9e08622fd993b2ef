"""The foreground filter of one ring of k⊥, which acts along the line of sight.

The smoothest Slepian (DPSS) sequences are projected out, as far as foregrounds swamp them. What is
left is weighted by the inverse of its covariance, which comes from a spectrum in k∥ that is fitted
to the ring's own modes. Both steps use only the channels that hold data, so gaps leak nothing.

Modes are [mode, channel], and scaled so that their square is a 2-D power in mK² Mpc².
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from lae21.arrays import Array

# The filter's reach grows until what is left is at most this many times the quietest variance.
# Within that reach, sequences go as far as the last one that is `LOUD` times that variance.
MOST_LEFT, LOUD = 1e5, 1e3
REACH_STEP = 1.6
# Below this singular value a Slepian sequence is only rounding.
LEAST_SINGULAR = 1e-9
# Each free value of a fitted spectrum rests on at least this many modes times planes of k∥.
MODES_PER_KNOT = 24
# But the first knot lies within this many planes, since foregrounds fall too steeply for one slope.
FIRST_KNOT_PLANES = 6
FIT_STEPS = 10
# A channel with this many times its expected variance is projected out, and the ring fitted again.
SPIKE, SPIKE_ROUNDS = 3.0, 4
# Covariances of a wider range could not be inverted in double precision.
WIDEST_RANGE = 1e10


@dataclass(frozen=True)
class Band:
    """Channels or layers along the line of sight, whose centres may leave gaps."""

    centres_mpc: Array
    width_mpc: float
    # Waves are resolved over this length if it exceeds the band's own.
    context_mpc: float = 0.0

    def __len__(self) -> int:
        return len(self.centres_mpc)

    @property
    def length_mpc(self) -> float:
        """The distance between the outer faces of the first and last channel."""
        return float(np.ptp(self.centres_mpc)) + self.width_mpc

    @cached_property
    def k_per_mpc(self) -> Array:
        """Evenly spaced values of k∥, fine enough that no wave repeats across the band."""
        count = round(max(self.length_mpc, self.context_mpc) / self.width_mpc)
        return (np.arange(count) + 0.5) * np.pi / self.width_mpc / count

    def waves_at(self, centres_mpc: Array) -> Array:
        """Return the cosine and sine of each k∥ at some places: [place, 2, k∥].

        A 3-D power P(k∥) gives the places a covariance of Σ P × wave × wave.
        """
        phases = np.outer(centres_mpc, self.k_per_mpc)
        scale = (self.width_mpc * len(self.k_per_mpc)) ** -0.5
        return scale * np.stack([np.cos(phases), np.sin(phases)], axis=1)

    @cached_property
    def waves(self) -> Array:
        """The waves at the band's own channels."""
        return self.waves_at(self.centres_mpc)

    @cached_property
    def rough(self) -> Array:
        """An orthonormal basis [channel, vector] of the fifth of spectra that vary fastest."""
        sequences, _ = slepians(self, 0.6 * np.pi * len(self) / self.length_mpc)
        basis = np.linalg.qr(np.column_stack([np.ones(len(self)), sequences]))[0]
        return basis[:, -max(len(self) // 5, 1) :]

    @cached_property
    def ladder(self) -> list[Array]:
        """The Slepian sequences of ever larger reaches, from polynomials to the Nyquist k∥."""
        rungs = np.arange(np.log(self.length_mpc / self.width_mpc) / np.log(REACH_STEP))
        reaches = np.pi / self.length_mpc * np.append(0.03, REACH_STEP**rungs)
        found = (slepians(self, reach) for reach in reaches)
        return [sequences[:, shares > LEAST_SINGULAR**2] for sequences, shares in found]


@dataclass(frozen=True)
class Weights:
    """The filter and the weights of one ring."""

    inverse: Array  # [channel, channel], of the covariance; zero for what is projected out
    power_mk2_mpc3: Array  # the fitted spectrum, at the band's k∥
    precision: Array  # 1 / the power against which a wave of each k∥ is measured
    removed: int  # the number of sequences and channels that are projected out


def slepians(band: Band, reach_per_mpc: float) -> tuple[Array, Array]:
    """Return the sequences [channel, order] most confined to |k∥| < reach, and their shares in it.

    They come from singular vectors, since eigenvectors would lose all shares below 1e-15.
    """
    count = int(reach_per_mpc * band.length_mpc / 2) + 12
    nodes, weights = scipy.special.roots_legendre(2 * count)
    phases = np.outer(band.centres_mpc - band.centres_mpc.mean(), reach_per_mpc * nodes[count:])
    scale = np.sqrt(weights[count:] * reach_per_mpc * band.width_mpc / np.pi)
    sequences, singular = _left_singular(
        np.hstack([scale * np.cos(phases), scale * np.sin(phases)])
    )
    return sequences, singular**2


def covariance(waves: Array, power: Array, others: Array | None = None) -> Array:
    """Return the covariance that a spectrum gives between two sets of places."""
    others = waves if others is None else others
    return (waves * power).reshape(len(waves), -1) @ others.reshape(len(others), -1).T


def weigh(
    band: Band, modes: Array, least_power: Array, cut_per_mpc: float = 0.0, independent: float = 1.0
) -> Weights:
    """Fit the filter and weights of a ring to its modes.

    No k∥ is taken to be quieter than `least_power`, and all below `cut_per_mpc` are projected out.
    Under a window across the sky, only the share `independent` of the modes count.
    """
    samples = _samples(modes)
    kept = _complement(_swamped(band, samples, least_power.max() / band.width_mpc))
    if cut_per_mpc > 0 and kept.size:
        sequences, shares = slepians(band, min(cut_per_mpc, np.pi / band.width_mpc))
        vectors, singular = _left_singular(kept.T @ sequences * np.sqrt(shares))
        # However low the cut, it takes the smoothest spectrum.
        kept = kept @ vectors[:, singular**2 < min(0.5, shares[0] / 2)]
    if not kept.size:
        nothing = np.zeros_like(least_power)
        return Weights(np.zeros((len(band),) * 2), least_power, nothing, len(band))
    count = independent * len(modes)
    for _ in range(SPIKE_ROUNDS):
        waves = np.tensordot(kept.T, band.waves, 1)
        power = _fitted_power(band, waves, samples @ kept, count, least_power)
        inverse = kept @ _inverse(covariance(waves, power)) @ kept.T
        removed, spikes = len(band) - kept.shape[1], _spikes(inverse, samples, count)
        if not 0 < len(spikes) < kept.shape[1] / 4:
            break
        kept = kept @ _complement(kept[spikes].T)
    precision = np.sum(band.waves * np.tensordot(inverse, band.waves, 1), axis=(0, 1))
    return Weights(inverse, power, precision, removed)


def fit_spectrum(band: Band, modes: Array, least_share: float) -> Array:
    """Return the 3-D power at the band's k∥ that fits modes, and at least a share of its mean."""
    samples = _samples(modes)
    mean = max(np.sum(samples**2) / len(band) * band.width_mpc, np.finfo(np.float32).tiny)
    least = np.full(len(band.k_per_mpc), least_share * mean)
    return _fitted_power(band, band.waves, samples, len(modes), least)


def smooth_deficit(band: Band, modes: Array) -> float:
    """Return the variance of the quietest smooth spectrum over that of the roughest ones.

    Noise and signal alone give at least 1. Far less shows that smooth spectra were removed.
    """
    samples = _samples(modes)
    scaled = (band.centres_mpc - band.centres_mpc.mean()) / band.length_mpc
    smooth = np.linalg.qr(np.vander(scaled, min(len(band) // 4, 4), increasing=True))[0]
    rough = np.sum((samples @ band.rough) ** 2) / band.rough.shape[1]
    return float(scipy.linalg.svdvals(samples @ smooth)[-1] ** 2 / rough) if rough else np.inf


def filtered_variance(
    power: Callable[[Array], Array], k_per_mpc: Array, band_mpc: float, channel_mpc: float
) -> Array:
    """Return the power [ring, k∥] against which the filter measures waves of these k∥.

    `power` gives the 3-D power [ring, k∥] of all that a cube holds. The result exceeds it beside
    bright foregrounds, which a finite band smears.
    """
    band = Band(np.arange(max(round(band_mpc / channel_mpc), 1)) * channel_mpc, channel_mpc)
    spectra = np.atleast_2d(power(band.k_per_mpc))
    variances = np.full((len(spectra), len(k_per_mpc)), np.inf)
    for variance, spectrum in zip(variances, spectra, strict=True):
        if np.isfinite(spectrum.min()):
            capped = np.minimum(spectrum, WIDEST_RANGE * spectrum.min())
            weighted = np.tensordot(_inverse(covariance(band.waves, capped)), band.waves, 1)
            precision = np.sum(band.waves * weighted, axis=(0, 1))
            variance[:] = 1 / np.interp(k_per_mpc, band.k_per_mpc, precision)
    return variances


def _samples(modes: Array) -> Array:
    """Real rows, no more than there are channels, whose Σ row × row is the modes' covariance."""
    rows = np.vstack([modes.real, modes.imag]).astype(float) / np.sqrt(len(modes))
    return np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > rows.shape[1] else rows


def _complement(vectors: Array) -> Array:
    """An orthonormal basis of all that is at right angles to some columns."""
    return np.linalg.qr(vectors, mode="complete")[0][:, vectors.shape[1] :]


def _spikes(inverse: Array, samples: Array, modes: float) -> Array:
    """The channels that the others predict far worse than they should, as with interference."""
    expected = np.diag(inverse)
    excess = np.sum((samples @ inverse) ** 2, axis=0) / np.maximum(expected, 1e-3 * expected.max())
    is_peak = excess == scipy.ndimage.maximum_filter1d(excess, 5)
    return np.flatnonzero(is_peak & (excess > SPIKE + 10 / np.sqrt(modes)))


def _swamped(band: Band, samples: Array, signal: float) -> Array:
    """The fewest Slepian sequences [channel, order] that hold the bright foregrounds."""
    quiet = max(np.sum((samples @ band.rough) ** 2) / band.rough.shape[1], signal)
    for sequences in band.ladder:
        parts = samples @ sequences
        left = np.sum((samples - parts @ sequences.T) ** 2)
        if left <= MOST_LEFT * quiet * max(len(band) - sequences.shape[1], 1):
            loud = np.flatnonzero(np.sum(parts**2, axis=0) > LOUD * quiet)
            return sequences[:, : loud.max(initial=-1) + 1]
    return np.zeros((len(band), 0))


def _knots(band: Band, modes: float) -> Array:
    """The k∥ at which a spectrum is free: evenly spaced, and closer at the start if that is wide."""
    k, plane = band.k_per_mpc, 2 * np.pi / band.length_mpc
    knots = np.linspace(k[0], k[-1], int(np.ptp(k) / (plane * max(MODES_PER_KNOT / modes, 1))) + 1)
    while len(knots) > 1 and knots[1] - knots[0] > FIRST_KNOT_PLANES * plane:
        knots = np.insert(knots, 1, knots[:2].mean())
    return knots


def _fitted_power(band: Band, waves: Array, samples: Array, modes: float, least: Array) -> Array:
    """The most likely spectrum whose logarithm is linear between knots."""
    k, knots = band.k_per_mpc, _knots(band, modes)
    hats = np.array([np.interp(k, knots, unit) for unit in np.eye(len(knots))])
    flat = waves.reshape(len(waves), -1)
    start = np.sum(samples**2) / len(waves) * band.width_mpc
    lowest = np.log(hats @ least / hats.sum(axis=1))
    logs = np.maximum(np.log(max(start, least.min())), lowest)
    for _ in range(FIT_STEPS):
        power = np.exp(logs @ hats)
        weighted = _inverse(covariance(waves, power)) @ flat
        found, expected = (
            hats @ (power * np.sum(terms, axis=0).reshape(2, -1).sum(axis=0))
            for terms in ((samples @ weighted) ** 2, flat * weighted)
        )
        # A knot among the sequences that were projected out has no data, and stays as it is.
        step = np.log((found + 1e-3) / (expected + 1e-3))
        before, logs = logs, np.maximum(logs + step, lowest)
        logs = np.minimum(logs, logs.min() + np.log(WIDEST_RANGE))
        if np.average(np.abs(logs - before), weights=expected + 1e-3) < 0.02:
            break
    return np.exp(logs @ hats)


def _left_singular(matrix: Array) -> tuple[Array, Array]:
    """A whole basis of left singular vectors, and the singular value of each."""
    # The default driver fails to converge on some of these nearly singular matrices.
    vectors, singular, _ = scipy.linalg.svd(matrix, check_finite=False, lapack_driver="gesvd")
    return vectors, np.pad(singular, (0, len(matrix) - len(singular)))


def _inverse(matrix: Array) -> Array:
    factor, _ = scipy.linalg.lapack.dtrtri(scipy.linalg.cholesky(matrix, check_finite=False))
    return factor @ factor.T
