"""The arrays that come with 21cmSense, which takes seconds to import."""

import numpy as np
from astropy import units
from py21cmsense import Observatory, antpos

from lae21.forecast.instrument import Instrument

PROFILES = {"mwa": "MWA-PhaseII", "ska-low": "SKA-LOW1-central", "hera": "HERA-H1C-IDR3"}


def named_instrument(name: str) -> Instrument:
    """The instrument called by one of `settings.forecast.INSTRUMENTS`."""
    profile = Observatory.from_profile(PROFILES[name])
    positions = profile.antpos
    if name == "hera":
        # The profile holds the 71 dishes of one early season. This is the full core of 320.
        positions = antpos.hera(11, separation=14.6 * units.m, split_core=True)
    return Instrument(
        name=name,
        antennas_m=np.asarray(positions.to_value("m")),
        diameter_m=float(profile.beam.dish_size.to_value("m")),
        latitude_deg=float(profile.latitude.to_value("deg")),
        tracks=name != "hera",
    )
