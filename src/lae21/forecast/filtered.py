"""Forecasts with foregrounds at full strength, for the estimator of `lae21 cross-correlate`.

It filters a wide band, and weights each mode by 1 / V, where V is the mode's whole variance. Its
significance is against nulls, so (S/N)² = Σ P_X² / (P_template V) over the survey's 3-D modes.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from lae21.arrays import Array
from lae21.forecast.detection import ratio
from lae21.forecast.filtering import filtered_variance
from lae21.forecast.foregrounds import BORDER_MPC, Wedge
from lae21.forecast.observation import Observation
from lae21.settings.forecast import Forecast

# The wedge's edge is steep, so each ring of k⊥ is split, and k∥ is sampled in fine steps.
RING_PARTS, STEP_PER_MPC = 4, 0.02
# The modes of one such part count in groups of like coverage, and a field in zones of like exposure.
GROUPS, ZONES = 5, 5
# The filter's smearing is found in channels this deep, against signal and noise of this power.
CHANNEL_MPC, FLOOR_MK2_MPC3 = 5.0, 1e4
# Smooth spectra fall as this power of the half-waves across the band, as the filter finds in mock images.
SMOOTH_SLOPE = 10
# The k⊥ that an image's window mixes into a mode, in e-folds of their weight.
MIXED_STEPS = np.arange(-4.0, 17.0, 2.0)
# The foregrounds are found for images whose widths differ by this factor, and interpolated.
WIDTH_STEP = 1.12


@dataclass(frozen=True)
class FilteredModes:
    """The modes of a survey, as [ring, part of it, group, zone, k∥], with what each holds but signal."""

    edges_per_mpc: Array  # of the parts, in k⊥
    k_parallel_per_mpc: Array
    modes: Array  # [ring, part, group, zone], that each k∥ stands for; k and −k both count
    noise_mk2_mpc3_h: Array  # the power times the hours per field
    foreground_mk2_mpc3: Array
    hours_per_field: float

    @staticmethod
    def of(
        observation: Observation, edges_per_mpc: Array, k_max_per_mpc: float, depth_mpc: float
    ) -> "FilteredModes":
        """Sample rings of k⊥ up to a k∥, for a survey `depth_mpc` deep. Zero gives a map's plane.

        Unless the settings' wedge is `filter`, no channel is flagged, and the modes that are kept
        hold no foregrounds but the share f_rm at k∥ = 0.
        """
        settings = observation.settings
        k_parallel, planes = steps_up_to(k_max_per_mpc), STEP_PER_MPC * depth_mpc / np.pi
        if not k_max_per_mpc:
            k_parallel, planes = np.zeros(1), 1.0
        count = RING_PARTS if settings.wedge != "none" or settings.f_rm else 1
        parts = np.linspace(edges_per_mpc[:-1], edges_per_mpc[1:], count, False, axis=1)
        edges = np.append(parts, edges_per_mpc[-1])
        rings = _grouped(observation, tuple(edges))
        exposures, zones = _grouped_by_size(observation.field_exposures[None], ZONES)
        exposure = np.where(zones > 0, exposures, 1)[..., None]
        if settings.wedge == "filter":
            planes *= 1 - settings.flagged_share
            foreground = _filtered_foreground(observation, edges, k_parallel)[:, None] / exposure
        else:
            k_perp = rings.k_per_mpc[:, None, None]
            is_cut = k_parallel < observation.wedge_per_mpc(k_perp)
            residual = settings.f_rm * observation.foreground_mk2_mpc2(k_perp) * depth_mpc
            foreground = np.where(is_cut, np.inf, residual * (k_parallel < np.pi / depth_mpc))
        noise = observation.noise_mk2_mpc3(rings.baselines[..., None, None] * exposure)
        modes = observation.area_mpc2 * planes * rings.modes_per_mpc2[..., None] * zones
        return FilteredModes(
            edges,
            k_parallel,
            modes.reshape(*parts.shape, GROUPS, ZONES).astype(np.float32),
            _by_part(settings.hours_per_field * noise, parts.shape),
            _by_part(foreground[:, None], parts.shape),
            settings.hours_per_field,
        )

    def shares(self, edges_per_mpc: Array) -> Array:
        """Return the share [k∥, bin] of each step in k∥ that lies between each two edges."""
        below = (edges_per_mpc - self.k_parallel_per_mpc[:, None]) / STEP_PER_MPC + 0.5
        return np.diff(np.clip(below, 0, 1))

    def weights(self, target_mk2_mpc3: Array, hours: float | None = None) -> Array:
        """Return 1 / V of every mode, whose P_21 is [ring, k∥]."""
        noise = self.noise_mk2_mpc3_h / np.float32(hours or self.hours_per_field)
        target = np.fmax(target_mk2_mpc3, 0).astype(np.float32)[:, None, None, None]
        variance = noise + (target + self.foreground_mk2_mpc3)
        return np.reciprocal(variance, out=variance)

    def information(self, target_mk2_mpc3: Array, hours: float | None = None) -> Array:
        """Return Σ 1 / V over the modes of each ring and k∥.

        A template that accounts for the power `shared` has (S/N)² = Σ shared × this.
        """
        weights, rings = self.weights(target_mk2_mpc3, hours), len(self.modes)
        sums = self.modes.reshape(rings, 1, -1) @ weights.reshape(rings, -1, weights.shape[-1])
        return sums[:, 0].astype(float)


@dataclass(frozen=True)
class ContinuedSlab:
    """A slab's map as the estimator continues it over a band: with the profile in k∥ that it expects.

    Arrays are [..., ring, k∥], and hold the slab's window.
    """

    match: Array  # that profile times the cross-power
    variance: Array  # its square times the depth

    @staticmethod
    def of(
        k_per_mpc: Array, power_mk2_mpc2: Array, r: Array, depth_mpc: float, k_parallel: Array
    ) -> "ContinuedSlab":
        """Continue a template whose correlation with the slab's 21 cm map is r [..., ring]."""
        known = np.isfinite(k_per_mpc)
        expected = np.nan_to_num(np.abs(r) * power_mk2_mpc2)
        logs = np.log(np.maximum(expected, 1e-6 * expected.max() + 1e-30))
        profile = np.exp(_by_ring(_shells(tuple(k_per_mpc[known]), tuple(k_parallel)), logs, known))
        # A template that was filtered across the sky is not isotropic, so it is first made white.
        cross = deprojected(k_per_mpc, r * np.sqrt(power_mk2_mpc2), depth_mpc, k_parallel)
        weights = profile * slab_window(k_parallel, depth_mpc)
        return ContinuedSlab(weights * cross, weights * profile * depth_mpc)

    def snr2(self, information: Array) -> Array:
        """Return (S/N)² for the `information` [..., ring, k∥] of a cube's modes."""
        match, variance = (
            np.einsum("...k,...k->...", information, each) for each in (self.match, self.variance)
        )
        return np.asarray(ratio(match**2, variance, 0).sum(axis=-1))


def ring_contamination(
    observation: Observation, edges_per_mpc: Array, k_parallel: Array
) -> tuple[Array, Array]:
    """Return the noise [ring] and the foregrounds [ring, k∥] that the filter finds in a whole field."""
    rings = _grouped(observation, tuple(edges_per_mpc))
    shares = ratio(rings.modes_per_mpc2, rings.modes_per_mpc2.sum(axis=1, keepdims=True), 0)
    baselines = ratio(1, ratio(shares, rings.baselines, 0).sum(axis=1), 0)
    foregrounds = _filtered_foreground(observation, edges_per_mpc, k_parallel)
    return observation.field_noise_mk2_mpc3(baselines), foregrounds / observation.mean_exposure


def own_variance(target: Array, shared: Array, wedge: str) -> Array:
    """Return the part of V that is the signal's, for a template that accounts for `shared`.

    With perfect removal the error is the paper's, which is about the true cross-power and so holds
    that power's own variance.
    """
    return target + np.maximum(shared, 0) if wedge == "none" else target


def steps_up_to(k_max_per_mpc: float) -> Array:
    """Return the k∥ at which spectra are sampled."""
    return (np.arange(np.ceil(k_max_per_mpc / STEP_PER_MPC)) + 0.5) * STEP_PER_MPC


def deprojected(
    k_per_mpc: Array, power_mk2_mpc2: Array, depth_mpc: float, k_parallel: Array
) -> Array:
    """Return the isotropic 3-D power [..., ring, k∥] whose slabs have this 2-D power in rings at k.

    Between the rings k² P is linear in log k, and beyond the last one it is constant.
    """
    known = np.isfinite(k_per_mpc)
    matrix = _deprojection(tuple(k_per_mpc[known]), depth_mpc, tuple(k_parallel))
    return _by_ring(matrix, np.nan_to_num(power_mk2_mpc2), known)


def _by_ring(matrix: Array, values: Array, known: Array) -> Array:
    """A matrix [ring, k∥, ring] of the known rings, applied to values [..., ring] of all."""
    result = np.zeros((*values.shape, matrix.shape[1]))
    result[..., known, :] = np.tensordot(values[..., known], matrix, (-1, -1))
    return result


@lru_cache(maxsize=32)
def _shells(rings_per_mpc: tuple[float, ...], k_parallel: tuple[float, ...]) -> Array:
    """The weights [ring, k∥, ring] that interpolate a function of |k| between the rings, in log k."""
    logs, k = np.log(rings_per_mpc), np.hypot(np.array(rings_per_mpc)[:, None], k_parallel)
    return np.stack([np.interp(np.log(k), logs, unit) for unit in np.eye(len(logs))], axis=-1)


@lru_cache(maxsize=32)
def _deprojection(
    rings_per_mpc: tuple[float, ...], depth_mpc: float, k_parallel: tuple[float, ...]
) -> Array:
    k_per_mpc = np.array(rings_per_mpc)

    def from_rings(along: Array) -> Array:
        k = np.hypot(k_per_mpc[:, None], along)[..., None]
        return _shells(rings_per_mpc, tuple(along)) * (k_per_mpc / k) ** 2

    step = min(k_per_mpc[0], 2 * np.pi / depth_mpc) / 8
    along = np.arange(step / 2, 10 * max(k_per_mpc[0], 2 * np.pi / depth_mpc), step)
    projection = slab_window(along, depth_mpc) @ from_rings(along) * step / np.pi
    return from_rings(np.array(k_parallel)) @ np.linalg.inv(projection)


def slab_window(k_parallel: Array, depth_mpc: float) -> Array:
    """Return the factor that a mean over `depth_mpc` puts on the power at each k∥."""
    return np.sinc(k_parallel * depth_mpc / (2 * np.pi)) ** 2


@dataclass(frozen=True)
class _GroupedRings:
    k_per_mpc: Array  # [ring]
    mean_baselines: Array  # [ring]
    baselines: Array  # [ring, group]
    modes_per_mpc2: Array  # [ring, group], in one plane


def _anywhere(observation: Observation) -> Observation:
    """The observation without its time and area, so that many share what does not depend on those."""
    return observation.changed(hours_per_field=1.0, area_deg2=1.0, fields=1, detection_snr=1.0)


def _grouped(observation: Observation, edges_per_mpc: tuple[float, ...]) -> _GroupedRings:
    """Rings whose modes are grouped by their baselines, which no setting changes."""
    return _grouped_once(replace(observation, settings=Forecast()), edges_per_mpc)


@lru_cache(maxsize=64)
def _grouped_once(observation: Observation, edges_per_mpc: tuple[float, ...]) -> _GroupedRings:
    rings = observation.rings(np.array(edges_per_mpc))
    baselines, shares = _grouped_by_size(rings.baselines, GROUPS)
    means = rings.k_per_mpc.mean(axis=1), rings.baselines.mean(axis=1)
    return _GroupedRings(*means, baselines, 2 * rings.modes(1.0)[:, None] * shares)


def _grouped_by_size(values: Array, count: int) -> tuple[Array, Array]:
    """The mean [row, group] of like values and their share of each row, which leaves out zeros.

    A mean is exact both where noise dominates and where it does not matter. The groups divide the
    range of the values' roots evenly, which serves the modes in between.
    """
    roots = np.sqrt(values)
    least = np.min(roots, axis=1, where=values > 0, initial=np.inf, keepdims=True)
    places = ratio(np.maximum(roots - least, 0), roots.max(axis=1, keepdims=True) - least, 0)
    group = np.minimum((count * places).astype(int), count - 1)
    index = (group + count * np.arange(len(values))[:, None]).ravel()
    sums, members = (
        np.bincount(index, each.ravel(), count * len(values)).reshape(-1, count)
        for each in (values, values > 0)
    )
    return ratio(sums, members, 0), members / values.shape[1]


def _by_part(values: Array, parts: tuple[int, ...]) -> Array:
    return values.reshape(*parts, *values.shape[1:]).astype(np.float32)


def _filtered_foreground(observation: Observation, edges: Array, k_parallel: Array) -> Array:
    """The variance [k⊥, k∥] that foregrounds add at the beam's centre, once they are filtered."""
    field_mpc = np.sqrt(observation.area_mpc2 / observation.settings.fields)
    beam_mpc = 2 * np.radians(np.sqrt(observation.pointing_deg2 / np.pi)) * observation.distance_mpc
    steps = max(np.log(beam_mpc / (field_mpc + 2 * BORDER_MPC)) / np.log(WIDTH_STEP), 0)
    first, further = divmod(steps, 1)
    place = _anywhere(observation), tuple(edges), tuple(k_parallel), beam_mpc
    power = _foreground_in_image(*place, beam_mpc / WIDTH_STEP**first)
    if further:
        narrower = _foreground_in_image(*place, beam_mpc / WIDTH_STEP ** (first + 1))
        power = power ** (1 - further) * narrower**further
    return np.maximum(power - FLOOR_MK2_MPC3, 0)


@lru_cache(maxsize=256)
def _foreground_in_image(
    observation: Observation,
    edges: tuple[float, ...],
    along: tuple[float, ...],
    beam_mpc: float,
    image_mpc: float,
) -> Array:
    """That variance with the floor's, in an image of this width."""
    rings, wedge, k_parallel = _grouped(observation, edges), Wedge(observation), np.array(along)
    k_perp, baselines = rings.k_per_mpc[:, None], rings.mean_baselines[:, None]
    band_mhz = observation.settings.cube_band_mhz
    band_mpc, lowest_mhz = (
        band_mhz * observation.mpc_per_mhz,
        observation.frequency_mhz - band_mhz / 2,
    )
    # Baselines ripple fastest at the band's low end.
    slope = observation.distance_mpc / (observation.mpc_per_mhz * lowest_mhz)
    # The window of an image L wide mixes other k⊥ into a mode, with an e-fold fall every π / L.
    offsets = MIXED_STEPS * np.pi / image_mpc
    horizons = slope * np.hypot(k_perp + offsets[:, None, None], np.pi / beam_mpc)
    shares, step = np.exp(-np.abs(MIXED_STEPS)), np.pi / band_mpc
    mixed, sky = wedge.mixed_mk2_mpc2(k_perp, baselines), wedge.sky_mk2_mpc2(k_perp)
    flat = FLOOR_MK2_MPC3 + wedge.miscalibrated_mk2_mpc3(k_perp, baselines)

    def power(k: Array) -> Array:
        lower, upper = (wedge.share_beyond((k + side * step / 2) / horizons) for side in (-1, 1))
        spread = np.average(lower - upper, axis=0, weights=shares)
        smooth = sky * (k / step + 0.5) ** -SMOOTH_SLOPE
        return flat + band_mpc * (mixed * spread + smooth)

    smeared = filtered_variance(power, k_parallel, band_mpc, CHANNEL_MPC)
    return np.where(k_parallel < np.pi / CHANNEL_MPC, smeared, power(k_parallel))
