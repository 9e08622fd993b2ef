import numpy as np
import pytest
from scipy.special import voigt_profile

from lae21 import InputError, optical_depth
from lae21.cosmos.cosmology import PLANCK18
from lae21.lya.optical_depth import gunn_peterson

FLOW = PLANCK18.flow_kms_mpc(6.6)
ONES = np.ones((32, 32, 32))
BOX = {"box_mpc": 160, "redshift": 6.6}
WINGS = {
    5: [1.511, 1.067, 0.816, 0.544],
    10: [0.705, 0.578, 0.486, 0.364],
    20: [0.302, 0.269, 0.242, 0.199],
}


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("edge", WINGS)
def test_the_damping_wing_table(edge, axis):
    # The bubble starts at 150 Mpc and wraps around the box.
    x_hi = np.moveaxis(ONES * np.roll(np.arange(32) * 5 >= edge, 30), 2, axis)
    position = np.roll([150.0, 3, 3], axis)
    tau = optical_depth(x_hi, ONES, [position], [0, 200, 400, 800], **BOX, axis=axis, path_mpc=80)
    assert tau[0] == pytest.approx(WINGS[edge], rel=3e-3)


def test_blue_photons_meet_the_gunn_peterson_depth():
    assert gunn_peterson(6.6) == pytest.approx(4.36e5, rel=3e-3)
    tau = optical_depth(1e-4 * ONES, ONES, [[1, 2, 3.3]], [-3000, -777, -300, 0], **BOX, axis=2)
    assert tau[0] == pytest.approx(1e-4 * gunn_peterson(6.6) * np.array([1, 1, 1, 0.5]), rel=1e-3)


def test_the_wing_beyond_half_the_box_completes_the_path():
    default, long = (
        optical_depth(0.3 * ONES, ONES, [[1, 2, 3]], [300], **BOX, axis=0, path_mpc=p)
        for p in (None, 16000)
    )
    assert default == pytest.approx(long, rel=1e-3)


def test_equal_to_a_brute_force_integral_in_a_smooth_flow():
    rng, n = np.random.default_rng(3), 128
    x_hi = np.broadcast_to(np.where(rng.random(n) < 0.8, 1e-4, rng.random(n)), (n,) * 3)
    density = np.broadcast_to(rng.lognormal(0, 0.4, n), (n,) * 3)

    def flow(place):
        return 150 * np.sin(2 * np.pi * place / 80)

    velocity = np.broadcast_to(flow((np.arange(n) + 0.5) * 1.25), (n,) * 3)
    offsets, start, own = np.array([900.0, -400, 30, 120, 250, -50]), 141.3, 40.0
    tau = optical_depth(
        x_hi,
        density,
        [[9, 9, start]],
        offsets,
        **BOX,
        axis=2,
        velocity_kms=velocity,
        source_velocity_kms=[own],
        path_mpc=60,
    )
    r = (np.arange(60_000) + 0.5) / 1000
    cell = ((start + r) // 1.25).astype(int) % n
    line = voigt_profile(
        offsets[:, None] + FLOW * r + flow(start + r) - own, 12.85 / 2**0.5, 6.06e-3
    )
    expected = gunn_peterson(6.6) * FLOW / 1000 * line @ (x_hi * density)[0, 0, cell]
    assert tau[0] == pytest.approx(expected, rel=0.01)


def test_only_relative_velocities_matter():
    rng = np.random.default_rng(0)
    x_hi, positions = rng.random(ONES.shape) ** 8, 160 * rng.random((20, 3))

    def tau(offset, gas, source):
        return optical_depth(
            x_hi,
            ONES,
            positions,
            [offset],
            **BOX,
            axis=1,
            path_mpc=70,
            velocity_kms=gas * ONES,
            source_velocity_kms=np.full(20, source),
        )

    assert tau(300, 80, 80) == pytest.approx(tau(300, 0, 0))
    # A source that moves toward the observer is blueshifted.
    assert tau(300, 0, 100) == pytest.approx(tau(200, 0, 0))


def test_no_sources_and_bad_arguments():
    assert optical_depth(ONES, ONES, np.zeros((0, 3)), [0, 1], **BOX, axis=0).shape == (0, 2)
    for change, message in [
        ({"axis": 3}, "axis"),
        ({"positions_mpc": [[1, 2]]}, "positions_mpc"),
        ({"neutral_fraction": 2 * ONES}, "neutral_fraction"),
        ({"source_velocity_kms": [1, 2]}, "one value per source"),
    ]:
        good = {
            "neutral_fraction": ONES,
            "density": ONES,
            "positions_mpc": [[1, 2, 3]],
            "offsets_kms": [0],
            "axis": 0,
        }
        with pytest.raises(InputError, match=message):
            optical_depth(**BOX | good | change)
