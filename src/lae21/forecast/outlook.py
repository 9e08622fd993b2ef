"""The forecasts of one dataset, for every method and instrument."""

from dataclasses import dataclass

from lae21.forecast.maps import MapForecast
from lae21.forecast.volumes import VolumeForecast


@dataclass(frozen=True)
class MapOutlook:
    name: str
    main: dict[str, MapForecast]  # by method
    others: dict[str, dict[str, MapForecast]]  # by instrument, and then by method


@dataclass(frozen=True)
class VolumeOutlook:
    name: str
    main: dict[str, VolumeForecast]
    others: dict[str, dict[str, VolumeForecast]]
    errors_kms: tuple[float, ...]
    by_error: list[dict[str, VolumeForecast]]  # with the main instrument
