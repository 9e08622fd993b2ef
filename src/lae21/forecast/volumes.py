"""How well an observation would measure the cross-power of two cubes, outside the wedge."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from lae21.arrays import Array, positive
from lae21.errors import InputError
from lae21.forecast.detection import HOURS, hours_to_reach, mode_weights, ratio, shared_power
from lae21.forecast.observation import Observation, Rings
from lae21.maps.cylinders import TAPER_EFFICIENCY, TAPER_OVERLAP
from lae21.maps.spectra import correlation
from lae21.settings.forecast import WEDGES, Forecast


@dataclass(frozen=True)
class VolumeSignal:
    """Mean spectra, as [k⊥, k∥], of cubes that are `box_mpc` wide and as deep as the survey."""

    perp_edges_per_mpc: Array
    parallel_edges_per_mpc: Array
    target_mk2_mpc3: Array
    template_mk2_mpc3: Array
    cross_mk2_mpc3: Array
    # The modes behind each mean: those of `Cylinders` times the number of independent cubes.
    # They tell how much of P_X² is chance. Exact spectra have infinitely many.
    measured_modes: Array
    box_mpc: float

    def __post_init__(self) -> None:
        positive("box_mpc", self.box_mpc)
        spectra = (self.target_mk2_mpc3, self.template_mk2_mpc3, self.cross_mk2_mpc3)
        shape = (len(self.perp_edges_per_mpc) - 1, len(self.parallel_edges_per_mpc) - 1)
        if {np.shape(values) for values in (self.measured_modes, *spectra)} != {shape}:
            raise InputError(f"each spectrum of this signal must have the shape {shape}")

    @property
    def r(self) -> Array:
        return correlation(self.cross_mk2_mpc3, self.target_mk2_mpc3, self.template_mk2_mpc3)


@dataclass(frozen=True)
class Cut:
    """The forecast for one choice of wedge."""

    edge_per_mpc: Array  # the lowest k∥ that is kept, at each edge in k⊥
    sigma_cross_mk2_mpc3: Array  # [k⊥, k∥]; infinite where no mode is left
    snr2_per_bin: Array  # [k⊥, k∥]; scatters about zero where the spectra show no correlation
    snr: float
    snr_by_hours: Array
    hours_to_detect: float


@dataclass(frozen=True)
class VolumeForecast:
    instrument: str
    settings: Forecast
    redshift: float
    t_sys_k: float
    depth_mpc: float
    bandwidth_mhz: float
    area_deg2: float
    k_min_per_mpc: float  # in k⊥
    signal: VolumeSignal
    r: Array  # [k⊥, k∥]; above k∥ = 0, that of the tapered cubes
    noise_mk2_mpc3: Array  # [k⊥], at each ring's mean integration time
    hours: Array
    cuts: dict[str, Cut]  # one for each of WEDGES

    @property
    def chosen(self) -> Cut:
        """The cut that the settings ask for."""
        return self.cuts[self.settings.wedge]

    @property
    def snr(self) -> float:
        return self.chosen.snr


def forecast_volume(
    signal: VolumeSignal,
    observation: Observation,
    depth_mpc: float,
    tapered: VolumeSignal | None = None,
) -> VolumeForecast:
    """The errors and S/N for a survey `depth_mpc` deep, or as deep as the band if that is less.

    Cubes that are not periodic along the line of sight need the spectra of their `tapered` form
    too, which the cuts of the wedge then use.
    """
    depth_mpc = min(positive("depth_mpc", depth_mpc), observation.band_mpc(depth_mpc))
    edges = np.maximum(signal.perp_edges_per_mpc, 2 * np.pi / signal.box_mpc)
    rings = observation.rings(edges)
    budgets = {w: _Budget(signal, observation.changed(wedge=w), rings, depth_mpc) for w in WEDGES}
    if tapered:
        for wedge in set(WEDGES) - {"none"}:
            budgets[wedge] = replace(budgets[wedge], signal=tapered, is_tapered=True)
    return VolumeForecast(
        instrument=observation.coverage.name,
        settings=observation.settings,
        redshift=observation.redshift,
        t_sys_k=observation.t_sys_k,
        depth_mpc=depth_mpc,
        bandwidth_mhz=depth_mpc / observation.mpc_per_mhz,
        area_deg2=observation.area_deg2,
        k_min_per_mpc=float(edges[0]),
        signal=signal,
        r=np.hstack([signal.r[:, :1], (tapered or signal).r[:, 1:]]),
        noise_mk2_mpc3=observation.noise_mk2_mpc3(rings.baselines.mean(1)),
        hours=HOURS,
        cuts={wedge: budget.cut() for wedge, budget in budgets.items()},
    )


@dataclass(frozen=True)
class _Budget:
    signal: VolumeSignal
    observation: Observation
    rings: Rings
    depth_mpc: float
    is_tapered: bool = False

    @cached_property
    def shared(self) -> Array:
        signal = self.signal
        return shared_power(signal.target_mk2_mpc3, signal.template_mk2_mpc3, signal.cross_mk2_mpc3)

    @cached_property
    def first_planes(self) -> Array:
        """The number m of the first plane, k∥ = 2πm / depth, at or above each edge."""
        return np.ceil(self.signal.parallel_edges_per_mpc / (2 * np.pi / self.depth_mpc))

    @cached_property
    def groups(self) -> tuple[Array, Array, Array, Array]:
        """For each set of like modes that is kept: its bin, its size, its noise and its residual.

        A set is one point of a ring and the planes of one k∥ bin. The plane k∥ = 0 is apart,
        because it alone holds the residuals of foregrounds with smooth spectra.
        """
        observation, rings = self.observation, self.rings
        step = 2 * np.pi / self.depth_mpc
        first = self.first_planes
        lowest = np.ceil(observation.wedge_per_mpc(rings.k_per_mpc) / step)[..., None]
        pairs = np.maximum(first[1:] - np.maximum(np.maximum(first[:-1], 1), lowest), 0)
        planes = np.concatenate([2 * pairs, (lowest == 0) & (first[0] == 0)], axis=-1)
        ring, point, column = np.nonzero(planes * (rings.baselines > 0)[..., None])

        columns = pairs.shape[-1]
        bins = ring * columns + column % columns
        per_plane = rings.modes(observation.area_mpc2)[ring] / planes.shape[1]
        noise = observation.noise_mk2_mpc3(rings.baselines)[ring, point]
        foreground = observation.foreground_mk2_mpc2(rings.k_per_mpc)[ring, point] * self.depth_mpc
        residual = np.where(column == columns, observation.settings.f_rm * foreground, 0)
        return bins, planes[ring, point, column] * per_plane, noise, residual

    def information(self, hours: float) -> Array:
        """P_template / σ_X² in each bin."""
        bins, modes, noise, residual = self.groups
        contamination = noise * (self.observation.settings.hours_per_field / hours) + residual
        target = self.signal.target_mk2_mpc3
        weights = mode_weights(target.take(bins), self.shared.take(bins), contamination)
        whole = 2 * np.bincount(bins, modes * weights, target.size).reshape(target.shape)
        return whole * self.efficiency(whole) if self.is_tapered else whole

    def efficiency(self, information: Array) -> Array:
        """The share of each ring's (S/N)² that the taper leaves: all, if it lies in one plane."""
        planes = np.diff(np.maximum(self.first_planes, 1)).astype(int)
        snr = np.repeat(np.sqrt(self.shared * information / np.maximum(planes, 1)), planes, axis=1)
        mixed = scipy.ndimage.convolve1d(snr, TAPER_OVERLAP, axis=1, mode="constant")
        return ratio((snr**2).sum(axis=1), (snr * mixed).sum(axis=1), TAPER_EFFICIENCY)[:, None]

    def snr2(self, hours: float) -> Array:
        # Summed over hundreds of bins, the chance part of P_X² would pass for a detection.
        chance = ratio(self.shared + self.signal.target_mk2_mpc3, self.signal.measured_modes)
        unbiased = np.where(self.shared > 0, self.shared - np.nan_to_num(chance), 0)
        return unbiased * self.information(hours)

    def snr(self, hours: float) -> float:
        return float(np.sqrt(max(self.snr2(hours).sum(), 0)))

    def cut(self) -> Cut:
        settings = self.observation.settings
        information = self.information(settings.hours_per_field)
        return Cut(
            edge_per_mpc=self.observation.wedge_per_mpc(self.signal.perp_edges_per_mpc),
            sigma_cross_mk2_mpc3=np.sqrt(ratio(self.signal.template_mk2_mpc3, information, np.inf)),
            snr2_per_bin=self.snr2(settings.hours_per_field),
            snr=self.snr(settings.hours_per_field),
            snr_by_hours=np.array([self.snr(hours) for hours in HOURS]),
            hours_to_detect=hours_to_reach(settings.detection_snr, self.snr),
        )
