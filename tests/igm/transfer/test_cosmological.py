from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from lae21.cosmos.cosmology import MYR_S, PLANCK18
from lae21.cosmos.realisation import Realisation
from lae21.cosmos.snapshot import Halos, Snapshot
from lae21.errors import InputError
from lae21.igm.transfer.cosmological import Run, clumping
from lae21.igm.transfer.history import thomson_depth
from lae21.igm.transfer.timeline import Epoch, Timeline, schedule
from lae21.report.history import history_figure
from lae21.settings.simulation import Simulation
from lae21.settings.transfer import Transfer

# They share finished runs.
pytestmark = pytest.mark.xdist_group("transfer")


@cache
def box(cells=32, seed=0):
    return cache(partial(Realisation(seed, Simulation(cells=cells)).snapshot, velocities=False))


@cache
def finished(snapshot_at, **settings):
    transfer = Transfer(**settings)
    run = Run(Timeline(snapshot_at, transfer), transfer)
    progress = run.start()
    return run.finish(progress), progress.field.neutral


def uniform_box(redshift, mass_msun=1e11):
    centres = 2.0 * (np.indices((4, 4, 4)).reshape(3, -1).T + 0.5)
    halos = Halos(np.full(64, mass_msun), centres)
    return Snapshot(8.0, redshift, PLANCK18, np.ones((4, 4, 4), np.float32), halos=halos)


@pytest.mark.parametrize(("cells", "seed"), [(16, 1), (32, 0), (32, 2), (48, 3)])
def test_the_default_history_fills_every_bin_and_agrees_with_planck(cells, seed):
    history, _ = finished(box(cells, seed))
    redshift = history.redshift[history.is_output]
    assert len(redshift) == 20 and 6.3 < redshift.min() < redshift.max() < 7.4
    assert np.histogram(history.x_hi_volume[history.is_output], [0, 0.1, 0.3, 0.5])[0].min() >= 3
    assert history.thomson_depth == pytest.approx(0.054, abs=0.014)


def test_photons_emitted_are_ionizations_recombinations_losses_or_in_flight():
    history, x_hi = finished(box())
    ionized = np.average(1 - x_hi, weights=box()(history.redshift[-1]).density)
    spent = ionized + history.recombined[-1] + history.lost[-1] + history.in_flight[-1]
    assert spent == pytest.approx(history.emitted[-1], rel=1e-3)
    assert min(history.recombined[-1], history.lost[-1]) > 0.05


def test_a_uniform_universe_follows_the_equation_of_the_filling_factor():
    history, _ = finished(uniform_box, photons_per_atom_gyr=2.0, step_myr=2.0)
    redshift = np.linspace(18, history.redshift[-1], 2000)
    ages_myr = np.array([PLANCK18.age_myr(z) for z in redshift])
    filled = 0.0
    for z, myr in zip(redshift[1:], np.diff(ages_myr), strict=True):
        filled += myr * (2e-3 - filled * 3 * 2.59e-13 * PLANCK18.hydrogen_cm3(z) * MYR_S)
    assert history.ionized[-1] == pytest.approx(filled, rel=0.01)
    assert history.emitted[-1] == pytest.approx(2e-3 * np.ptp(ages_myr), rel=1e-3)


def test_feedback_dims_only_small_halos():
    def emitted(mass_msun):
        snapshot_at = partial(uniform_box, mass_msun=mass_msun)
        return finished(snapshot_at, photons_per_atom_gyr=20.0, step_myr=3.0)[0].emitted

    ratio = np.diff(emitted(5e8)) / np.diff(emitted(2e9))
    assert ratio[0] > 0.8 and ratio[-1] == pytest.approx(0.2, abs=0.01)


def test_bubbles_keep_a_residual_that_rises_with_density():
    history, x_hi = finished(box(), photons_per_atom_gyr=16.0)
    density = box()(history.redshift[-1]).density
    assert 1e-6 < x_hi.min() <= x_hi.max() < 1e-3
    assert x_hi[density > 1.2].mean() > 1.3 * x_hi[density < 0.8].mean()


@pytest.mark.parametrize("finer", [{"step_myr": 2.5}, {"fan_side": 6}, {"snapshots": 12}])
def test_the_defaults_have_converged(finer):
    default, x_hi = finished(box(), photons_per_atom_gyr=10.0)
    better, better_x_hi = finished(box(), photons_per_atom_gyr=10.0, **finer)
    np.testing.assert_allclose(
        default.x_hi_volume[default.is_output], better.x_hi_volume[better.is_output], atol=0.01
    )
    assert np.median(x_hi) == pytest.approx(np.median(better_x_hi), rel=0.15)


def test_interpolated_sources_match_a_snapshot_between_the_nodes():
    guess, truth = Timeline(box(), Transfer()).at(7.0), Epoch.of(box()(7.0), Transfer())
    np.testing.assert_allclose(guess.density, truth.density, rtol=0.03)
    assert guess.steady.sum() == pytest.approx(truth.steady.sum(), rel=0.05)
    assert guess.fragile.sum() == pytest.approx(truth.fragile.sum(), rel=0.05)


@pytest.mark.parametrize("scatter", [0.1, 0.5])
def test_the_box_has_the_same_clumping_however_much_is_resolved(scatter):
    density = np.random.default_rng(0).lognormal(-(scatter**2) / 2, scatter, 100_000)
    assert np.mean(clumping(density, Transfer()) * density**2) == pytest.approx(3, rel=0.01)


def test_steps_fill_the_run_and_respect_their_limit():
    steps = schedule(Transfer(step_myr=4.0), PLANCK18)
    durations = [step.duration_myr for step in steps]
    late = [step.duration_myr for step in steps if step.middle_redshift < 7.4]
    assert max(late) <= 4.1 < durations[0] < 30
    elapsed = PLANCK18.age_myr(steps[-1].end_redshift) - PLANCK18.age_myr(18)
    assert sum(durations) == pytest.approx(elapsed, rel=1e-4)


def test_thomson_depth_of_sudden_reionization():
    # Planck 2018 pairs τ = 0.0561 with z = 7.82 in this cosmology.
    depth = thomson_depth(np.array([7.821, 7.819]), np.array([0.0, 1.0]), PLANCK18)
    assert depth == pytest.approx(0.0561, rel=0.01)


def test_the_figure_shows_every_output():
    history, _ = finished(box())
    (line,) = history_figure([history], {}).axes[1].lines
    np.testing.assert_array_equal(line.get_ydata(), history.x_hi_volume[history.is_output])


def test_a_box_without_halos_is_refused():
    nothing = Halos(np.zeros(0), np.zeros((0, 3)))
    with pytest.raises(InputError, match="no halos"):
        Timeline(lambda z: replace(uniform_box(z), halos=nothing), Transfer())


@pytest.mark.parametrize("change", [{"output_redshifts": (7.4, 6.3)}, {"start_redshift": 7.0}])
def test_redshifts_out_of_order_are_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Transfer(**change)
