import numba
import numpy as np
import pytest
from scipy.optimize import brentq

from lae21.igm.transfer.kernels import transposed
from lae21.igm.transfer.solver import Conditions, Field, advance


def random_conditions(seed, cells):
    rng = np.random.default_rng(seed)
    atoms = rng.lognormal(size=(cells,) * 3).astype(np.float32)
    emitted = (20 * rng.random(atoms.shape) * (rng.random(atoms.shape) < 0.02)).astype(np.float32)
    opacity, loss, patchiness = 10 ** rng.uniform(-1, 3), rng.uniform(0, 0.2), rng.random()
    return Conditions(atoms, emitted, 10 ** rng.uniform(-3, 2) * atoms, opacity, loss, patchiness)


def advanced(conditions, steps, fan_side=4):
    field = Field.dark(len(conditions.atoms), fan_side)
    for _ in range(steps):
        advance(field, conditions)
    return field


@pytest.mark.parametrize("seed", range(8))
def test_photons_are_conserved_in_any_gas(seed):
    conditions = random_conditions(seed, cells=5 + 5 * seed)
    field = advanced(conditions, steps=8)
    ionized = np.sum(conditions.atoms * (1 - field.neutral), dtype=float)
    spent = ionized + field.recombined + field.lost + field.in_flight
    assert spent == pytest.approx(field.emitted, rel=1e-3)
    assert 0 <= field.neutral.min() <= field.neutral.max() <= 1
    assert field.beams.min() >= 0


def test_thin_gas_sees_the_inverse_square_law_in_every_direction():
    ones = np.ones((48,) * 3, np.float32)
    emitted = 0 * ones
    emitted[24, 24, 24] = 1
    light = advanced(Conditions(ones, emitted, 0 * ones, opacity=0), 1, fan_side=10).light
    total = light[:2].sum(axis=(0, 1)) + transposed(light[2].sum(axis=0))
    radius = np.linalg.norm(np.indices(ones.shape) - 24, axis=0)
    scaled = (4 * np.pi * radius**2 * total)[(radius > 10) & (radius < 20)]
    assert scaled.mean() == pytest.approx(1, abs=0.01)
    assert scaled.std() < 0.04


@pytest.mark.parametrize("patchiness", [0, 1])
def test_a_uniform_box_settles_where_ionization_balances_recombination(patchiness):
    emitted, recombining, opacity, loss = 0.05, 0.01, 50, 0.25
    ones = np.ones((16,) * 3, np.float32)
    conditions = Conditions(ones, emitted * ones, recombining * ones, opacity, loss, patchiness)

    def net(x):
        absorbed = emitted * opacity * x / (opacity * x + loss)
        return absorbed - recombining * (1 - x) * (1 - (1 - patchiness) * x)

    # The path through a photon's own cell is spared the loss, which leaves a little more light.
    assert advanced(conditions, 60).neutral.mean() == pytest.approx(brentq(net, 0, 0.5), rel=0.2)


def test_the_thread_count_changes_nothing():
    threads = numba.get_num_threads()
    conditions = random_conditions(0, cells=40)
    many = advanced(conditions, 2, fan_side=12)
    numba.set_num_threads(1)
    try:
        one = advanced(conditions, 2, fan_side=12)
    finally:
        numba.set_num_threads(threads)
    np.testing.assert_equal(vars(one), vars(many))
