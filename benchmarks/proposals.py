"""`lae21 forecast` against the workflow and against mocks, and its speed.

    ./run python benchmarks/proposals.py speed
    ./run python benchmarks/proposals.py make check        # boxes, datasets and baselines, in check/
    ./run python benchmarks/proposals.py workflow check
    ./run python benchmarks/proposals.py mocks

`workflow` scores the baselines and the shipped networks on test boxes of 160 Mpc that the table never
saw, and forecasts as the workflow does. The table is cut at their lowest k⊥. `mocks` takes new boxes
from the catalogue to the cross-correlation, with the shipped networks.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from astropy.table import Table

import lae21
from lae21.evaluate.forecasts import forecast_results, with_errors
from lae21.evaluate.results import Results
from lae21.evaluate.scoring import score_networks, split_size
from lae21.forecast.instrument import Coverages
from lae21.formats import products
from lae21.learn import ranged, shipped
from lae21.maps.dataset import Dataset
from lae21.planning.grid import grid_of
from lae21.planning.limits import workflow_config
from lae21.planning.surveys import proposed_survey
from lae21.settings.maps import Spectroscopy

K_MIN_PER_MPC = 2 * np.pi / 160
# Options of `lae21 forecast`. The area is 27 deg² unless it is given.
DESIGNS = {
    "a": "survey=deep spectroscopic_share=1 model=H2 instrument=mwa foregrounds=none hours=1500",
    "b": "survey=deep limit=3.3e42 interlopers=0.1 model=Sl3 instrument=mwa foregrounds=none hours=500",
    "c": "survey=nb964 model=Sh3 instrument=hera foregrounds=none area=10",
    "d": "survey=nb816 redshift=6.1 limit=5e42 model=Sh2 sidelobes=0.001 fields=6 hours=700",
    "e": "survey=nb964 model=Sh3 sidelobes=0.003 fields=4 hours=300",
    "f": "survey=deep spectroscopic_share=1 model=H2 fields=4 hours=1000",
    "g": "survey=deep spectroscopic_share=1 model=Sh2 sidelobes=0.003 fields=4 hours=400",
    "h": "survey=ud spectroscopic_share=0.7 redshift_error=0.0015 model=Sl3 instrument=hera "
    "foregrounds=horizon hours=2000",
    "i": "survey=deep redshift=6.9 limit=3.8e42 interlopers=0.15 spectroscopic_share=1 model=Sh3 "
    "instrument=ska-low-aa4 fields=3 hours=800",
    "j": "survey=pfs redshift=6.1 completeness=0.8 model=Sh2 foregrounds=none area=12",
}
OTHER_VIEWS = {
    "d2": "instrument=mwa foregrounds=none sidelobes=1 fields=1",
    "d3": "instrument=hera foregrounds=none sidelobes=1 fields=1 area=10",
    "d4": "foregrounds=none sidelobes=1 hours=5",
    "d5": "sidelobes=1",
    "g2": "instrument=hera sidelobes=1 hours=1000",
    "j2": "instrument=mwa hours=2000",
    "j3": "instrument=hera foregrounds=beam",
    "j4": "instrument=hera foregrounds=filter hours=1000 area=100",
    "j5": "foregrounds=filter sidelobes=0.003 fields=2",
}
DESIGNS |= {name: f"{DESIGNS[name[0]]} {changes}" for name, changes in OTHER_VIEWS.items()}
# Designs that have the survey and the model of another.
SAME_DATA = {"a": "f", "e": "c"} | {name: name[0] for name in OTHER_VIEWS}
# Each mock is one pointing of SKA-Low on one box of 315 Mpc, in the middle of the Sh models.
MOCKS = {
    "slab, low sidelobes": "survey=nb816 limit=4e42 hours=2000 sidelobes=0.0001",
    "slab, no sidelobes": "survey=deep hours=1000 sidelobes=0",
    "cube, low sidelobes": "survey=deep spectroscopic_share=1 hours=1500 sidelobes=0.0003",
}
MOCK_DEG2, MOCK_X_HI = 4.3, 0.25
SIZES = {
    "boxes": {"train": 2, "validation": 3, "test": 10},
    "maps": {"train": 192, "test": 480},
    "volumes": {"train": 24, "validation": 36, "test": 120},
}


def options_of(*texts):
    return dict(pair.split("=") for text in texts for pair in text.split())


def survey_of(name):
    (design,) = grid_of(options_of(DESIGNS[name])).designs
    return proposed_survey(design.of_survey)


def folder_of(folder, name):
    """The folder of a design's datasets and networks, and the name of its dataset."""
    name = SAME_DATA.get(name, name)
    survey = survey_of(name)
    place = folder / "results" / ("volumes" if survey.spectroscopic_share else "")
    return place, f"{survey.universes[0].name}-{name}"


def make(folder, names):
    """Run the workflow for each design's dataset and baselines."""
    surveys, targets = {}, []
    for name in sorted({SAME_DATA.get(name, name) for name in names or DESIGNS}):
        surveys[name] = workflow_config(survey_of(name))[0]["define"]["surveys"]["own"]
        place, dataset = folder_of(Path(), name)
        targets += [f"{place}/datasets/{dataset}.h5"]
        targets += [f"{place}/networks/{dataset}/{method}.h5" for method in ("lae", "smoothed")]
    folder.mkdir(exist_ok=True)
    config = folder.resolve() / "designs.yaml"
    config.write_text(yaml.safe_dump(SIZES | {"define": {"surveys": surveys}}))
    snakefile = Path(__file__).parents[1] / "Snakefile"
    line = ["snakemake", *targets, "-s", snakefile, "-d", folder, "--configfile", config]
    subprocess.run([*line, "--cores", "1", "--scheduler", "greedy"], check=True)


def scored(folder, name, with_network):
    """A design's scores, which are kept beside its dataset."""
    place, dataset = folder_of(folder, name)
    path = place / f"{dataset}.{'shipped' if with_network else 'baselines'}.h5"
    if not path.exists():
        data, follow_up = load_test(place, dataset)
        test, domain = data.test, data.domain
        networks = {
            m: lae21.load_network(place / f"networks/{dataset}/{m}.h5") for m in ("lae", "smoothed")
        }
        if with_network:
            density = test.survey.counts.sum() / len(test.box) / domain.box_mpc**2
            network = shipped.network("cubes" if domain.layers else "maps")
            # Under another label than its method's, a network's draws are not scored.
            networks["shipped"] = ranged.for_survey(network, domain, density)
        labels = {
            "name": dataset,
            "model": "",
            "survey": name,
            "family": None,
            "target": "brightness",
        }
        sizes = {"test": split_size(test.box, test.state, test.axis, domain)}
        follow_ups = [follow_up] if follow_up else []
        products.save(path, score_networks(data, networks, labels, sizes, 0, follow_ups))
    return products.load(path, Results)


def load_test(place, dataset):
    path = place / f"datasets/{dataset}.h5"
    follow_up = products.made_with(path, Dataset)["spectroscopy"]
    data = products.load(path, Dataset, train=None, validation=None)
    return data, follow_up and Spectroscopy(**follow_up)


def compare(label, options, results, pairs):
    """Print the table's S/N beside the workflow's, for pairs of their methods."""
    whole, cut = (lae21.plan(**options, k_min=k).outcomes[0] for k in (None, K_MIN_PER_MPC))
    coverages = Coverages("it", {"it": cut.observation.coverage})
    settings = replace(cut.observation.settings, hours_per_field=cut.design.hours)
    found = with_errors(
        forecast_results(results, coverages, settings), results, coverages, settings
    )
    for ours, theirs in (pair for pair in pairs if pair[1] in results.methods):
        snr = found.instruments["it"][theirs].cuts[settings.wedge].snr
        error, own = found.errors["it"][settings.wedge][theirs].snr, cut.methods[ours]
        is_close = abs(own.snr - snr) <= max(0.15 * snr, error)
        print(
            f"{label} {theirs:9} workflow {snr:5.2f} ± {error:.2f}   table {own.snr:5.2f} ± "
            f"{own.snr_err:.2f}   ratio {own.snr / snr:.2f} {'' if is_close else 'MISS':4} "
            f"all modes {whole.methods[ours].snr:5.2f}",
            flush=True,
        )


def workflow(folder, names, with_network):
    """Compare each design."""
    pairs = [("lae", "lae"), ("posterior", "smoothed"), ("posterior", "shipped")]
    for name in names or DESIGNS:
        # The shipped network takes minutes on a design's cubes.
        is_wanted = with_network or not survey_of(name).spectroscopic_share
        compare(name, options_of(DESIGNS[name]), scored(folder, name, is_wanted), pairs)


def significances(options, seed):
    """Those of one mock, and of its cube's own map with another universe's LAEs."""
    given = {"x_hi": MOCK_X_HI, "area_deg2": MOCK_DEG2, "spectra": "spectroscopic_share" in options}
    given["limit"] = float(options["limit"]) if "limit" in options else None
    mock = lae21.mock_survey(options["survey"], seed=seed, **given)
    radio = {name: float(options[name]) for name in ("hours", "sidelobes")}
    skies = {"own": lae21.predict(mock.catalogue, **mock.stated)}
    if not given["spectra"]:
        other = lae21.mock_survey(options["survey"], seed=1000 + seed, **given)
        skies["other"] = lae21.predict(other.catalogue, **other.stated)
    matches = lae21.cross_correlate(skies, mock.observed(**radio).images).matches
    own, *others = sorted(matches, key=lambda each: each.name != "own")
    tests = {"posterior": own.null, "squared": own.squared, "radio_map": own.radio_map}
    for each in others:
        (perfect,) = lae21.cross_correlate({"own": skies["own"]}, mock.fields[0].truth).matches
        tests |= {"unrelated radio_map": each.radio_map, "perfect map": perfect.null}
    return {name: test.significance for name, test in tests.items() if test}


def mocks(names, count):
    """Print the mean significance of mocks beside the table's."""
    for label in names or MOCKS:
        options = options_of(MOCKS[label])
        found = Table([significances(options, seed) for seed in range(count)])
        table = lae21.plan(**options, model="Sh", x_hi=MOCK_X_HI, area=MOCK_DEG2, fields=1).methods
        for method, values in found.items():
            mean, error = values.mean(), values.std(ddof=1) / count**0.5
            beside = f"   table {table[method].snr:.2f}" if method in table else ""
            print(f"{label}, {method}: {count} mocks {mean:.2f} ± {error:.2f}{beside}", flush=True)


def speed():
    """Time the command, from its start to its end."""
    grid = "--area 5:200:10 --limit 2e42:1e43:10 --hours 100:3000:10"
    lines = [
        "--survey nb921",
        "--survey pfs --instrument hera",
        "--survey pfs --instrument mwa --redshift 6:7",
        f"--survey nb921 {grid}",
        f"--survey pfs {grid}",
        "--survey pfs --area 5:200:40 --limit 2e42:1e43:25",
        "--survey pfs --redshift 6:7:10 --area 5:200:10 --hours 100:3000:10",
        "--survey pfs --redshift 6:7:10 --area 5:50:10 --fields 4:13:10",
    ]
    for line in lines:
        with tempfile.TemporaryDirectory() as folder:
            start, command = time.perf_counter(), [sys.executable, "-m", "lae21", "forecast"]
            process = subprocess.Popen(
                command + line.split(), cwd=folder, stdout=subprocess.DEVNULL
            )
            *_, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            count = len(json.loads(Path(folder, "forecast.json").read_text()).get("designs", [0]))
        print(
            f"{count:4} designs, {seconds:4.1f} s, {usage.ru_utime + usage.ru_stime:4.1f} s of CPU: {line}"
        )


def main():
    """Run the check that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("check", choices=("speed", "make", "workflow", "mocks"))
    parser.add_argument("folder", type=Path, nargs="?", default=Path("check"))
    parser.add_argument("--only", nargs="+", help="some of the designs or mocks")
    parser.add_argument("--mocks", type=int, default=8)
    parser.add_argument("--network", action="store_true", help="score the shipped one on cubes too")
    given = parser.parse_args()
    {
        "speed": speed,
        "make": lambda: make(given.folder, given.only),
        "workflow": lambda: workflow(given.folder, given.only, given.network),
        "mocks": lambda: mocks(given.only, given.mocks),
    }[given.check]()


if __name__ == "__main__":
    main()
