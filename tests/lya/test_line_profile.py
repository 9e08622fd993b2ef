import numpy as np
import pytest

from lae21 import line_profile
from lae21.lya import voigt


def test_a_static_sphere_has_the_analytic_profile():
    """Dijkstra et al. 2006: J ∝ x² / (1 + cosh(√(2π³/27) |x|³ / aτ₀)), whose integral is a tanh."""
    column = 3e20
    a_tau = voigt.DAMPING_KMS / voigt.DOPPLER_KMS * column * 5.9e-14
    x = line_profile(0, column, photons=1500).offsets_kms / voigt.DOPPLER_KMS
    expected = 0.5 + 0.5 * np.tanh(np.sqrt(2 * np.pi**3 / 27) * x**3 / a_tau / 2)
    # The 1% point of the Kolmogorov–Smirnov distance is 0.042.
    assert np.abs(expected - (np.arange(len(x)) + 0.5) / len(x)).max() < 0.042


def test_outflow_reddens_and_inflow_mirrors_it():
    out, inward = (line_profile(v, 1e19, photons=3000).quantiles_kms(4) for v in (150, -150))
    assert out.min() > 30
    assert -inward[::-1] == pytest.approx(out, rel=0.1)


def test_skipping_the_core_changes_little():
    skipped, exact = (
        line_profile(150, 3e17, photons=700, core_skip=s).quantiles_kms(2) for s in (None, 0)
    )
    assert skipped == pytest.approx(exact, rel=0.15)


def test_thin_gas_lets_the_thermal_line_through():
    offsets = line_profile(150, 1e10, photons=4000).offsets_kms
    assert offsets.mean() == pytest.approx(0, abs=0.6)
    assert offsets.std() == pytest.approx(voigt.DOPPLER_KMS / 2**0.5, rel=0.05)
