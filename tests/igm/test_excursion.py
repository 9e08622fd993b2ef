import numpy as np
import pytest

from lae21 import InputError, Realisation, excursion_set
from lae21.igm import draws, sources
from lae21.igm.excursion import photons_per_atom, sphere_radii_mpc
from lae21.igm.spheres import any_surplus, best_ratios
from lae21.settings.excursion import Normalisation, Prior
from lae21.settings.simulation import Simulation


def plain_mean(field, box_mpc, radius):
    n = len(field)
    k = 2 * np.pi * np.fft.fftfreq(n, box_mpc / n)
    x = np.maximum(
        radius * np.sqrt(k[:, None, None] ** 2 + k[:, None] ** 2 + k[: n // 2 + 1] ** 2), 1e-3
    )
    window = 3 * (np.sin(x) - x * np.cos(x)) / x**3
    return np.fft.irfftn(np.fft.rfftn(field.astype(float)) * window, field.shape, (0, 1, 2))


def plain_excursion_set(photons, density, box_mpc, radii):
    return np.any([plain_mean(photons - density, box_mpc, radius) >= 0 for radius in radii], axis=0)


def budgeted(snapshot, mean):
    photons = sources.halo_sum(snapshot, lambda mass: mass)
    return photons * mean / photons.mean()


@pytest.mark.parametrize("cells", [27, 40, 128])
def test_equal_to_a_plain_version(cells):
    box = Realisation(2, Simulation(cells=cells)).snapshot(velocities=False)
    photons, radii = budgeted(box, 0.9), sphere_radii_mpc(160 / cells, 30)[:: 1 + cells // 32]
    x_hi = excursion_set(photons, box.density, box_mpc=160, r_max_mpc=30, radii_mpc=radii)
    assert 0.1 < x_hi.mean() < 0.8
    assert set(np.unique(x_hi)) == {np.float32(1e-4), 1}
    assert np.mean((x_hi < 0.5) != plain_excursion_set(photons, box.density, 160, radii)) < 1e-4


@pytest.mark.parametrize("cells", [14, 27, 128, 135, 150])
def test_each_transform_is_exact(cells):
    photons, density = np.random.default_rng(cells).uniform(1, 2, (2, *(cells,) * 3)).astype("f4")
    radii, most = np.array([4.0, 1.3, 0.7])[: 3 if cells < 135 else 1], 0
    ratios = best_ratios(1e20 * photons, density, cells, radii)
    for best, radius in zip(ratios, radii, strict=True):
        ratio = plain_mean(photons, cells, radius) / plain_mean(density, cells, radius)
        most = np.maximum(most, ratio)
        assert np.abs(best / 1e20 - most).max() < 1e-5
    assert np.all(
        (any_surplus(photons - density, cells, radii) == (most > 1)) | (abs(most - 1) < 1e-5)
    )


def test_one_source_ionizes_as_many_atoms_as_it_has_photons():
    distance2 = np.sum((np.indices((64,) * 3) - 20.0) ** 2, axis=0)
    photons = np.exp(-distance2 / 2)
    photons *= 30_000 / photons.sum()
    radii = np.arange(1, 30, 0.25)
    x_hi = excursion_set(photons, np.ones_like(photons), box_mpc=64, r_max_mpc=30, radii_mpc=radii)
    # The sphere must hold the whole source, whose own width trims the bubble by a cell or two.
    radius = np.cbrt(np.sum(x_hi < 0.5) * 3 / (4 * np.pi))
    assert np.cbrt(30_000 * 3 / (4 * np.pi)) - 2.5 < radius < np.cbrt(30_000 * 3 / (4 * np.pi))


def test_the_papers_grid_has_41_radii():
    assert len(sphere_radii_mpc(160 / 256, 30)) == 41


def test_one_pass_serves_every_escape_fraction_and_r_max(snapshot):
    photons, limits = budgeted(snapshot, 1.0), [6.0, 6.1, 20.0, 50.0]
    passes = photons_per_atom(photons, snapshot.density, box_mpc=160, r_max_mpc=limits)
    for r_max, best in zip(limits, passes, strict=True):
        for f in (0.8, 0.95):
            direct = excursion_set(f * photons, snapshot.density, box_mpc=160, r_max_mpc=r_max)
            assert np.mean((f * best >= 1) != (direct < 0.5)) < 1e-4


def test_shifting_the_box_shifts_the_bubbles(snapshot):
    grids = budgeted(snapshot, 0.9), snapshot.density
    x_hi, shifted = (
        excursion_set(*(np.roll(grid, shift, (0, 2)) for grid in grids), box_mpc=160, r_max_mpc=30)
        for shift in (0, 7)
    )
    assert np.mean(np.roll(x_hi, 7, (0, 2)) != shifted) < 1e-4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"r_max_mpc": 9}, "half the box"),
        ({"photons": np.full((8, 8, 8), np.nan)}, "NaN"),
        ({"density": -np.ones((8, 8, 8))}, "1 \\+ δ"),
        ({"density": np.ones((8, 8, 4))}, "cubes of one shape"),
        ({"radii_mpc": [7.0]}, "no radius"),
    ],
)
def test_bad_arguments(change, message):
    good = {
        "photons": np.ones((8, 8, 8)),
        "density": np.ones((8, 8, 8)),
        "box_mpc": 16,
        "r_max_mpc": 4,
    }
    with pytest.raises(InputError, match=message):
        excursion_set(**good | change)


def test_draws_land_in_their_bin_and_ranges(snapshot):
    brightness, (fiducial,) = draws.normalise([snapshot], Normalisation())
    assert fiducial.neutral_fraction.mean() == pytest.approx(0.2, abs=1e-3)
    prior = Prior("Sl3", (0.3, 0.5), (0.001, 0.5), (-1.0, -0.5), (5.0, 50.0), 12)
    for state in draws.draw_states(np.random.default_rng(0), snapshot, prior, brightness, 2.5):
        assert 0.3 < state.neutral_fraction.mean() < 0.5
        for name in ("f_esc", "alpha_esc", "r_max_mpc"):
            assert getattr(prior, name)[0] <= state.parameters[name] <= getattr(prior, name)[1]
    hopeless = Prior("Sl3", (0.3, 0.5), (0.4, 0.5), (-1.0, -0.5), (5.0, 6.0), 1)
    with pytest.raises(InputError, match=r"excursion\.f_esc"):
        next(draws.draw_states(np.random.default_rng(0), snapshot, hopeless, brightness, 2.5))
