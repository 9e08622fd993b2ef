"""The (S/N)² of each method against the hours, from the forecasts' own budget of modes."""

from functools import lru_cache

import numpy as np

from lae21.arrays import Array
from lae21.forecast.detection import ratio
from lae21.forecast.filtered import ContinuedSlab, FilteredModes, deprojected, own_variance
from lae21.forecast.maps import slab_reach_per_mpc
from lae21.forecast.observation import Observation
from lae21.forecast.squared import filtered_pair_counts, squared_snr2
from lae21.planning.radio_maps import kept_measures, radio_map_snr2
from lae21.planning.signals import POSTERIOR, RADIO_MAP, SQUARED, Gas, Spectra
from lae21.settings.joint import SHIPPED_INSTRUMENT

Hours = tuple[float, ...]


class View:
    """One observation of one slice. It remembers what does not depend on the LAEs."""

    def __init__(
        self,
        observation: Observation,
        edges_per_mpc: tuple[float, ...],
        k_per_mpc: tuple[float, ...],
        k_max_per_mpc: float | None,
        depth_mpc: float,
    ):
        """`k_max_per_mpc` is the highest k∥ of a spectroscopic survey, and None for a narrow band."""
        self.observation, self.depth_mpc = observation, depth_mpc
        self._edges, self._k = np.array(edges_per_mpc), np.array(k_per_mpc)
        self._is_removed = observation.settings.wedge == "none"
        self._is_map = k_max_per_mpc is None
        if k_max_per_mpc is None:
            k_max_per_mpc = 0.0 if self._is_removed else slab_reach_per_mpc(depth_mpc)
        self._modes = FilteredModes.of(observation, self._edges, k_max_per_mpc, depth_mpc)
        self._bins = k_per_mpc, depth_mpc, tuple(self._modes.k_parallel_per_mpc.tolist())
        self._information = lru_cache(maxsize=64)(self._information_of)
        self._pairs = lru_cache(maxsize=64)(self._pairs_of)
        self._kept = lru_cache(maxsize=64)(self._kept_of)

    def methods(self, spectra: Spectra) -> list[str]:
        """Return the methods that can be forecast. Once foregrounds are gone, a square is of no use."""
        settings, name = self.observation.settings, self.observation.coverage.name
        is_given = {
            SQUARED: spectra.square and not self._is_removed,
            # The shipped network knows the filtered cubes of one array.
            RADIO_MAP: spectra.radio_map is not None
            and (settings.wedge == "filter" and name.startswith(SHIPPED_INSTRUMENT)),
        }
        return [*spectra.cross, *(method for method, given in is_given.items() if given)]

    def snr2(self, spectra: Spectra, method: str, hours: Hours, variance: float = 1.0) -> Array:
        """Return (S/N)² as [hours, 1 + sample], with `variance` times the signal's own in each mode."""
        depth_mpc, gas = self.depth_mpc, spectra.gas
        if method == SQUARED:
            assert spectra.square
            edges = self._edges[: spectra.square.weights.shape[-1] + 1]
            pairs = self._pairs(gas, hours, len(edges) - 1)[:, None]
            return squared_snr2(pairs, spectra.square, edges, self.observation.area_mpc2, depth_mpc)
        if method == RADIO_MAP:
            assert spectra.radio_map is not None
            r, area_mpc2 = spectra.cross[POSTERIOR] / np.sqrt(gas.power), self.observation.area_mpc2
            kept = self._kept(gas, hours)
            fitted = radio_map_snr2(kept, spectra.radio_map, r, self._edges, area_mpc2)
            # The map holds what is left of the slab's own modes, which its fit follows only roughly.
            return np.maximum(fitted, self.snr2(spectra, POSTERIOR, hours))
        cross = spectra.cross[method]
        if self._is_map and not self._is_removed:
            slab = _continued(spectra, method, *self._bins)
            return slab.snr2(self._information(gas, hours, variance)[:, None])
        shared, power = cross**2 - spectra.chance[method], gas.power
        if self._is_map:
            shared, power = depth_mpc * shared[..., None], depth_mpc * power[:, None]
        if self._is_removed:
            information = self._stacked(variance * own_variance(power, shared[0], "none"), hours)
        else:
            information = self._information(gas, hours, variance)
        return information.reshape(len(hours), -1) @ shared.reshape(len(shared), -1).T

    def _information_of(self, gas: Gas, hours: Hours, variance: float) -> Array:
        power, k_parallel = gas.power, self._modes.k_parallel_per_mpc
        if self._is_map:
            power = np.abs(deprojected(self._k, power, self.depth_mpc, k_parallel))
        return self._stacked(variance * power, hours)

    def _stacked(self, power: Array, hours: Hours) -> Array:
        return np.array([self._modes.information(power, each) for each in hours])

    def _kept_of(self, gas: Gas, hours: Hours) -> Array:
        power, k_parallel = gas.cube_power, self._modes.k_parallel_per_mpc
        assert power is not None
        planes = (k_parallel[1] - k_parallel[0]) * self.depth_mpc / np.pi
        modes = self.observation.area_mpc2 * np.diff(self._edges**2)[:, None] / (4 * np.pi) * planes
        q = ratio(power * self._stacked(power, hours), modes, 0)
        return kept_measures(q, power, self._edges, k_parallel, self.depth_mpc)

    def _pairs_of(self, gas: Gas, hours: Hours, rings: int) -> Array:
        assert gas.cube_power is not None
        place = self._k[:rings], self.observation.area_mpc2, self.depth_mpc
        return np.array(
            [filtered_pair_counts(self._modes, gas.cube_power, h, *place) for h in hours]
        )


@lru_cache(maxsize=512)
def _continued(
    spectra: Spectra,
    method: str,
    k_per_mpc: tuple[float, ...],
    depth_mpc: float,
    k_parallel: tuple[float, ...],
) -> ContinuedSlab:
    power = spectra.gas.power
    r = spectra.cross[method] / np.sqrt(power)
    return ContinuedSlab.of(np.array(k_per_mpc), power, r, depth_mpc, np.array(k_parallel))
