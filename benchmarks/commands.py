"""Time and memory of each command and its Python call, at a usual size and at ten times it.

./run python benchmarks/commands.py FOLDER [--only NAME…]

Each runs at the usual size to compile, and is then timed once at each size. The Python calls share
a process, so their times leave out the imports.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

SIZES = {
    "usual": {"area": 2.25, "designs": 10, "halos": 300_000},
    "tenfold": {"area": 22.5, "designs": 100, "halos": 3_000_000},
}
RUNS = ("usual", "usual", "tenfold")
LAES, CUBE = "sky/catalogue.csv --filter NB921", "--image sky/observation.fits"
READ, IMAGE = (
    'lae21.read_catalogue("sky/catalogue.csv")',
    'lae21.read_image("sky/observation.fits")',
)
# The command's arguments, and the call that reads the same files and does the same work.
CASES = {
    "mock --cube": ("mock --area {area} --cube --out sky", None),
    "predict": (f"predict {LAES} --out map.fits", f'lae21.predict({READ}, filter="NB921")'),
    "predict --image": (
        f"predict {LAES} {CUBE} --out joint.fits",
        f'lae21.predict({READ}, filter="NB921", image={IMAGE})',
    ),
    "cross-correlate": (
        f"cross-correlate map.fits {CUBE} --out cross.json",
        f'lae21.cross_correlate(dict(map=lae21.read_map("map.fits")), {IMAGE})',
    ),
    "infer": (f"infer {LAES} --out x_hi.json", f'lae21.infer({READ}, filter="NB921")'),
    "infer --image": (
        f"infer {LAES} {CUBE} --out x_hi.json",
        f'lae21.infer({READ}, [{IMAGE}], filter="NB921")',
    ),
    "forecast": (
        "forecast --survey nb921 --area 5:200:{designs}",
        'lae21.plan(survey="nb921", area="5:200:{designs}")',
    ),
    "import": (
        "import plain halos=halos.csv --box-mpc 160 --redshift 6.6 --cosmology planck18 "
        "--length-unit Mpc --mass-unit Msun --out imported.h5",
        None,
    ),
}


def command_cost(folder, line):
    start, command = time.perf_counter(), [sys.executable, "-m", "lae21", *line.split()]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"lae21 {line} failed")
    return f"{time.perf_counter() - start:.1f} s, {used.ru_maxrss / 1e6:.1f} GB"


def call_costs(root, call):
    program = ["import os, time, lae21", "from lae21.pipeline.launch import start_quickly"]
    program.append("start_quickly()")
    for label in RUNS:
        program += [f"os.chdir({str(root / label)!r})", "start = time.perf_counter()"]
        program += [call.format(**SIZES[label]), "print(f'{time.perf_counter() - start:.2f} s')"]
    return subprocess.check_output(
        [sys.executable, "-c", "\n".join(program)], text=True
    ).splitlines()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    root = arguments.folder.resolve()
    for label, size in SIZES.items():
        (root / label).mkdir(parents=True, exist_ok=True)
        rows = np.random.default_rng(0).uniform(1, 159, (size["halos"], 4)) * [1e10, 1, 1, 1]
        np.savetxt(root / label / "halos.csv", rows, "%.6g", ",", header="mass,x,y,z", comments="")
    print("| Work | Command | Ten times | Python | Ten times |\n" + "|---" * 5 + "|")
    for name in arguments.only:
        line, call = CASES[name]
        commands = [command_cost(root / label, line.format(**SIZES[label])) for label in RUNS]
        calls = call_costs(root, call) if call else [""] * len(RUNS)
        print("|", " | ".join([f"`{name}`", *commands[1:], *calls[1:]]), "|", flush=True)


main()
