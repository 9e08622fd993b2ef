"""The shipped networks' card, in a folder where the target `shipped` has run.

    ./run python benchmarks/shipped.py x_hi
    ./run python benchmarks/shipped.py joint
    ./run python benchmarks/shipped.py own NB921 5e42 [--cubes] [--gpu]

`own` trains a run's usual posterior on the same prior for that one survey, on the boxes within 0.2 of its
redshift, and scores both on the test boxes nearest to it. Each prints CSV.
"""

import argparse
import os
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import yaml

from lae21.pipeline.launch import prepare


def x_hi():
    from lae21.evaluate.x_hi import Calibration
    from lae21.formats import products
    from lae21.report.tables import mean_x_hi

    return mean_x_hi([products.load("results/shipped/x_hi_scores.h5", Calibration)])


def joint(run, skies=36):
    """How often the joint network's intervals hold, on cubes of its prior with a modelled filter."""
    from joint import ranks

    from lae21 import load_network
    from lae21.forecast.joint_cubes import Contamination, joint_cubes
    from lae21.maps.statistics import estimate
    from lae21.pipeline.experiment import SHIPPED_EPOCH
    from lae21.pipeline.stages import wide
    from lae21.pipeline.stages.joint import shipped_observation
    from lae21.pipeline.wide_plans import shipped_recipe
    from lae21.pipeline.work import cutting

    maps, inputs = cutting(run, shipped_recipe(run, ("test",), of_cubes=True), SHIPPED_EPOCH)
    stored = wide.Stored(maps, *(tuple(map(Path, files)) for files in inputs.values()))
    prior, network = wide.prior_of(stored, "test"), load_network("results/shipped/joint.h5")
    observation = shipped_observation(maps.recipe.surveys, run.cosmology)
    radio, boxes, held = Contamination.of(observation, run.settings.joint, prior.domain), [], []
    for sky in range(skies):
        cube = joint_cubes(prior, ("test", sky), 1, radio)
        found = network.estimator.distribution(network.fit, cube.survey, prior.domain)
        distance = np.abs(ranks(found, 0, cube.brightness_mk[0]) - 0.5)
        boxes.append(cube.box[0])
        held.append([np.mean(distance < 0.34), np.mean(distance < 0.475)])
    covered = estimate(np.array(boxes), np.array(held))
    value, error = covered.value, covered.error
    return [{"68": value[0], "68_err": error[0], "95": value[1], "95_err": error[1]}]


def one_survey(run, name, limit_erg_s, of_cubes):
    """The shipped prior with its survey fixed."""
    from lae21.learn.ranged import layers_for
    from lae21.maps.recipe import depth_of, redshift_of
    from lae21.pipeline.experiment import SHIPPED_EPOCH
    from lae21.pipeline.wide_plans import shipped_recipe
    from lae21.settings.maps import Spectroscopy
    from lae21.settings.surveys import REAL_SURVEYS

    whole, ranges = shipped_recipe(run), run.settings.shipped.surveys
    design = replace(REAL_SURVEYS["nb921"], filter=name, limit_erg_s=limit_erg_s, interlopers=0.0)
    depth_mpc, redshift = depth_of(design, run.cosmology), redshift_of(design)
    gaps = {p: abs(run.simulation(SHIPPED_EPOCH, p.box).redshift - redshift) for p in whole.parts}
    nearest = min(gaps.values())
    return replace(
        whole,
        name=f"{name}-{limit_erg_s:g}",
        parts=[p for p in gaps if gaps[p] < nearest + (0.01 if p.split == "test" else 0.21)],
        depth_mpc=depth_mpc,
        survey=design,
        spectroscopy=Spectroscopy(depth_mpc, layers_for(depth_mpc)) if of_cubes else None,
        variations=replace(
            whole.variations, completeness=ranges.completeness, interlopers=ranges.interlopers
        ),
        surveys=None,
    )


def own(run, name, limit_erg_s, of_cubes, epochs):
    from lae21 import load_network
    from lae21.evaluate.scoring import score_networks
    from lae21.learn.fitting import fit_network
    from lae21.learn.ranged import for_survey
    from lae21.maps.dataset import Dataset
    from lae21.maps.statistics import pearson
    from lae21.pipeline import jobs
    from lae21.pipeline.experiment import SHIPPED_EPOCH
    from lae21.pipeline.stages import wide
    from lae21.pipeline.work import cutting

    kind, shipped = "cubes" if of_cubes else "maps", run.settings.shipped
    maps, inputs = cutting(run, one_survey(run, name, limit_erg_s, of_cubes), SHIPPED_EPOCH)
    stored = wide.Stored(maps, *(tuple(map(Path, files)) for files in inputs.values()))
    settings = replace(
        run.settings.volumes.posterior if of_cubes else run.settings.posterior, epochs=epochs
    )
    count = getattr(shipped, f"{kind}_per_epoch") // 4
    rival = wide.fit_wide(
        jobs.TrainWide(maps, asdict(settings), count, 0, False, False), stored, None
    )
    with wide.workers() as spread:
        data = wide.sample(stored, spread, count, count // 2, seed=0)
        test = wide.drawn(stored, spread, "test", 2 * count if of_cubes else count // 2)
    laes = test.survey.counts.sum() / len(test.box)
    network = load_network(f"results/shipped/{kind}.h5")
    networks = {
        "posterior": for_survey(network, data.domain, laes / data.domain.box_mpc**2),
        "own": rival,
    }
    labels = dict.fromkeys(("name", "model", "survey", "family"), "") | {"target": "brightness"}
    dataset = Dataset("", data.domain, None, (), None, None, test)
    results = score_networks(dataset, networks, labels, {}, 0)
    r = results.methods["posterior"].score.r
    row = {"kind": kind, "filter": name, "limit": limit_erg_s, "laes": laes, "r": r.value}
    row["r_err"] = r.error
    row["over_own"], row["over_own_err"] = results.r_minus("posterior", "own")
    # Without LAEs `smoothed` is constant and has no r, so the two are compared on the other maps.
    ours, simple = (
        pearson(each.predict(test.survey), test.brightness_mk)
        for each in (networks["posterior"], fit_network("smoothed", data))
    )
    has_laes = test.survey.counts.reshape(len(ours), -1).any(axis=1)
    row["over_smoothed"] = np.nanmean((ours - simple)[has_laes])
    if results.posterior:
        covered = results.posterior.reliability.covered
        row |= {"68": covered.value[2], "68_err": covered.error[2], "95": covered.value[4]}
    return [row]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=("x_hi", "joint", "own"))
    parser.add_argument("filter", nargs="?")
    parser.add_argument("limit", nargs="?", type=float)
    parser.add_argument("--cubes", action="store_true")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--configfile", type=Path)
    given = parser.parse_args()
    prepare(given.threads, given.gpu)
    from lae21.pipeline.checks import checked
    from lae21.report.tables import as_csv

    run = checked(yaml.safe_load(given.configfile.read_text()) if given.configfile else {})
    rows = {
        "x_hi": x_hi,
        "joint": lambda: joint(run),
        "own": lambda: own(run, given.filter, given.limit, given.cubes, given.epochs),
    }[given.check]()
    print(as_csv(rows), end="")


if __name__ == "__main__":
    main()
