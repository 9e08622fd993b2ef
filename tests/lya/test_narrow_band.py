import numpy as np
import pytest
from astropy import units as u
from astropy.cosmology import Planck18

from lae21.lya.narrow_band import NarrowBand, line_luminosity


@pytest.mark.parametrize("continuum_mag", [np.inf, 25.5])
def test_against_synthetic_photometry(continuum_mag):
    """Observe a spectrum through a Gaussian filter, counting photons."""
    wavelength = np.linspace(8900, 9500, 60_000) * u.AA
    offset = wavelength.value - 9200
    throughput = np.exp(-0.5 * (offset / 50) ** 2)
    band = NarrowBand(9200, 50 * np.sqrt(2 * np.pi))
    flux = 1e43 * u.erg / u.s / (4 * np.pi * Planck18.luminosity_distance(band.redshift) ** 2)
    line = flux * np.exp(-0.5 * offset**2) / (np.sqrt(2 * np.pi) * u.AA)
    continuum = (continuum_mag * u.ABmag).to(u.Jy) * (offset > 0)
    spectrum = line.to(u.Jy, u.spectral_density(wavelength)) + continuum
    magnitude = np.average(spectrum, weights=throughput / wavelength.value).to_value(u.ABmag)
    assert line_luminosity(magnitude, continuum_mag, band=band) == pytest.approx(1e43, rel=5e-3)
