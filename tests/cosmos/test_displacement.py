import numpy as np
import pytest

from lae21.cosmos.displacement import deposit
from lae21.cosmos.realisation import Realisation
from lae21.errors import InputError
from lae21.settings.simulation import Simulation


@pytest.mark.parametrize("axis", range(3))
def test_a_plane_wave_has_zeldovichs_density_with_no_pattern(axis):
    """Boxes of a fixed size would be off by 0.1 wherever a shift passes a whole cell."""
    n = 48

    def shift(start):
        return 0.3 + 2 * np.sin(2 * np.pi * start / n)

    shifts = np.zeros((3, n, n, n), np.float32)
    shifts[axis] = np.moveaxis(np.broadcast_to(shift(np.arange(n) + 0.5), (n,) * 3), -1, axis)
    starts = np.linspace(-n, 2 * n, 30_000)
    expected = np.diff(np.interp(np.arange(n + 1), starts + shift(starts), starts))
    (density,) = deposit(np.ones((1, n, n, n), np.float32), shifts)
    np.testing.assert_allclose(np.moveaxis(density, axis, -1)[3, 5], expected, atol=0.025)


def test_any_shifts_conserve_each_load_and_keep_it_positive():
    rng = np.random.default_rng(0)
    loads, shifts = rng.random((2, 9, 9, 9), np.float32), rng.normal(0, 12, (3, 9, 9, 9))
    moved = deposit(loads, shifts.astype(np.float32))
    np.testing.assert_allclose(moved.sum((1, 2, 3)), loads.sum((1, 2, 3)), rtol=1e-5)
    assert moved.min() >= 0


def test_grids_with_the_same_phases_hold_the_same_structure():
    coarse, fine = (
        Realisation(3, Simulation(cells=n, phase_cells=32)).snapshot(velocities=False).grid
        for n in (16, 32)
    )
    binned = fine.reshape(16, 2, 16, 2, 16, 2).mean((1, 3, 5))
    assert np.corrcoef(coarse.ravel(), binned.ravel())[0, 1] > 0.85
    with pytest.raises(InputError, match="phase_cells"):
        Simulation(cells=64, phase_cells=32)
