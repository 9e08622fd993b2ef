"""The posterior of the mean neutral fraction and the sources' slope, given fields of LAEs.

A small network reads each field's summary, and pools the fields by area. It gives the chances of
bins of x_HI and of the slope, and for each pair of bins the cross-power of T_b with the LAEs, so
that a measured one can be folded in with its own errors. All else is marginalised, because the
simulated surveys that it learns from draw it from the wide prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np
import scipy

from lae21.arrays import Array
from lae21.learn.estimator import Network
from lae21.learn.summaries import FieldSummary
from lae21.settings.entries import MOST_X_HI

# The first bin has no width: it is a fully ionized universe.
X_HI_EDGES = np.append(0, np.linspace(0, MOST_X_HI, 19))
SLOPE_EDGES = np.linspace(0, 1.5, 6)
LEVELS = np.array([0.025, 0.16, 0.5, 0.84, 0.975])
# The cross-power is used below this k, where it does not depend on the simulations' cells.
MOST_K_PER_MPC = 0.45
# The relative error of the simulations' cross-power, in all bins together.
MODEL_ERROR = 0.2
# Simulated fields that are compared with a real one, and how far beyond 98% of them it may lie.
# The prior's clustering already reaches far beyond any that is observed.
NEIGHBOURS = 500
TRAITS = {"density": 0.3, "brightness": 0.3, "clustering": 0.15}


@dataclass(frozen=True)
class Posterior:
    """The chances [x_HI bin, slope bin], and what the LAEs say of their own survey."""

    chances: Array
    prior: Array
    completeness: tuple[float, float]  # its mean and standard deviation
    interlopers: tuple[float, float]

    @property
    def of_prior(self) -> "Posterior":
        """The same with no data."""
        return replace(self, chances=self.prior)

    @property
    def ionized(self) -> float:
        """The chance that the universe is fully ionized."""
        return float(self.chances[0].sum())

    def x_hi(self) -> Array:
        """The mean neutral fraction's 95% and 68% intervals, about its median, in rising order.

        They are central. One that would start within the chance of a fully ionized universe is an
        upper limit instead, so that it still holds just its own share.
        """
        tails = LEVELS[:2]
        highs = 1 - tails * np.where(tails <= self.ionized, 2, 1)
        return quantiles(self.chances.sum(axis=1), X_HI_EDGES, np.r_[tails, 0.5, highs[::-1]])

    def slope(self) -> Array | None:
        """The same of d ln(photons) / d ln(halo mass), or None if the data leave it at its prior."""
        own, prior = (each[1:].sum(axis=0) for each in (self.chances, self.prior))
        widths = [np.diff(quantiles(each, SLOPE_EDGES, LEVELS[1::2]))[0] for each in (own, prior)]
        is_held = widths[0] < 0.8 * widths[1] and self.ionized < 0.5
        return quantiles(own, SLOPE_EDGES, LEVELS) if is_held else None

    def samples(self, rng: np.random.Generator, count: int) -> Array:
        """[sample, (x_HI, slope)]. A fully ionized universe has no slope, and there it is NaN."""
        flat = rng.choice(self.chances.size, count, p=self.chances.ravel() / self.chances.sum())
        x, slope = np.unravel_index(flat, self.chances.shape)
        x_hi = rng.uniform(X_HI_EDGES[x], X_HI_EDGES[x + 1])
        slopes = rng.uniform(SLOPE_EDGES[slope], SLOPE_EDGES[slope + 1])
        return np.column_stack([x_hi, np.where(x > 0, slopes, np.nan)])


@dataclass(frozen=True)
class CrossPower:
    """A measured T_b × δ_LAE of a slab, in mK Mpc², in the rings of the network's maps."""

    values: Array  # NaN where it was not measured
    covariance: Array


@dataclass(frozen=True)
class Inference:
    """A trained network for `lae21 infer`."""

    name: str
    weights: dict[str, Array]
    prior: Array  # [x_HI bin, slope bin]
    k_per_mpc: Array  # of the rings whose cross-power it knows
    examples: Array  # [field, column]: `keys_and_traits` of simulated fields
    # The plain counts as a template, which gives a cross-correlation its grid and its weights.
    counts: Network

    def posterior(
        self, fields: Sequence[FieldSummary], cross: CrossPower | None = None
    ) -> Posterior:
        """The posterior given these fields of one universe, and perhaps their cross-power."""
        vectors = np.array([[field.vector for field in fields]])
        pooled = pool(self.weights, vectors, np.array([[field.area_mpc2 for field in fields]]))
        x, slope = (each.ravel() for each in np.indices(self.prior.shape))
        heads = Heads(self.weights, pooled.repeat(len(x), axis=0), x, slope)
        logs = _smoothed(heads.log_x_hi[0])[x] + heads.log_slope[np.arange(len(x)), slope]
        if cross is not None:
            scale = cross_scale(self.k_per_mpc, fields[0].depth_mpc)
            logs = logs + _log_likelihood(cross, heads, scale, x > 0)
        chances = scipy.special.softmax(logs.astype(float)).reshape(self.prior.shape)
        completeness, interlopers = map(tuple, np.transpose(heads.survey)[:, 0].tolist())
        usual = self.prior.sum(axis=1, keepdims=True) + 1e-12
        prior = self.prior / usual * np.exp(_smoothed(np.log(usual[:, 0])))[:, None]
        return Posterior(chances, prior / prior.sum(), completeness, interlopers)

    def unusual(self, field: FieldSummary) -> dict[str, int]:
        """The traits that no like simulated field comes near, with −1 if too low and 1 if too high."""
        row, found = keys_and_traits(field), {}
        by_survey, by_count = [0, 1, 2], [0, 1, 2, 3]
        for column, (trait, slack) in enumerate(TRAITS.items(), 4):
            keys = by_survey if trait == "density" else by_count
            distance = np.square(self.examples[:, keys] - row[keys]).sum(axis=1)
            alike = self.examples[np.argsort(distance)[:NEIGHBOURS], column].astype(float)
            # The very ends of the range would change much from one training to the next.
            low, high = np.quantile(alike, [0.01, 0.99])
            if abs(row[column] - (low + high) / 2) > (0.5 + slack) * (high - low):
                found[trait] = int(np.sign(row[column] - low))
        return found


def keys_and_traits(field: FieldSummary) -> Array:
    """A field's redshift, limit, volume and count, which set its like, and then its `TRAITS`."""
    sizes = np.log([field.limit_erg_s**1.5, field.area_mpc2 * field.depth_mpc, field.count + 1])
    traits = field.log_excess, field.brightness[0], np.arcsinh(field.clustering @ (1, 2, 4))
    return np.array([1.5 * field.redshift, *(sizes - (147, 15, 4)), *traits], np.float32)


def quantiles(chances: Array, edges: Array, levels: Array) -> Array:
    """Of a distribution that is uniform within each bin."""
    return np.interp(levels, np.append(0, np.cumsum(chances)) / chances.sum(), edges)


def cross_scale(k_per_mpc: Array, depth_mpc: Any) -> Array:
    """About the size of a slab's cross-power in mK Mpc², so that the network's is of order one."""
    return np.asarray(-2000 / depth_mpc / (k_per_mpc * (1 + (k_per_mpc / 0.15) ** 2)))


def layer_sizes(features: int, width: int, rings: int) -> dict[str, tuple[int, ...]]:
    """The units of each perceptron of the network, from its input to its output."""
    return {
        "field": (features, width, width),
        "fields": (width + 2, width, width),
        "x_hi": (width, len(X_HI_EDGES) - 1 + 4),
        "slope": (width + 1, width // 2, len(SLOPE_EDGES) - 1),
        "cross": (width + 2, width, 4 * rings),
    }


def pool(weights: Any, vectors: Any, areas_mpc2: Any, xp: ModuleType = np) -> Any:
    """One vector for each survey, from [survey, field, feature]. A field of no area is absent."""
    total = areas_mpc2.sum(axis=1, keepdims=True)
    each = _perceptron(weights, "field", vectors, xp)
    mean = (each * (areas_mpc2 / total)[..., None]).sum(axis=1)
    sizes = [xp.log(total / 1e5), xp.log((areas_mpc2 > 0).sum(axis=1, keepdims=True))]
    return _perceptron(weights, "fields", xp.concatenate([mean, *sizes], axis=1), xp)


class Heads:
    """The network's answers for pooled surveys, each with a bin of x_HI and of the slope."""

    def __init__(self, weights: Any, pooled: Any, x_bin: Any, slope_bin: Any, xp: ModuleType = np):
        def given(*bins: Any) -> Any:
            return xp.concatenate([pooled, xp.stack(bins, axis=1)], axis=1)

        x, slope = x_bin / 5 - 2, slope_bin / 2 - 1
        first = _perceptron(weights, "x_hi", pooled, xp)
        self.log_x_hi = _log_softmax(first[:, 4:], xp)
        # [mean or standard deviation, survey, completeness or interlopers]
        self.survey = (0.3 + first[:, :2] / 5, xp.exp(first[:, 2:4] - 2))
        self.log_slope = _log_softmax(_perceptron(weights, "slope", given(x), xp), xp)
        mean, noise, *shared = xp.split(_perceptron(weights, "cross", given(x, slope), xp), 4, 1)
        self.cross = mean
        self.cross_covariance: Any = sum(each[:, :, None] * each[:, None] for each in shared)
        self.cross_covariance += xp.eye(mean.shape[1]) * (xp.exp(2 * noise - 2) + 1e-4)[:, None]


def log_gaussian(gaps: Any, covariances: Any, xp: ModuleType = np) -> Any:
    """The logarithm of a Gaussian's density at each of a stack of gaps, less a constant."""
    squares = (gaps * xp.linalg.solve(covariances, gaps[..., None])[..., 0]).sum(axis=-1)
    return -(squares + xp.linalg.slogdet(covariances)[1]) / 2


def _smoothed(log_chances: Array) -> Array:
    """Each bin of x_HI has the noise of its own simulations. This keeps a Gaussian's width."""
    padded = np.pad(log_chances[1:], 2, "reflect", reflect_type="odd")
    smooth = np.convolve(padded, np.array([1, 4, 6, 4, 1]) / 16, "valid")
    total = scipy.special.logsumexp(log_chances[1:]) - scipy.special.logsumexp(smooth)
    return np.append(log_chances[0], smooth + total)


def _log_likelihood(cross: CrossPower, heads: Heads, scale: Array, has_gas: Array) -> Array:
    used = np.flatnonzero(np.isfinite(cross.values[: len(scale)]))
    mean = (heads.cross * has_gas[:, None])[:, used].astype(float)
    spread = heads.cross_covariance[:, used][:, :, used] * has_gas[:, None, None]
    spread = spread + MODEL_ERROR**2 * mean[:, :, None] * mean[:, None]
    noise = cross.covariance[np.ix_(used, used)] / np.outer(scale[used], scale[used])
    return np.asarray(log_gaussian(cross.values[used] / scale[used] - mean, spread + noise))


def _perceptron(weights: Any, name: str, x: Any, xp: ModuleType) -> Any:
    for layer in range(sum(path.startswith(f"{name}.") for path in weights) // 2):
        x = x * (1 + xp.tanh(x / 2)) / 2 if layer or name == "x_hi" else x
        x = x @ weights[f"{name}.{layer}.kernel"] + weights[f"{name}.{layer}.bias"]
    return x


def _log_softmax(logits: Any, xp: ModuleType) -> Any:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - xp.log(xp.exp(logits).sum(axis=1, keepdims=True))
