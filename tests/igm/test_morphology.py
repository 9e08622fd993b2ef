import numpy as np
import pytest

from lae21.igm.morphology import mean_chord_mpc


def test_the_mean_chord_of_a_sphere_is_four_thirds_of_its_radius():
    distance = np.linalg.norm(np.indices((48,) * 3) - 23.5, axis=0)
    x_hi = np.roll(1.0 * (distance > 15), 20, axis=0)
    assert mean_chord_mpc(x_hi, 96) == pytest.approx(4 / 3 * 30, rel=0.02)
