"""What both sides of a comparison share. Each runs as `SCRIPT WORK FOLDER`, in a process of its own."""

import json
import os
import resource
import sys
import time
from pathlib import Path

import numpy as np

CELLS = int(os.environ.get("LAE21_BENCHMARK_CELLS", 256))
BOX_MPC, REDSHIFT, R_MAX_MPC = 160.0, 6.6, 30.0
SIGHTLINES, DRAWS = 1000, 20
# Between the modes on the axes, whose bin rounding would decide.
EDGES = 2 * np.pi / BOX_MPC * np.geomspace(0.97, 127.3, 16)
# The pixels, levels, filters of both networks, and batch of pix2pix.
SIZES = {"default": (64, 4, 12, 16, 2), "paper": (256, 8, 64, 64, 1)}


def threads():
    return int(os.environ["OMP_NUM_THREADS"])


def timed(work, repeats=3):
    """The result of `work`, the seconds of its first call, and the median of `repeats` more."""
    times = []
    for _ in range(1 + repeats):
        result, began = None, time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return result, {"first": times[0], "seconds": np.median(times[1:] or times)}


def pairs_of_fields(count, ndim):
    a, b = np.random.default_rng(0).standard_normal((2, count, *(CELLS,) * ndim), np.float32)
    b += a
    return list(zip(a, b, strict=True))


def red_wing(tau):
    """The mean τ at 200 to 800 km/s, from offsets that fall in steps of a cell through zero."""
    return tau[:, CELLS - 12 : CELLS - 2].mean(axis=0)


def serve(works):
    """Run the work that the command line names, and print what it returns as the last line."""
    name, folder = sys.argv[1:]
    found = works[name](Path(folder))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print("\n" + json.dumps({"peak_gb": peak_gb} | found, default=lambda x: x.tolist()))
