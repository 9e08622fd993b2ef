"""Time the excursion set beside 21cmFAST: 160 Mpc, R_max = 30 Mpc, the same radii and threads."""

import argparse
import json
import resource
import subprocess
import time
from pathlib import Path

import numpy as np

import lae21
from lae21 import fourier
from lae21.igm.excursion import sphere_radii_mpc
from lae21.igm.sources import halo_sum
from lae21.settings.simulation import Simulation


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python that has the packages of envs/peers.txt")
    parser.add_argument("--cells", type=int, default=256)
    options = parser.parse_args()
    script, threads = Path(__file__).with_name("peer_21cmfast.py"), fourier.threads()
    printed = subprocess.check_output(
        [options.peer_python, script, "ionize", str(options.cells), str(threads)]
    )
    peer = json.loads(printed.splitlines()[-1])

    radii = sphere_radii_mpc(160 / options.cells, 30)
    theirs = peer["r_min_mpc"] * peer["step"] ** np.arange(200)
    if not np.allclose(theirs[theirs <= peer["r_max_mpc"]], radii, rtol=1e-4):
        raise SystemExit("the two codes were not given the same radii")

    began = time.perf_counter()
    box = lae21.Realisation(1, Simulation(cells=options.cells)).snapshot()
    photons = halo_sum(box, lambda mass: mass)
    photons *= 0.9 / photons.mean()
    simulated = time.perf_counter() - began
    times = []
    for _ in range(4):
        began = time.perf_counter()
        x_hi = lae21.excursion_set(photons, box.density, box_mpc=160, r_max_mpc=30)
        times.append(time.perf_counter() - began)
    seconds, peak_gb = (
        np.median(times[1:]),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    )
    print(f"{options.cells}³, {len(radii)} radii, {threads} threads")
    print(
        f"21cmFAST {peer['version']}: {peer['seconds']:.2f} s, x_HI {peer['x_hi']:.2f}, {peer['peak_gb']:.1f} GB"
    )
    print(f"lae21: {seconds:.2f} s ({times[0]:.2f} s for the first call), x_HI {x_hi.mean():.2f}")
    print(f"ratio: {peer['seconds'] / seconds:.1f}")
    print(
        f"lae21's box and halos took {simulated:.1f} s; the whole process peaked at {peak_gb:.1f} GB"
    )


if __name__ == "__main__":
    main()
