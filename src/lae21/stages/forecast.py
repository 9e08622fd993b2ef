"""Forecast the cross-correlation of one dataset's templates with each instrument's maps."""

from pathlib import Path
from typing import Any

import numpy as np

from lae21.arrays import Array
from lae21.cosmos.cosmology import LIGHT_KMS
from lae21.forecast.instrument import Coverages
from lae21.forecast.maps import MapForecast, MapSignal, forecast_map
from lae21.forecast.observation import Observation
from lae21.forecast.outlook import MapOutlook, VolumeOutlook
from lae21.forecast.volumes import VolumeForecast, VolumeSignal, forecast_volume
from lae21.formats import products
from lae21.learn.results import Results
from lae21.maps.cylinders import TAPER_EFFICIENCY, Cylinders
from lae21.settings.forecast import Forecast


def forecast(*, scores: Path, instruments: Path, settings: Forecast, out: Path) -> None:
    results, coverages = products.load(scores, Results), products.load(instruments, Coverages)
    observations = {
        name: Observation(coverage, settings, results.domain.redshift, results.domain.cosmology)
        for name, coverage in coverages.instruments.items()
    }
    forecast_with = _volumes if results.domain.layers else _maps
    others: dict[str, Any] = {
        name: forecast_with(results, seen) for name, seen in observations.items()
    }
    main = others.pop(coverages.main)
    if results.redshift_errors is None:
        products.save(out, MapOutlook(results.name, main, others), settings)
        return
    errors_kms = tuple(
        LIGHT_KMS * e / (1 + results.domain.redshift) for e in results.redshift_errors
    )
    by_error = [_volumes(results, observations[coverages.main], i) for i in range(len(errors_kms))]
    products.save(out, VolumeOutlook(results.name, main, others, errors_kms, by_error), settings)


def _maps(results: Results, observation: Observation) -> dict[str, MapForecast]:
    return {
        method: forecast_map(
            MapSignal(
                results.edges_per_mpc,
                results.k_per_mpc,
                results.truth.power.value,
                result.score.power.value,
                result.score.cross_power.value,
                np.nan_to_num(result.score.r_k.error),
                results.domain.box_mpc,
                results.domain.depth_mpc,
            ),
            observation,
        )
        for method, result in results.methods.items()
    }


def _volumes(
    results: Results, observation: Observation, error: int = 0
) -> dict[str, VolumeForecast]:
    assert results.cylinders
    domain = results.domain
    bins = Cylinders(domain.shape, domain.sides_mpc)
    modes = bins.grid(bins.modes) * results.sizes["test"].originals

    def signal(spectra: Array, modes: Array) -> VolumeSignal:
        target, template, cross = spectra
        edges = bins.perp_edges, bins.parallel_edges
        return VolumeSignal(*edges, target, template, cross, modes, domain.box_mpc)

    return {
        method: forecast_volume(
            signal(found.plain, modes),
            observation,
            domain.depth_mpc,
            tapered=signal(found.tapered, TAPER_EFFICIENCY * modes),
        )
        for method, found in results.cylinders[error].items()
    }
