import numpy as np
import pytest
from astropy import units
from astropy.cosmology import Planck18
from astropy.cosmology.units import littleh
from astropy.utils import iers
from py21cmsense import GaussianBeam, Observation, Observatory, PowerSpectrum, config

from lae21.errors import InputError
from lae21.forecast.instrument import Instrument, uv_coverage
from lae21.forecast.layouts import PROFILES, named_instrument


def test_mwa_noise_matches_a_run_of_21cmsense(observing):
    """21cmSense 3.0.0: MWA-PhaseII, 125 tracks of 2 h, 247 K, at each ring's mean time."""
    mwa = observing("mwa")
    rings = mwa.rings(np.array([0.02, 0.04, 0.06, 0.08, 0.12, 0.16, 0.34, 0.5]))
    noise = mwa.noise_mk2_mpc3(rings.baselines.mean(1))
    np.testing.assert_allclose(noise[:5], [8.3e6, 1.9e7, 1.1e7, 2.8e7, 2.1e8], rtol=0.05)
    assert noise[-1] == np.inf
    assert mwa.t_sys_k == pytest.approx(247, abs=0.5)


@pytest.mark.parametrize("name", PROFILES)
def test_noise_and_wedge_match_21cmsense_itself(observing, name, monkeypatch):
    monkeypatch.setattr(config, "PROGRESS", False)
    array = named_instrument(name)
    antennas = array.antennas_m[:: 1 if name == "mwa" else 3]
    ours = observing(name, hours_per_field=50)
    few = Instrument(name, antennas, array.diameter_m, array.latitude_deg)
    ours = type(ours)(uv_coverage(few, 0.5), ours.settings, ours.redshift)
    site = Observatory(
        antpos=antennas * units.m,
        beam=GaussianBeam(dish_size=array.diameter_m * units.m),
        latitude=array.latitude_deg * units.deg,
        Trcv=100 * units.K,
    )
    track = 0.5 * units.hour
    theirs = Observation(
        observatory=site,
        frequency=ours.frequency_mhz * units.MHz,
        track=track,
        time_per_day=track,
        n_days=100,
        cosmo=Planck18,
    )
    with iers.conf.set_temp("auto_download", False):
        seconds = theirs.total_integration_time.to_value("s")
    sense = PowerSpectrum(observation=theirs)
    t_rms = theirs.Tsys / np.sqrt(2 * theirs.bandwidth * units.s).to("")
    delta2 = sense.thermal_noise(1 * littleh / units.Mpc, t_rms).to_value("mK2")
    one_second = delta2 * 2 * np.pi**2 / Planck18.h**3

    u = np.hypot(theirs.ugrid[:, None], theirs.vgrid).value
    k = 2 * np.pi * u / ours.distance_mpc
    edges = np.array([0.03, 0.06, 0.1])
    # Its row v = 0 holds only one baseline of each mirrored pair.
    rings = [
        (k >= low) & (k < high) & (theirs.vgrid > 1e-6) for low, high in [edges[:2], edges[1:]]
    ]
    expected = [one_second / seconds[ring].mean() for ring in rings]
    noise = ours.noise_mk2_mpc3(ours.rings(edges).baselines.mean(1))
    np.testing.assert_allclose(noise, expected, rtol=0.15)

    for wedge, model in [("horizon", "moderate"), ("beam", "optimistic")]:
        limit = PowerSpectrum(observation=theirs, foreground_model=model).horizon_limit(u[0])
        edge = ours.changed(wedge=wedge).wedge_per_mpc(k[0])
        np.testing.assert_allclose(edge, limit.value * Planck18.h, rtol=0.01)


def test_an_east_west_baseline_traces_its_ellipse():
    pair = Instrument("pair", np.array([[0, 0, 0], [1000.0, 0, 0]]), 2.0, -60.0)
    coverage = uv_coverage(pair, 8, declination_deg=-40)
    u, v = coverage.cells.T / 500
    np.testing.assert_allclose(np.hypot(u, v / np.sin(np.radians(40))), 1, atol=0.003)
    assert np.abs(u).min() == pytest.approx(np.cos(np.radians(60)), abs=0.01)
    assert coverage.plane.sum() == pytest.approx(2)


def test_a_field_below_the_horizon_is_refused():
    with pytest.raises(InputError, match="declination_deg"):
        uv_coverage(named_instrument("mwa"), 2, declination_deg=70)


def test_foregrounds_have_the_size_of_santos_et_al(observing):
    k = np.array(0.1)
    assert k**2 * observing("mwa").foreground_mk2_mpc2(k) / (2 * np.pi) == pytest.approx(2e7, 0.2)


def test_a_pointing_sees_no_more_than_its_beam(observing):
    assert observing("mwa", area_deg2=400).area_deg2 == 400
    assert observing("ska-low", area_deg2=400).area_deg2 == pytest.approx(4 * 6.9, rel=0.01)
