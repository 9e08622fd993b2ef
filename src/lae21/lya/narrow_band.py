"""The Lyα luminosity that a narrow-band magnitude implies."""

import math
from dataclasses import dataclass

import numpy as np

from lae21.arrays import Array, positive
from lae21.cosmos.cosmology import LIGHT_KMS, MPC_CM, PLANCK18, Cosmology
from lae21.errors import InputError

_LYA_ANGSTROM = 1215.67
_AB_ZERO_POINT = 48.6


@dataclass(frozen=True)
class NarrowBand:
    centre_angstrom: float  # weighted by throughput
    width_angstrom: float  # the integral of the throughput over its peak

    def __post_init__(self) -> None:
        positive("the filter's width", self.width_angstrom)
        if not _LYA_ANGSTROM < self.centre_angstrom < math.inf:
            raise InputError(f"the filter's centre must be in Å, not {self.centre_angstrom}")

    @property
    def redshift(self) -> float:
        """Where Lyα falls on the centre."""
        return self.centre_angstrom / _LYA_ANGSTROM - 1


# From the 2018 throughput curve of Subaru's Hyper Suprime-Cam.
HSC_NB921 = NarrowBand(9214.2, 133.8)


def line_luminosity(
    magnitude: Array,
    continuum_magnitude: Array | float = math.inf,
    *,
    band: NarrowBand = HSC_NB921,
    cosmology: Cosmology = PLANCK18,
) -> Array:
    """erg/s from AB magnitudes, for a narrow line at the centre of the band.

    The continuum is flat in f_ν and measured redward of the line. Blueward of it the
    intergalactic gas absorbs all, so the continuum fills only half of the band.
    """
    excess = _flux_density(magnitude) - _flux_density(continuum_magnitude) / 2
    width_hz = LIGHT_KMS * 1e13 * band.width_angstrom / band.centre_angstrom**2
    distance_cm = (1 + band.redshift) * cosmology.distance_mpc(band.redshift) * MPC_CM
    return 4 * math.pi * distance_cm**2 * width_hz * excess


def _flux_density(magnitude: Array | float) -> Array:
    """erg/s/cm²/Hz."""
    return 10 ** (-0.4 * (np.asarray(magnitude, np.float64) + _AB_ZERO_POINT))
