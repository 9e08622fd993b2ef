"""How well an observation would measure the cross-power of a 21 cm map and a template."""

from dataclasses import dataclass, replace

import numpy as np

from lae21.arrays import Array, positive
from lae21.errors import InputError
from lae21.forecast import detection
from lae21.forecast.detection import HOURS, mode_weights, ratio, shared_power
from lae21.forecast.observation import Observation, Rings
from lae21.forecast.recovery import Recovered, paper_error, recover_auto
from lae21.maps.spectra import correlation
from lae21.settings.forecast import Forecast

F_RM = np.geomspace(1e-10, 1e-3, 29)
# The f_rm whose errors are kept bin by bin.
F_RM_SHOWN = np.array([1e-8, 1e-7, 1e-6, 1e-5])
AREA_FACTORS = np.array([0.25, 1, 4, 16, 64])


@dataclass(frozen=True)
class MapSignal:
    """Mean spectra, in rings, of slabs that are `box_mpc` wide and `depth_mpc` deep."""

    edges_per_mpc: Array
    k_per_mpc: Array
    target_mk2_mpc2: Array
    template_mk2_mpc2: Array
    cross_mk2_mpc2: Array
    r_error: Array
    box_mpc: float
    depth_mpc: float

    def __post_init__(self) -> None:
        positive("box_mpc", self.box_mpc)
        positive("depth_mpc", self.depth_mpc)
        spectra = (self.target_mk2_mpc2, self.template_mk2_mpc2, self.cross_mk2_mpc2)
        shapes = {np.shape(values) for values in (self.k_per_mpc, self.r_error, *spectra)}
        if shapes != {(len(self.edges_per_mpc) - 1,)}:
            raise InputError("a signal needs one value of each spectrum between each two edges")

    @property
    def r(self) -> Array:
        return correlation(self.cross_mk2_mpc2, self.target_mk2_mpc2, self.template_mk2_mpc2)

    @property
    def shared_mk2_mpc2(self) -> Array:
        return shared_power(self.target_mk2_mpc2, self.template_mk2_mpc2, self.cross_mk2_mpc2)

    def in_band(self, band_mpc: float) -> "MapSignal":
        """The signal of a 21 cm map of another depth, taking its layers as uncorrelated."""
        thinning = self.depth_mpc / band_mpc
        return replace(
            self,
            target_mk2_mpc2=self.target_mk2_mpc2 * thinning,
            cross_mk2_mpc2=self.cross_mk2_mpc2 * min(thinning, 1),
            r_error=self.r_error * min(thinning, 1 / thinning) ** 0.5,
            depth_mpc=band_mpc,
        )


@dataclass(frozen=True)
class Scans:
    """The total S/N as one or two settings vary and the rest stay."""

    hours: Array
    snr_by_hours: Array
    areas_deg2: Array
    f_rm: Array
    snr_by_area_and_f_rm: Array  # [area, f_rm]
    f_rm_needed_by_area: Array
    f_rm_shown: Array
    sigma_by_f_rm_mk2_mpc2: Array  # [f_rm_shown, bin]


@dataclass(frozen=True)
class MapForecast:
    """Arrays run over the signal's bins. A bin without baselines has infinite noise and error."""

    instrument: str
    settings: Forecast
    redshift: float
    t_sys_k: float
    bandwidth_mhz: float
    area_deg2: float  # what the pointings see of the survey
    k_min_per_mpc: float
    signal: MapSignal
    modes: Array  # independent ones, with or without a baseline
    noise_mk2_mpc2: Array  # at the ring's mean integration time
    foreground_mk2_mpc2: Array  # before removal
    sigma_cross_mk2_mpc2: Array
    snr_per_bin: Array
    snr_cumulative: Array
    snr: float
    hours_to_detect: float  # per field; infinite if sample variance or foregrounds forbid
    f_rm_needed: float  # NaN if there is no detection even without foregrounds
    recovered: Recovered
    paper_error_mk2_mpc2: Array
    scans: Scans


def forecast_map(signal: MapSignal, observation: Observation) -> MapForecast:
    """The errors and S/N of the cross-power, from the modes at or above 2π / `box_mpc`."""
    settings = observation.settings
    signal = signal.in_band(observation.band_mpc(signal.depth_mpc))
    edges = np.maximum(signal.edges_per_mpc, 2 * np.pi / signal.box_mpc)
    rings = observation.rings(edges)
    budget = _Budget(signal, observation, rings)
    snr2 = budget.snr2()
    sigma = budget.sigma()
    return MapForecast(
        instrument=observation.coverage.name,
        settings=settings,
        redshift=observation.redshift,
        t_sys_k=observation.t_sys_k,
        bandwidth_mhz=signal.depth_mpc / observation.mpc_per_mhz,
        area_deg2=observation.area_deg2,
        k_min_per_mpc=float(edges[0]),
        signal=signal,
        modes=budget.modes,
        noise_mk2_mpc2=observation.noise_mk2_mpc3(rings.baselines.mean(1)) / signal.depth_mpc,
        foreground_mk2_mpc2=budget.foreground.mean(1),
        sigma_cross_mk2_mpc2=sigma,
        snr_per_bin=np.sqrt(snr2),
        snr_cumulative=np.sqrt(np.cumsum(snr2)),
        snr=budget.snr(),
        hours_to_detect=detection.hours_to_reach(settings.detection_snr, budget.snr),
        f_rm_needed=budget.f_rm_needed(1.0),
        recovered=budget.recovered(),
        paper_error_mk2_mpc2=paper_error(
            signal.target_mk2_mpc2,
            signal.cross_mk2_mpc2,
            sigma,
            budget.modes,
            signal.r,
            signal.r_error,
        ),
        scans=_scans(budget, observation),
    )


class _Budget:
    """The variance of every mode of the rings. Hours and f_rm default to the settings'."""

    def __init__(self, signal: MapSignal, observation: Observation, rings: Rings):
        self.signal, self.settings = signal, observation.settings
        self.shared = signal.shared_mk2_mpc2
        self.modes = rings.modes(observation.area_mpc2)
        self.noise = observation.noise_mk2_mpc3(rings.baselines) / signal.depth_mpc
        self.foreground = observation.foreground_mk2_mpc2(rings.k_per_mpc)

    def weights(self, hours: float | None = None, f_rm: float | None = None) -> Array:
        noise = self.noise * (self.settings.hours_per_field / hours if hours else 1)
        residual = self.foreground * (self.settings.f_rm if f_rm is None else f_rm)
        target = self.signal.target_mk2_mpc2
        return mode_weights(target[:, None], self.shared[:, None], noise + residual)

    def snr2(self, hours: float | None = None, f_rm: float | None = None) -> Array:
        return 2 * self.modes * self.shared * self.weights(hours, f_rm).mean(1)

    def snr(self, hours: float | None = None, f_rm: float | None = None) -> float:
        return float(np.sqrt(self.snr2(hours, f_rm).sum()))

    def sigma(self, f_rm: float | None = None) -> Array:
        information = 2 * self.modes * self.weights(f_rm=f_rm).mean(1)
        return np.sqrt(ratio(self.signal.template_mk2_mpc2, information, np.inf))

    def f_rm_needed(self, area_factor: float) -> float:
        goal = self.settings.detection_snr / area_factor**0.5
        return detection.f_rm_to_reach(goal, lambda f_rm: self.snr(f_rm=f_rm))

    def recovered(self) -> Recovered:
        """The mean of the estimator, which is P_21, with the errors of a typical measurement."""
        signal, weights = self.signal, self.weights()
        modes = self.modes * ratio(weights.mean(1) ** 2, (weights**2).mean(1))
        cross = signal.cross_mk2_mpc2
        scatter2 = np.maximum(self.sigma() ** 2 - ratio(cross**2, modes), 0)
        typical = recover_auto(
            cross,
            signal.template_mk2_mpc2,
            np.sqrt(scatter2),
            modes,
            signal.r,
            np.nan_to_num(signal.r_error),
            self.settings.detection_snr,
        )
        unbiased = np.where(np.isnan(typical.power), np.nan, signal.target_mk2_mpc2)
        return replace(typical, power=unbiased)


def _scans(budget: _Budget, observation: Observation) -> Scans:
    whole_sky_deg2 = 4 * 180**2 / np.pi
    areas = np.minimum(observation.settings.area_deg2 * AREA_FACTORS, whole_sky_deg2)
    seen = [observation.changed(area_deg2=area).area_deg2 for area in areas]
    factors = np.array(seen) / observation.area_deg2
    return Scans(
        hours=HOURS,
        snr_by_hours=np.array([budget.snr(hours) for hours in HOURS]),
        areas_deg2=areas,
        f_rm=F_RM,
        snr_by_area_and_f_rm=np.outer(np.sqrt(factors), [budget.snr(f_rm=f) for f in F_RM]),
        f_rm_needed_by_area=np.array([budget.f_rm_needed(factor) for factor in factors]),
        f_rm_shown=F_RM_SHOWN,
        sigma_by_f_rm_mk2_mpc2=np.array([budget.sigma(f_rm) for f_rm in F_RM_SHOWN]),
    )
