"""How well `predict` and `cross-correlate` do on mock catalogues from a run's test maps.

python benchmarks/sky_round_trip.py results --dataset Sh2-deep
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import lae21
from lae21.forecast.instrument import uv_coverage
from lae21.forecast.layouts import named_instrument
from lae21.forecast.observation import Observation
from lae21.formats import products
from lae21.maps import statistics
from lae21.maps.dataset import Dataset, take
from lae21.settings.forecast import Forecast
from lae21.sky.regions import Circles

POSITIONS = ((150.0, 2.0), (0.0, -27.0), (40.0, -60.0), (10.0, 89.8))
EDGE_MPC, RIM_MPC, MASKED_SHARE = 20.0, 5.0, 0.2
HOLE_RADII_MPC = (3.0, 15.0)


def catalogue_of(field, folder):
    lae21.write_catalogue(folder / "catalogue.csv", field.laes)
    return lae21.read_catalogue(folder / "catalogue.csv")


def on_field(sky, values, field):
    """The nearest pixel of a map to each of the mock's, or NaN: no interpolation smooths it."""
    where = np.floor(sky.grid.to_pixels(*field.grid.to_sky(field.grid.points()))).astype(int)
    x, y = np.moveaxis(np.clip(where + 1, 0, np.add(sky.grid.shape, 1)), -1, 0)
    return np.pad(values, 1, constant_values=np.nan)[x, y]


def mean_and_error(values):
    return f"{np.mean(values):+.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def round_trip(networks, maps, domain, indices, folder):
    """r through RA and Dec with no mask, less r of the periodic map, away from the edges."""
    edge = round(EDGE_MPC / domain.pixel_mpc)
    inner = np.s_[:, edge:-edge, edge:-edge]
    truth = maps.brightness_mk[indices][inner]
    for name, network in networks.items():
        direct = statistics.pearson(network.predict(take(maps.survey, indices))[inner], truth)
        for ra, dec in POSITIONS:
            found = []
            for index in indices:
                field = lae21.mock_field(maps, domain, first=index, ra_deg=ra, dec_deg=dec)
                sky = lae21.predict(catalogue_of(field, folder), network)
                values = on_field(sky, sky.values, field)
                found.append(np.where(np.isnan(values), np.nanmean(values), values))
            change = statistics.pearson(np.array(found)[inner], truth) - direct
            change = change[np.isfinite(change)]
            print(
                f"round trip  {name:10} RA {ra:3.0f} Dec {dec:+5.1f}: "
                f"r = {np.nanmean(direct):.3f}, changed by {mean_and_error(change)}"
            )


def random_holes(field, rng):
    """Circles that cover `MASKED_SHARE` of the field, on average."""
    pixel_mpc, grid = field.slab.domain.pixel_mpc, field.grid
    radii = rng.uniform(*HOLE_RADII_MPC, 100_000) / pixel_mpc
    radii = radii[np.cumsum(np.pi * radii**2) < -np.log(1 - MASKED_SHARE) * np.prod(grid.shape)]
    centres = grid.to_sky(rng.random((len(radii), 2)) * grid.shape)
    return Circles(*centres, radii * grid.pixel_deg)


def beside_holes(networks, maps, domain, folder, fields):
    """The prediction within `RIM_MPC` of a hole, less the truth and less that with no holes."""
    rng, rows = np.random.default_rng(0), {name: [] for name in networks}
    for first in np.linspace(0, len(maps.box) - 4, min(fields, len(maps.box) // 4)).astype(int):
        field = lae21.mock_field(maps, domain, first=first, tiles=(2, 2))
        catalogue, holes = catalogue_of(field, folder), random_holes(field, rng)
        wider = holes.radius_deg + RIM_MPC / domain.pixel_mpc * field.grid.pixel_deg
        centres = field.grid.to_sky(field.grid.points())
        rim = replace(holes, radius_deg=wider).share(*centres) > holes.share(*centres)
        for name, network in networks.items():
            whole, masked = (lae21.predict(catalogue, network, holes=h) for h in (None, holes))
            a, b = (on_field(sky, sky.values, field)[rim] for sky in (masked, whole))
            truth, share = field.brightness_mk[rim], 1 - masked.area_deg2 / whole.area_deg2
            rows[name].append([np.nanmean(a - truth), np.nanmean(a - b), share])
    for name, row in rows.items():
        error, change, share = np.array(row).T
        print(
            f"holes       {name:10} {share.mean():.0%} masked, {len(row)} fields: "
            f"{mean_and_error(error)} mK from the truth, {mean_and_error(change)} mK from no holes"
        )


def correlations(network, maps, domain, folder, fields):
    """Cross-correlations with SKA-Low images of the same sky, and of an unrelated one."""
    coverage = uv_coverage(named_instrument("ska-low"), Forecast().track_hours)
    observation = Observation(coverage, Forecast(), domain.redshift, domain.cosmology)
    firsts = np.linspace(0, len(maps.box) - 4, min(fields, len(maps.box) // 4)).astype(int)
    skies = [lae21.mock_field(maps, domain, first=first, tiles=(2, 2)) for first in firsts]
    images = [lae21.mock_image(field, observation) for field in skies]
    matches, chance = [], []
    for index, field in enumerate(skies):
        sky = {"": lae21.predict(catalogue_of(field, folder), network)}
        matches += lae21.cross_correlate(sky, images[index]).matches
        for other in {(index + len(skies) * step // 4) % len(skies) for step in (1, 2, 3)} - {
            index
        }:
            chance.append(lae21.cross_correlate(sky, images[other]).matches[0].null.significance)
    amplitude, error = np.array([(m.fit.amplitude, m.fit.amplitude_error) for m in matches]).T
    print(
        f"correlation {network.method:10} {np.mean([m.null.significance for m in matches]):.1f}σ; "
        f"amplitude {mean_and_error(amplitude)}, scatter {amplitude.std(ddof=1):.3f}, quoted "
        f"{error.mean():.3f}; {len(chance)} unrelated pairs: {np.mean(chance):+.2f}σ, "
        f"rms {np.std(chance):.2f}"
    )


def timing(paths, maps, domain, folder):
    """The whole command, from its start to its figure."""
    side_deg = domain.pixels * lae21.mock_field(maps, domain).grid.pixel_deg
    tiles = min(round(27**0.5 / side_deg), int(len(maps.box) ** 0.5))
    catalogue = catalogue_of(lae21.mock_field(maps, domain, tiles=(tiles, tiles)), folder)
    for name, path in paths.items():
        start = time.perf_counter()
        arguments = ["predict", catalogue.path, "--network", path, "--out", folder / "map.fits"]
        subprocess.run([sys.executable, "-m", "lae21", *arguments], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        print(f"time        {name:10} {(tiles * side_deg) ** 2:.0f} deg²: {seconds:.1f} s")


def main():
    parts = ["round-trip", "holes", "correlation", "time"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("--dataset", default="Sh2-deep")
    parser.add_argument("--methods", nargs="+", default=["lae", "wiener", "pix2pix", "posterior"])
    parser.add_argument("--fields", type=int, default=48, help="mock fields for each figure")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    dataset = options.results / "datasets" / f"{options.dataset}.h5"
    data = products.load(dataset, Dataset, train=None, validation=None)
    maps, domain = data.split("test"), data.domain
    paths = {m: options.results / "networks" / options.dataset / f"{m}.h5" for m in options.methods}
    networks = {method: lae21.load_network(path) for method, path in paths.items()}
    indices = np.unique(np.linspace(0, len(maps.box) - 1, options.fields).astype(int))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "round-trip" in options.only:
            round_trip(networks, maps, domain, indices, folder)
        if "holes" in options.only:
            beside_holes(networks, maps, domain, folder, options.fields)
        if "correlation" in options.only:
            correlations(networks[options.methods[-1]], maps, domain, folder, options.fields)
        if "time" in options.only:
            timing(paths, maps, domain, folder)


if __name__ == "__main__":
    main()
