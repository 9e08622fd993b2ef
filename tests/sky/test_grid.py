import numpy as np
import pytest
from astropy.cosmology import Planck18

from lae21.sky.grid import SkyGrid, Slab, from_image, to_image


@pytest.mark.parametrize("centre", [(150, 2), (0, -60), (359.9, 89.7), (20, 90), (200, -90)])
def test_the_projection_is_the_one_that_its_header_states(centre):
    grid = SkyGrid(*centre, 0.1, (21, 14))
    ra, dec = grid.to_sky(grid.points())
    column, row = grid.wcs.world_to_pixel_values(to_image(ra), to_image(dec))
    np.testing.assert_allclose([row, column], np.indices((14, 21)), atol=1e-7)
    np.testing.assert_allclose(grid.to_pixels(ra, dec), grid.points(), atol=1e-7)
    np.testing.assert_array_equal(from_image(to_image(ra)), ra)


def test_nearer_laes_lie_higher_and_at_higher_frequencies(deep):
    slab = Slab(deep.domain, 6.6)
    far, near = 1420.405751768 / slab.edges_mhz[[0, -1]] - 1
    depth_mpc = (Planck18.comoving_distance(far) - Planck18.comoving_distance(near)).value
    assert depth_mpc == pytest.approx(40, rel=2e-3)
    lya = (1 + np.array([far, near])) * (1 + 200 / 299_792.458) - 1
    np.testing.assert_allclose(slab.height_mpc(lya), [0, 40], atol=0.2)
