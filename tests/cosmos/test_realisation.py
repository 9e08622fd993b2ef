import dataclasses

import numpy as np
import pytest

from lae21 import Realisation, fourier, power_spectrum
from lae21.cosmos import completion, displacement
from lae21.cosmos.cosmology import PLANCK18
from lae21.cosmos.linear import COLLAPSE, SHETH_P, linear_theory
from lae21.cosmos.snapshot import Halos
from lae21.igm.sources import halo_sum
from lae21.settings.simulation import Simulation

THEORY = linear_theory(PLANCK18)


@pytest.fixture(scope="module", params=[32, 96])
def boxes(request):
    return [Realisation(seed, Simulation(cells=request.param)).snapshot() for seed in range(3)]


def sheth_tormen_bias(low, high, z=6.6, by_mass=False):
    masses = np.geomspace(low, high, 200)
    square = THEORY.height(masses, z) ** 2
    bias = 1 + (square - 1) / COLLAPSE + 2 * SHETH_P / COLLAPSE / (1 + square**SHETH_P)
    return np.average(bias, weights=THEORY.mass_function(masses, z) * masses**by_mass)


def bias_of(fields, boxes):
    pairs = [
        [
            power_spectrum(a / a.mean(), box.density, box_mpc=160, edges=[0.01, 0.15]).power[0]
            for a in (field, box.density)
        ]
        for field, box in zip(fields, boxes, strict=True)
    ]
    return np.divide(*np.sum(pairs, axis=0))


def test_halo_counts_follow_the_mass_function(boxes):
    edges = np.array([1e10, 3e10, 1e11, 3e11, 1e12])
    counts = sum(np.histogram(box.halos.mass_msun, edges)[0] for box in boxes)
    expected = -np.diff(THEORY.abundance(edges, 6.6)) * 160**3 * len(boxes)
    assert np.all(np.abs(counts - expected) < np.maximum(0.02 * expected, 3.5 * np.sqrt(expected)))
    assert counts.sum() / len(boxes) == pytest.approx(1.0e5, rel=0.03)


@pytest.mark.parametrize(("low", "high"), [(1e10, 3e10), (3e10, 1e11), (1e11, 1e14)])
def test_halo_bias_is_sheth_and_tormens(boxes, low, high):
    listed = [dataclasses.replace(box, small_halos=None) for box in boxes]
    fields = [halo_sum(box, lambda m: 1.0 * ((m >= low) & (m < high))) for box in listed]
    assert bias_of(fields, boxes) == pytest.approx(sheth_tormen_bias(low, high), rel=0.15)


@pytest.mark.parametrize(("band", "low"), [(0, 1e8), (1, 1e9)])
def test_gridded_halos_have_the_right_mass_and_bias(boxes, band, low):
    masses = np.geomspace(low, 10 * low, 200)
    expected = np.trapezoid(masses * THEORY.mass_function(masses, 6.6), np.log(masses)) * 160**3
    fields = [box.small_halos.mass_msun[band] for box in boxes]
    assert fields[0].sum(dtype=float) == pytest.approx(expected, rel=0.01)
    assert bias_of(fields, boxes) == pytest.approx(
        sheth_tormen_bias(low, 10 * low, by_mass=True), rel=0.15
    )


def test_large_scales_have_the_linear_power():
    edges = [0.03, 0.08, 0.15]
    simulation = Simulation(box_mpc=400, cells=64, list_mass_msun=1e12)
    boxes = (Realisation(seed, simulation).snapshot(velocities=False) for seed in range(8))
    measured = np.mean(
        [power_spectrum(b.density, box_mpc=400, edges=edges).power for b in boxes], 0
    )
    k = np.sqrt(sum(part**2 for part in fourier.wavenumbers((64,) * 3, 400)))
    expected = [THEORY.power(k[(k >= a) & (k < b)], 6.6).mean() for a, b in (edges[:2], edges[1:])]
    assert measured == pytest.approx(expected, rel=0.1)


def test_velocities_obey_continuity(boxes):
    box = boxes[0]
    k = fourier.wavenumbers(box.density.shape, 160)
    modes = sum(1j * part * fourier.forward(v) for part, v in zip(k, box.velocity_kms, strict=True))
    rate = PLANCK18.flow_kms_mpc(6.6) * PLANCK18.growth_rate(6.6)
    inflow = 1 - fourier.inverse(modes, box.density.shape) / rate
    assert bias_of([inflow], [box]) == pytest.approx(1, abs=0.05)
    at_halos = box.velocity_kms.reshape(3, -1)[:, box.halo_cells()].T
    assert np.corrcoef(at_halos.ravel(), box.halos.velocity_kms.ravel())[0, 1] > 0.9


def test_second_order_displacement_of_two_crossed_waves():
    x, y, _ = np.indices((16,) * 3) * 2 * np.pi / 16
    psi = displacement.second_order(
        fourier.forward((np.cos(x) + np.cos(y)).astype("f4")), 2 * np.pi
    )
    # Its source is cos x cos y, and it adds to the collapse where that is positive.
    assert psi[0] == pytest.approx(-np.sin(x) * np.cos(y) / 2, abs=1e-5)


def test_one_realisation_at_two_redshifts():
    realisation = Realisation(4, Simulation(cells=32))
    now, then = realisation.snapshot(), realisation.snapshot(9.0)
    assert np.corrcoef(now.density.ravel(), then.density.ravel())[0, 1] > 0.98
    assert np.all(then.halos.mass_msun < now.halos.mass_msun)
    moved = (now.halos.position_mpc - then.halos.position_mpc + 80) % 160 - 80
    assert np.abs(moved).max() < 3
    expected = THEORY.abundance(np.array(1e10), 9.0) * 160**3
    assert np.count_nonzero(then.halos.mass_msun > 1e10) == pytest.approx(expected, rel=0.05)
    assert np.array_equal(Realisation(4, Simulation(cells=32)).snapshot().density, now.density)
    assert now.density.mean(dtype=float) == pytest.approx(1, abs=1e-5)


def test_a_bare_import_is_completed_much_as_the_real_box(snapshot):
    halos = Halos(snapshot.halos.mass_msun, snapshot.halos.position_mpc)
    bare = dataclasses.replace(snapshot, velocity_kms=None, small_halos=None, halos=halos)
    whole = completion.with_velocities(completion.with_small_halos(bare, 1e8))
    for made, real in (
        (whole.velocity_kms, snapshot.velocity_kms),
        *zip(whole.small_halos.mass_msun, snapshot.small_halos.mass_msun, strict=True),
    ):
        assert np.corrcoef(made.ravel(), real.ravel())[0, 1] > 0.9
        assert np.abs(made).mean() == pytest.approx(np.abs(real).mean(), rel=0.1)
    earlier, real = (
        completion.rewound(whole, 10.0, 1e8),
        Realisation(1, Simulation(cells=32)).snapshot(10.0),
    )
    assert halo_sum(earlier, lambda m: m).mean() == pytest.approx(
        halo_sum(real, lambda m: m).mean(), rel=0.02
    )
    assert earlier.density.std() == pytest.approx(real.density.std(), rel=0.1)
