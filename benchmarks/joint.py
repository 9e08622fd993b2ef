"""The joint network on test volumes, through mock cubes with foregrounds and the product's filter.

    ./run snakemake --cores all results/volumes/datasets/{Sh2,H2}-deep.h5
    ./run python benchmarks/joint.py results/volumes/datasets/{Sh2,H2}-deep.h5 --figure joint.png

It prints CSV, takes one volume of each test box, and repeats it across the sky, so that it
stands for the inside of a wide field. `--network` adds a survey's own joint.h5.
"""

import argparse
import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import lae21
from lae21.formats import products
from lae21.learn import joint, shipped
from lae21.maps.cylinders import Cylinders
from lae21.maps.dataset import Dataset, Survey, take
from lae21.maps.statistics import estimate, pearson
from lae21.pipeline.launch import prepare
from lae21.report.tables import as_csv
from lae21.sky.footprint import Footprint
from lae21.sky.joint import CONTEXT_PIXELS, Radio, filtered_cubes
from lae21.sky.mock_radio import Radio as Array

SLAB_MPC, REPEATED_PIXELS, ZERO_MK = 40.0, 16, 0.5


@cache
def loaded(path):
    return products.load(path, Dataset, train=None, validation=None)


def cube_of(field, hours, sidelobes, seed):
    return Array(hours=hours, sidelobes=sidelobes).observe(field, seed).image


def observed(path, index, hours, sidelobes):
    """One volume's LAEs and filtered cube, with some of their repeats around them."""
    data, rim = loaded(path), (REPEATED_PIXELS,) * 2
    field, laes = (
        lae21.mock_field(data.test, data.domain, first=index),
        take(data.test, [index]).survey,
    )
    grid = replace(field.grid, shape=tuple(n + 2 * REPEATED_PIXELS for n in field.grid.shape))
    sky = np.ones((1, *grid.shape), np.float32)
    radio = Radio([cube_of(field, hours, sidelobes, index)])
    (cube,) = filtered_cubes(radio, Footprint(grid, sky[0], np.zeros(0, bool), ""), field.slab)
    inside = (slice(CONTEXT_PIXELS, -CONTEXT_PIXELS),) * 2
    sums = (
        np.pad(a, [(0, 0), rim, rim, (0, 0)], "wrap") for a in (laes.counts, laes.luminosity_e42)
    )
    survey = Survey(*sums, coverage=sky, completeness=sky, conditions=data.domain.conditions[None])
    return survey, joint.with_radio(
        survey, cube.values_mk[inside], cube.gain[inside], cube.response
    )


def predicted(path, index, hours, sidelobes, networks, seen=None):
    """Each method's cube, and each joint network's ranks of the truth and its P(ionized)."""
    data, (survey, both) = loaded(path), seen or observed(path, index, hours, sidelobes)
    truth, domain = data.test.brightness_mk[index], data.domain
    inside = (0, *(slice(REPEATED_PIXELS, -REPEATED_PIXELS),) * 2)
    cubes = {"laes": replace(shipped.network("cubes"), domain=domain).predict(survey)[inside]}
    checks = {}
    for name, file in networks.items():
        network = replace(lae21.load_network(file), domain=domain)
        found = network.estimator.distribution(network.fit, both, domain)
        cubes[name] = found.mean[inside]
        if network.surveys:
            blind = network.estimator.distribution(network.fit, joint.without_radio(both), domain)
            without = blind.mean[inside], blind.sigma[inside]
            cubes[name] = joint.anchored(cubes[name], found.sigma[inside], without, cubes["laes"])
        distance = np.abs(ranks(found, inside, truth) - 0.5)
        is_ionized, chance = data.test.neutral_fraction[index] < 0.5, found.ionized[inside]
        checks[name] = [
            np.mean(distance < 0.34),
            np.mean(distance < 0.475),
            np.mean((cubes[name] - truth) ** 2),
        ]
        checks[name] += [np.mean(found.sigma[inside] ** 2), chance.mean(), is_ionized.mean()]
        if name == "both":
            cubes["radio"] = network.predict(joint.without_laes(both))[inside]
    return cubes | {"counts": both.counts[inside], "filtered": both.radio_mk[inside]}, checks


def ranks(found, inside, truth):
    """The truth's place in each cell's distribution. Values that are all but zero count as tied."""
    knots, chances = (
        found.fit.weights["knots"],
        found.chances[:, : found.mean.shape[1], : found.mean.shape[2]],
    )
    levels, values = np.linspace(0, 1, knots.shape[1]), np.maximum(truth, ZERO_MK)
    below = np.sum(
        chances[inside] * np.stack([np.interp(values, k, levels) for k in knots], -1), -1
    )
    return below * np.where(truth < ZERO_MK, np.random.default_rng(0).random(truth.shape), 1)


def combined(sources, truth, domain):
    """The best linear combination of some stacks in each bin of k, fitted on the other boxes."""
    bins = Cylinders(domain.shape, domain.sides_mpc)
    modes, wanted = np.array([bins.transform(each) for each in sources]), bins.transform(truth)
    among = np.array([[bins.cross(a, b) for a in modes] for b in modes]).transpose(2, 3, 0, 1)
    shared = np.array([bins.cross(a, wanted) for a in modes]).transpose(1, 2, 0)
    weights = np.linalg.pinv(among.sum(axis=0) - among) @ (shared.sum(axis=0) - shared)[..., None]
    # Modes in no bin, such as those with no k⊥, have no weight.
    per_mode = np.nan_to_num([[bins.spread(row) for row in each.T] for each in weights[..., 0]])
    return np.fft.irfftn(np.einsum("fs...,sf...->f...", per_mode, modes), domain.shape, (1, 2, 3))


def scores(data, indices, results):
    """The row of one observation, and its cubes."""
    truth, domain, boxes = data.test.brightness_mk[indices], data.domain, data.test.box[indices]
    cubes = {name: np.array([each[name] for each, _ in results]) for name in results[0][0]}
    cubes["linear"] = combined([cubes.pop("counts"), cubes.pop("filtered")], truth, domain)
    cubes["mixed"] = combined([cubes["laes"], cubes["radio"]], truth, domain)
    row = {}
    for kind, seen in (("slab", lambda each: slab_of(each, domain)), ("cube", np.asarray)):
        r = {name: pearson(seen(each), seen(truth)) for name, each in cubes.items()}
        r |= {f"gain_{name}": r["both"] - r[name] for name in ("laes", "mixed")}
        for name, values in r.items():
            found = estimate(boxes, values)
            row |= {f"{kind}_{name}": found.value, f"{kind}_{name}_err": found.error}
    for name in results[0][1]:
        held_68, held_95, error, variance, *ionized = np.mean([c[name] for _, c in results], axis=0)
        row |= {f"{name}_68": held_68, f"{name}_95": held_95}
        row[f"{name}_rms_over_sigma"] = (error / variance) ** 0.5
        row[f"{name}_p_ionized"], row["ionized"] = ionized
    return {name: float(value) for name, value in row.items()}, cubes | {"truth": truth}


def slab_of(cubes, domain):
    half = round(SLAB_MPC / domain.pixel_mpc / 2)
    return cubes[..., domain.layers // 2 - half : domain.layers // 2 + half].mean(axis=-1)


def one_of_each_box(data, most):
    return np.unique(data.test.box, return_index=True)[1][:most]


def maps(given, pool):
    networks = {"both": shipped.FOLDER / "joint.h5"} | (
        {"own": given.network} if given.network else {}
    )
    cases = list(itertools.product(given.datasets, given.sidelobes, given.hours))
    chosen = {path: one_of_each_box(loaded(path), given.fields) for path in given.datasets}
    started = [
        [pool.submit(predicted, path, i, hours, sidelobes, networks) for i in chosen[path]]
        for path, sidelobes, hours in cases
    ]
    rows, shown = [], None
    for (path, sidelobes, hours), results in zip(cases, started, strict=True):
        row, cubes = scores(loaded(path), chosen[path], [each.result() for each in results])
        rows.append({"dataset": path.stem, "sidelobes": sidelobes, "hours": hours} | row)
        if (path, sidelobes, hours) == (given.datasets[0], given.sidelobes[0], given.shown_hours):
            shown = {name: slab_of(each[0], loaded(path).domain) for name, each in cubes.items()}
    if given.figure:
        figure(shown, [row for row in rows if row["dataset"] == given.datasets[0].stem], given)
    return rows


def figure(slabs, rows, given):
    """One slab by every method, and below it r against the hours for each reach of the foregrounds."""
    from matplotlib.figure import Figure

    titles = {"truth": "Truth", "laes": "LAEs alone", "radio": "Radio alone", "both": "Both"}
    titles["linear"] = "Best linear filter of both"
    whole = Figure(figsize=(11, 5.6), layout="constrained")
    top, bottom = whole.subfigures(2, height_ratios=(1, 1.15))
    top.suptitle(
        f"{rows[0]['dataset']}: a slab of {SLAB_MPC:g} Mpc, with SKA-Low for {given.shown_hours:g} h "
        f"and sidelobes × {given.sidelobes[0]:g}"
    )
    truth, axes = slabs["truth"], top.subplots(1, len(titles))
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        values = slabs[name]
        if name == "linear":
            values = np.polyval(np.polyfit(values.ravel(), truth.ravel(), 1), values)
        image = ax.imshow(values.T, origin="lower", vmin=0, vmax=truth.max(), cmap="magma")
        ax.set(title=title, xticks=[], yticks=[])
    top.colorbar(image, ax=axes, label=r"$\delta T_b$ [mK]", shrink=0.85)
    axes = bottom.subplots(1, len(given.sidelobes), sharey=True, squeeze=False)[0]
    for ax, sidelobes in zip(axes, given.sidelobes, strict=True):
        own = [row for row in rows if row["sidelobes"] == sidelobes]
        for name in list(titles)[1:]:
            r, error = ([row[f"slab_{name}{end}"] for row in own] for end in ("", "_err"))
            ax.errorbar(given.hours, r, error, marker="o", capsize=2, label=titles[name])
        ax.set(xscale="log", xlabel="Hours", title=f"Sidelobes × {sidelobes:g}", ylim=(0, 1))
    axes[0].set_ylabel("$r$ of the slab")
    bottom.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    whole.savefig(given.figure, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--hours", type=float, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--sidelobes", type=float, nargs="+", default=[0, 1e-4, 1])
    parser.add_argument("--fields", type=int, default=8)
    parser.add_argument("--network", type=Path)
    parser.add_argument("--figure", type=Path)
    parser.add_argument("--shown-hours", type=float, default=1000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gpu", action="store_true")
    given = parser.parse_args()
    prepare(1, given.gpu)
    with ProcessPoolExecutor(given.workers, multiprocessing.get_context("spawn")) as pool:
        print(as_csv(maps(given, pool)), end="")


if __name__ == "__main__":
    main()
