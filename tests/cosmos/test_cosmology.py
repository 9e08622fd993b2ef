import numpy as np
import pytest
from astropy.cosmology import Planck18
from colossus.cosmology import cosmology as colossus
from colossus.lss import mass_function

from lae21 import brightness_temperature
from lae21.cosmos.cosmology import PLANCK18
from lae21.cosmos.linear import linear_theory


@pytest.mark.parametrize("z", [0.5, 6.6, 15])
def test_the_background_is_astropys(z):
    assert PLANCK18.hubble_kms_mpc(z) == pytest.approx(Planck18.H(z).value, rel=5e-4)
    assert PLANCK18.distance_mpc(z) == pytest.approx(Planck18.comoving_distance(z).value, rel=5e-4)
    assert PLANCK18.age_myr(z) == pytest.approx(1e3 * Planck18.age(z).value, rel=3e-3)


def test_reference_values():
    assert PLANCK18.hydrogen_cm3(6.6) == pytest.approx(8.34e-5, rel=2e-3)
    assert brightness_temperature(1.0, 1.0, redshift=6.6) == pytest.approx(23.6, rel=3e-3)


def test_linear_theory_is_that_of_colossus():
    peer = colossus.setCosmology("planck18", persistence="", relspecies=False)
    theory, h = linear_theory(PLANCK18), PLANCK18.h
    k, masses = np.geomspace(0.01, 10, 9), np.geomspace(1e8, 1e12, 5)
    assert theory.power(k, 6.6) == pytest.approx(
        peer.matterPowerSpectrum(k / h, 6.6) / h**3, rel=0.01
    )
    expected = mass_function.massFunction(masses * h, 6.6, model="sheth99", q_out="dndlnM") * h**3
    assert theory.mass_function(masses, 6.6) == pytest.approx(expected, rel=0.03)
    assert theory.mass_at(theory.abundance(masses, 8.0), 8.0) == pytest.approx(masses, rel=1e-6)
