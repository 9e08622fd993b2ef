"""The 21 cm brightness temperature, for a spin temperature far above the CMB's."""

from lae21.arrays import Array
from lae21.cosmos.cosmology import PLANCK18, Cosmology


def brightness_temperature(
    neutral_fraction: Array, density: Array, *, redshift: float, cosmology: Cosmology = PLANCK18
) -> Array:
    """T_b in mK, in real space. `density` is 1 + δ."""
    baryons = cosmology.omega_b * cosmology.h**2 / 0.023
    expansion = (0.15 / (cosmology.omega_m * cosmology.h**2) * (1 + redshift) / 10) ** 0.5
    return 27 * baryons * expansion * neutral_fraction * density
