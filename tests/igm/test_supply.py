import numpy as np
import pytest
from scipy.optimize import brentq

import lae21
from lae21.igm.excursion import BUBBLE_X_HI
from lae21.igm.supply import Supply
from lae21.settings.simulation import Simulation


@pytest.mark.parametrize("x_hi", [0.02, 0.4, 0.89])
def test_partly_ionized_cells_reach_the_mean_and_spend_their_own_photons(x_hi):
    rng = np.random.default_rng(0)
    in_cell = rng.lognormal(0, 0.5, (12, 12, 12)).astype(np.float32)
    in_spheres = np.maximum(in_cell, rng.lognormal(0.3, 0.3, in_cell.shape)).astype(np.float32)
    neutral = Supply(in_spheres, in_cell).at_mean(x_hi)
    assert neutral.dtype == np.float32 and neutral.mean() == pytest.approx(x_hi, abs=1e-3)
    outside = neutral > np.float32(BUBBLE_X_HI)
    per_photon = (1 - neutral[outside]) / in_cell[outside]
    np.testing.assert_allclose(per_photon, per_photon[0], rtol=1e-3)
    assert np.all((in_spheres * per_photon[0] < 1.001)[outside])
    assert np.all((in_spheres * per_photon[0] > 0.999)[~outside])


def test_without_partial_cells_the_gas_is_the_plain_excursion_sets(snapshot):
    supply = Supply.of(snapshot, -0.3, 20.0, 2.5, partial=0)
    least = supply.least_for(0.3)
    photons = lae21.igm.sources.photons(snapshot, -0.3, 2.5) / least
    plain = lae21.excursion_set(photons, snapshot.grid, box_mpc=snapshot.box_mpc, r_max_mpc=20)
    assert np.mean(supply.neutral_fraction(least) != plain) < 1e-3
    assert plain.mean() == pytest.approx(0.3, abs=1e-3)


def test_large_scale_power_at_the_default_x_hi_converges_only_with_partial_cells():
    def powers(cells):
        box = lae21.Realisation(7, Simulation(80, cells, phase_cells=64)).snapshot(velocities=False)
        fields = (Supply.of(box, -0.4, 15.0, 2.5, on).at_mean(0.2) * box.grid for on in (1, 0))
        return [lae21.power_spectrum(x, box_mpc=80, edges=[0.07, 0.2]).power[0] for x in fields]

    partial, plain = np.divide(powers(32), powers(64))
    assert partial == pytest.approx(1, abs=0.08) and plain > 1.12


@pytest.mark.parametrize("x_hi", [0.3, 0.5])
def test_grids_with_as_much_neutral_gas_have_the_same_large_scale_power(x_hi):
    def neutral_gas(cells):
        box = lae21.Realisation(8, Simulation(80, cells, phase_cells=64)).snapshot(velocities=False)
        supply = Supply.of(box, -0.4, 15.0, 2.5)
        return lambda mean: supply.at_mean(mean) * box.grid

    coarse, fine = neutral_gas(32), neutral_gas(64)(x_hi)
    matched = coarse(brentq(lambda mean: coarse(mean).mean() - fine.mean(), 0.1, 0.9, xtol=1e-3))
    found, finer = (lae21.power_spectrum(x, box_mpc=80, edges=[0.07, 0.2]) for x in (matched, fine))
    assert found.power == pytest.approx(finer.power, rel=0.1)
