"""Time and memory of the main rules, at a usual size and with ten times one input.

./run python benchmarks/scaling.py FOLDER

Each run has one box and one epoch, in a folder of its own under FOLDER. A run that is there is kept.
"""

import argparse
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

USUAL = {
    "surveys": ["ud"],
    "boxes": {"train": 1},
    "maps": {"split": "axes"},
    "all_models": {"models": []},
    "pix2pix": {"epochs": 1},
    "posterior": {"epochs": 1},
}
# Each has its targets, and what it changes.
RUNS = {
    "Usual": (["all"], {}),
    "140³ cells": (["datasets"], {"simulation": {"cells": 140}}),
    "10 × halos": (["datasets"], {"simulation": {"list_mass_msun": 2e9}}),
    "10 × maps": (
        ["all"],
        {
            "models": ["Sh2"],
            "x_hi_maps": "none",
            "maps": {"split": "axes", "train": 7680, "validation": 1440, "test": 2880},
        },
    ),
}
SNAKEFILE = Path(__file__).resolve().parents[1] / "Snakefile"


def rule_costs(folder, targets, changes):
    """By rule: the core-seconds, peak MB and requested MB of its largest job."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.yaml").write_text(json.dumps(USUAL | changes), encoding="utf-8")
    command = ["snakemake", *targets, "-s", SNAKEFILE, "-c", "all", "--configfile", "settings.yaml"]
    output(command, folder)
    plan, costs = output([*command, "-nF", "--profile", "none"], folder), {}
    for rule, log, wanted in re.findall(
        r"rule (\w+):\n(?: .*\n)*? +log: (\S+)\n(?: .*\n)*? .*mem_mb=(\d+)", plan
    ):
        last = (folder / log).read_text(encoding="utf-8").splitlines()[-1]
        seconds, peak = map(float, re.search(r"(\S+) s of CPU and (\d+) MB", last).groups())
        name = f"train {Path(log).stem.split('-')[-1]}" if rule == "train" else rule
        costs[name] = max(costs.get(name, ()), (peak, seconds, int(wanted)))
    return {name: f"{s:.1f} s, {peak:.0f} of {wanted}" for name, (peak, s, wanted) in costs.items()}


def output(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def show(corner, columns):
    rows = defaultdict(dict)
    for column, costs in columns.items():
        for name, cost in costs.items():
            rows[name][column] = cost
    print("\n|", " | ".join([corner, *columns]), "|\n" + "|---" * (1 + len(columns)) + "|")
    for name, row in rows.items():
        print("|", " | ".join([f"`{name}`", *(row.get(c, "") for c in columns)]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folders = [parser.parse_args().folder / str(index) for index in range(len(RUNS))]
    rules = {name: rule_costs(f, *RUNS[name]) for name, f in zip(RUNS, folders, strict=True)}
    show("Rule: core-seconds, peak MB of requested", rules)


main()
