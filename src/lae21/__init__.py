"""Predict the 21 cm signal of reionization from Lyman-alpha emitters.

Lengths are comoving Mpc unless named otherwise, boxes are periodic, and cell i spans
[i dx, (i + 1) dx). The names below load on first use, so that importing lae21 costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Cosmology": "cosmos.cosmology",
    "InputError": "errors",
    "Realisation": "cosmos.realisation",
    "brightness_temperature": "igm.brightness",
    "excursion_set": "igm.excursion",
    "line_profile": "lya.line_profile",
    "optical_depth": "lya.optical_depth",
    "power_spectrum": "maps.spectra",
    "radiative_transfer": "igm.transfer.static",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lae21' has no attribute {name!r}")
    return getattr(import_module(f"lae21.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
