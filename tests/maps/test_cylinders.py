import numpy as np
import pytest

from lae21.maps.cylinders import Cylinders


@pytest.mark.parametrize("shape", [(8, 8, 6), (9, 12, 5)])
def test_bins_equal_a_histogram_of_the_full_transform(shape):
    sides = (80.0, 100.0, 20.0)
    cube = np.random.default_rng(1).standard_normal(shape)
    bins = Cylinders(shape, sides)
    axes = (2 * np.pi * np.fft.fftfreq(n, side / n) for n, side in zip(shape, sides, strict=True))
    kx, ky, kz = np.meshgrid(*axes, indexing="ij")
    power = np.abs(np.fft.fftn(cube)) ** 2 * np.prod(sides) / cube.size**2
    where = np.hypot(kx, ky).ravel(), np.abs(kz).ravel(), [bins.perp_edges, bins.parallel_edges]
    modes, total = np.histogram2d(*where)[0], np.histogram2d(*where, weights=power.ravel())[0]
    np.testing.assert_array_equal(bins.grid(bins.modes), modes)
    np.testing.assert_allclose(bins.grid(bins.power(cube)), total / modes)
    assert np.all(bins.grid(bins.k_parallel)[:, 0] == 0)
