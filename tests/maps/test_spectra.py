import numpy as np
import pytest

from lae21 import InputError, power_spectrum


@pytest.mark.parametrize("shape", [(16, 16), (15, 15), (12, 17), (8, 8, 8), (9, 6, 7)])
def test_parseval(shape):
    rng = np.random.default_rng(len(shape))
    a, b = rng.normal(3, 2, (2, *shape))
    sides = rng.uniform(50, 200, len(shape))
    found = power_spectrum(a, a + b, box_mpc=sides, edges=[0, 0.1, 0.3, np.inf])
    covariance = np.mean((a - a.mean()) * (a + b - (a + b).mean()))
    assert np.nansum(found.modes * found.power) / sides.prod() == pytest.approx(covariance)
    assert found.modes.sum() == a.size - 1


@pytest.mark.parametrize("shape", [(12, 17), (9, 6, 7), (1, 8), (6, 6, 6)])
def test_bins_equal_a_plain_sum_over_the_full_transform(shape):
    rng = np.random.default_rng(0)
    (a, b), sides = rng.normal(size=(2, *shape)), rng.uniform(50, 90, len(shape))
    axes = (np.fft.fftfreq(n, side / n) for n, side in zip(shape, sides, strict=True))
    k = 2 * np.pi * np.linalg.norm(np.meshgrid(*axes, indexing="ij"), axis=0)
    product = (np.fft.fftn(a) * np.fft.fftn(b).conj()).real * sides.prod() / a.size**2
    edges = [0.01, 0.2, 0.6]
    counts, k_sum, total = (np.histogram(k, edges, weights=w)[0] for w in (None, k, product))
    for _ in range(2):
        found = power_spectrum(a, b, box_mpc=sides, edges=edges)
        assert list(found.modes) == list(counts)
        np.testing.assert_allclose([found.k, found.power], [k_sum / counts, total / counts])
        found.k[:] = found.modes[:] = 0


def test_a_plane_wave_and_empty_bins():
    wave = 3 * np.cos(2 * np.pi * 4 * np.arange(32) / 32) * np.ones((32, 1))
    step = 2 * np.pi / 160
    found = power_spectrum(wave, box_mpc=160, edges=step * np.array([0.1, 0.9, 3.9, 4.1]))
    assert np.isnan(found.power[0]) and found.modes[0] == 0
    assert found.power[1] == pytest.approx(0, abs=1e-20)
    assert (found.k[2], found.modes[2]) == pytest.approx((4 * step, 4))
    assert found.power[2] == pytest.approx(160**2 * 3**2 / 2 / 4)


def test_luminosities_do_not_overflow():
    field = np.random.default_rng(0).random((8, 8), np.float32)
    small, huge = (power_spectrum(field * f, box_mpc=1, edges=[0, 99]).power for f in (1, 1e30))
    assert huge == pytest.approx(1e60 * small, rel=1e-5)


@pytest.mark.parametrize(
    "change", [{"edges": [2, 1]}, {"b": np.ones((4, 5))}, {"a": np.ones(4)}, {"box_mpc": 0}]
)
def test_bad_arguments(change):
    with pytest.raises(InputError):
        power_spectrum(**{"a": np.ones((4, 4)), "box_mpc": 1, "edges": [0, 1]} | change)
