"""lae21's side of the physics."""

import os
from functools import partial

import numpy as np
import side
from side import BOX_MPC, CELLS, DRAWS, EDGES, R_MAX_MPC, REDSHIFT, SIGHTLINES

import lae21
from lae21.cosmos.cosmology import PLANCK18
from lae21.igm import excursion
from lae21.igm.sources import halo_sum
from lae21.settings.simulation import Simulation


def sources(folder):
    """Sources that favour the peaks of 21cmFAST's density, and ionize as much of it as its own."""
    os.environ["NUMBA_CACHE_DIR"] = str(folder / "spare")  # The timed first call must compile.
    density = np.load(folder / "density.npy")
    photons = density**2
    (ratio,) = excursion.photons_per_atom(photons, density, box_mpc=BOX_MPC, r_max_mpc=[R_MAX_MPC])
    neutral = 1 - np.load(folder / "ionized.npy").mean()
    np.save(folder / "photons.npy", photons / np.float32(np.quantile(ratio, neutral)))
    return {}


def peers_box(folder):
    return np.load(folder / "photons.npy"), np.load(folder / "density.npy")


def ionization(folder):
    box = peers_box(folder)
    x_hi, times = side.timed(
        lambda: lae21.excursion_set(*box, box_mpc=BOX_MPC, r_max_mpc=R_MAX_MPC)
    )
    ours, theirs = x_hi < 0.01, np.load(folder / "ionized.npy")
    note = f"{ours.mean():.0%} and {theirs.mean():.0%} ionized; {np.mean(ours == theirs):.0%} of cells agree"
    return times | {"values": excursion.sphere_radii_mpc(BOX_MPC / CELLS, R_MAX_MPC), "note": note}


def draws(folder):
    photons, density = peers_box(folder)
    r_max_mpc = [*np.linspace(5, 50, DRAWS)]
    f_esc = np.random.default_rng(0).uniform(0.7, 1.2, DRAWS).astype(np.float32)

    def each():
        ratios = excursion.photons_per_atom(photons, density, box_mpc=BOX_MPC, r_max_mpc=r_max_mpc)
        for f, ratio in zip(f_esc, ratios, strict=True):
            x_hi = excursion.neutral_fraction(ratio >= 1 / f)
        return x_hi

    last, times = side.timed(each, 1)
    alone = lae21.excursion_set(f_esc[-1] * photons, density, box_mpc=BOX_MPC, r_max_mpc=50)
    if (flipped := np.mean(last != alone)) > 1e-3:
        raise SystemExit("a draw differs from a call of its own")
    return times | {"note": f"a call of its own flips {flipped:.0e} of the last draw's cells"}


def seed(folder):
    def whole():
        box = lae21.Realisation(1, Simulation(cells=CELLS)).snapshot()
        photons = halo_sum(box, lambda mass: mass)
        photons *= 0.9 / photons.mean()
        lae21.excursion_set(photons, box.density, box_mpc=BOX_MPC, r_max_mpc=R_MAX_MPC)
        return [box.density.std(), np.sum(box.halos.mass_msun > 1e10)]

    values, times = side.timed(whole, 1)
    return times | {"values": values}


def optical_depth(folder):
    """Sources in bubbles at the first cell of their lines, which is where the peer puts them."""
    rng, cell_mpc = np.random.default_rng(0), BOX_MPC / CELLS
    neutral, density, toward_kms = cubes = rng.random((3, CELLS, CELLS, CELLS), np.float32)
    density += 0.5
    toward_kms[:] = 40 * toward_kms - 20
    neutral[..., :12] = 1e-4
    x, y = rng.integers(CELLS, size=(2, SIGHTLINES))
    np.save(folder / "sightlines.npy", cubes[:, x, y])
    tau, times = side.timed(
        lambda: lae21.optical_depth(
            neutral,
            density,
            (np.stack([x, y, 0 * x], axis=1) + 0.5) * cell_mpc,
            np.arange(CELLS, -CELLS, -1) * cell_mpc * PLANCK18.flow_kms_mpc(REDSHIFT),
            box_mpc=BOX_MPC,
            redshift=REDSHIFT,
            axis=2,
            velocity_kms=toward_kms,
            path_mpc=BOX_MPC - cell_mpc / 2,
        )
    )
    return times | {"values": side.red_wing(tau)}


def spectra(count, ndim, folder):
    power = partial(lae21.power_spectrum, box_mpc=BOX_MPC, edges=EDGES)
    pairs = side.pairs_of_fields(count, ndim)
    found, times = side.timed(lambda: [(power(a).power, power(a, b).power) for a, b in pairs])
    return times | {"values": np.mean(found, axis=0)}


if __name__ == "__main__":
    works = {work.__name__: work for work in (sources, ionization, draws, seed, optical_depth)}
    side.serve(works | {"maps": partial(spectra, 100, 2), "cube": partial(spectra, 1, 3)})
