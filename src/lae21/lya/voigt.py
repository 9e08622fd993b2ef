"""The Lyman-α line in hydrogen at 1e4 K, as a function of the offset in km/s."""

from functools import cache

import numpy as np
from scipy.special import voigt_profile

from lae21.arrays import Array

WAVELENGTH_CM = 1.21567e-5
DECAY_PER_S = 6.265e8
DOPPLER_KMS = 12.85
DAMPING_KMS = DECAY_PER_S * WAVELENGTH_CM / (4 * np.pi) / 1e5
# ∫ σ dv, in cm² km/s.
STRENGTH_CM2_KMS = 3 * DECAY_PER_S * WAVELENGTH_CM**3 / (8 * np.pi) / 1e5

# Beyond this the Lorentzian wing, with its first correction, is exact to 2e-4.
CORE_KMS = 12 * DOPPLER_KMS
TABLE_STEP_KMS = DOPPLER_KMS / 200


def profile(offset_kms: Array) -> Array:
    """The Voigt profile per km/s, with unit area."""
    return np.asarray(voigt_profile(offset_kms, DOPPLER_KMS / np.sqrt(2), DAMPING_KMS))


@cache
def tail_table() -> Array:
    """The profile's area beyond each offset from 0 to `CORE_KMS`, in steps of `TABLE_STEP_KMS`."""
    middles = (np.arange(round(CORE_KMS / TABLE_STEP_KMS) + 1) + 0.5) * TABLE_STEP_KMS
    end = middles[-1] + TABLE_STEP_KMS / 2
    wing = DAMPING_KMS / (np.pi * end) * (1 + 0.5 * (DOPPLER_KMS / end) ** 2)
    return wing + np.append(np.cumsum(profile(middles)[::-1])[::-1], 0) * TABLE_STEP_KMS
