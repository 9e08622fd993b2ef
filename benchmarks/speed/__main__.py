"""Time each stage beside its peer, with the same threads, and check that they did the same work.

./run python benchmarks/speed PEER_PYTHON [--only WORK…]

LAE21_BENCHMARK_CELLS changes the grid of `--only ionization` from 256³.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
from side import CELLS, DRAWS, SIZES

from lae21 import fourier
from lae21.pipeline.launch import prepare

WORKS = ("ionization", "draws", "seed", "optical_depth", "spectra", "step", "learning")


def agreement(ours, peer, what, tolerance, part=np.s_[...]):
    a, b = (np.array(found["values"])[part] for found in (ours, peer))
    gap = np.abs(a - b).max() / np.abs(b).max() if a.shape == b.shape else np.inf
    if not gap <= tolerance:
        raise SystemExit(f"{what} differ by {gap:.1e}: {a} and {b}")
    return f"{what} within {gap:.0e}"


def row(work, ours, peer, *notes):
    first = f"{ours['first']:.3g}"
    cells = [work, peer["name"], f"{peer['seconds']:.3g}", f"{ours['seconds']:.3g}", first]
    cells += [f"{peer['seconds'] / ours['seconds']:.1f}"]
    cells += [f"{peer['peak_gb']:.1f}, {ours['peak_gb']:.1f}"]
    print("|", " | ".join([*cells, "; ".join(filter(None, [*notes, ours.get("note")]))]), "|")


def compare(work, run):
    if work in ("ionization", "draws"):
        run("cmfast", "ionization")
        run("physics", "sources")
    if work == "ionization":
        peer, ours = run("cmfast", work), run("physics", work)
        radii = agreement(ours, peer, f"{len(ours['values'])} radii", 1e-4)
        row(f"Ionization, {CELLS}³", ours, peer, radii)
    elif work == "draws":
        once = run("cmfast", "ionization")
        peer = once | {"name": f"{DRAWS} × that call", "seconds": DRAWS * once["seconds"]}
        row(f"{DRAWS} draws of f_esc and R_max", run("physics", work), peer)
    elif work == "seed":
        peer, ours = run("cmfast", work), run("physics", work)
        (spread, halos), (its_spread, its_halos) = ours["values"], peer["values"]
        note = f"σ(δ) {its_spread:.2f} and {spread:.2f}; {its_halos:,} and {halos:,} halos above 1e10 M☉"
        row("Seed to density, halos and x_HI, 256³", ours, peer, note)
    elif work == "optical_depth":
        ours, peer = run("physics", work), run("tools", work)
        row("Optical depth, 1000 × 256 × 512", ours, peer, agreement(ours, peer, "red wings", 0.05))
    elif work == "spectra":
        for name, title in (("maps", "100 maps of 256²"), ("cube", "a cube of 256³")):
            ours, peer = run("physics", name), run("tools", name)
            # tools21cm puts a map's k = 0 half a mode off, which matters only at low k.
            same = agreement(ours, peer, "spectra", 0.01, np.s_[:, -5:])
            row(f"Auto and cross spectra, {title}", ours, peer, same)
    elif work == "step":
        rate = run("networks", "matrix_product")["flops_per_s"]
        for size in SIZES:
            ours, torch = run("networks", size), run("pytorch", size)
            share = torch["flops"] / ours["seconds"] / rate
            note = f"lae21 runs at {share:.0%} of {rate / 1e9:.0f} GFLOP/s"
            for peer, more in ((torch, note), (run("networks", f"stock_{size}"), "")):
                same = agreement(ours, peer, "outputs", 1e-3)
                row(f"A pix2pix step, {size} size", ours, peer, same, more)
    else:
        peer = run("networks", "pix2pix_course")
        row("`posterior` to pix2pix's r", run("networks", "posterior_course"), peer)


def run_side(pythons, folder, script, work):
    python, path = pythons.get(script, sys.executable), Path(__file__).with_name(f"{script}.py")
    command = [python, "-W", "ignore::SyntaxWarning", path]
    return json.loads(subprocess.check_output([*command, work, folder]).splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python that has the packages of envs/peers.txt")
    parser.add_argument("--torch-python", help="another Python for PyTorch")
    parser.add_argument("--dataset", type=Path, default="results/datasets/Sh2-deep.h5")
    parser.add_argument("--only", nargs="+", choices=WORKS, default=WORKS)
    options = parser.parse_args()
    if "learning" in options.only and not options.dataset.exists():
        parser.error(f"there is no {options.dataset}; make it with snakemake, or name another")
    pythons = dict.fromkeys(("cmfast", "tools"), options.peer_python)
    pythons["pytorch"] = options.torch_python or options.peer_python
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        # Empty caches, so that a first call includes its compilation.
        os.environ["XDG_CACHE_HOME"] = folder
        prepare(fourier.threads(), on_gpu=False)
        if "learning" in options.only:
            shutil.copy(options.dataset, Path(folder, "dataset.h5"))
        print(f"{fourier.threads()} threads\n")
        print("| Work | Peer | Peer, s | lae21, s | First call, s | Ratio | Peak GB | Same work |")
        print("|---" * 8 + "|")
        run = cache(partial(run_side, pythons, folder))
        for work in options.only:
            compare(work, run)


main()
