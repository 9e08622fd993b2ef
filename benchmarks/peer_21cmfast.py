"""The 21cmFAST side of the benchmarks. It runs in the peers' environment, without lae21.

ionize CELLS THREADS: time one ionized box, and print JSON.
box CELLS THREADS SEED FOLDER: write a box with halos, for `lae21 import 21cmfast`.
"""

import json
import resource
import sys
import time
from pathlib import Path

import py21cmfast as p21
from py21cmfast.io.h5 import write_output_to_hdf5

REDSHIFT, BOX_MPC = 6.6, 160.0


def inputs(cells, threads, seed, template, **changes):
    return p21.InputParameters.from_template(template, random_seed=seed).evolve_input_structs(
        HII_DIM=cells, BOX_LEN=BOX_MPC, N_THREADS=threads, R_BUBBLE_MAX=30.0, **changes
    )


def ionize(cells, threads):
    """The model without halos, which is its faster one. Its grids are made before the clock starts."""
    cell_mpc = BOX_MPC / cells
    chosen = inputs(
        cells, threads, 1, "simple", DIM=cells, R_BUBBLE_MIN=cell_mpc, HII_FILTER="spherical-tophat"
    )
    start = p21.compute_initial_conditions(inputs=chosen)
    field = p21.perturb_field(redshift=REDSHIFT, initial_conditions=start)
    began = time.perf_counter()
    box = p21.compute_ionization_field(perturbed_field=field, initial_conditions=start)
    seconds = time.perf_counter() - began
    result = {
        "version": p21.__version__,
        "seconds": seconds,
        "x_hi": float(box.get("neutral_fraction").mean()),
        "r_min_mpc": chosen.astro_params.R_BUBBLE_MIN,
        "r_max_mpc": chosen.astro_params.R_BUBBLE_MAX,
        "step": chosen.astro_params.DELTA_R_HII_FACTOR,
        "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    }
    print(json.dumps(result))


def box(cells, threads, seed, folder):
    chosen = inputs(
        cells,
        threads,
        seed,
        "simple",
        DIM=2 * cells,
        SOURCE_MODEL="CHMF-SAMPLER",
        SAMPLER_MIN_MASS=1e10,
        HII_FILTER="spherical-tophat",
    )
    start = p21.compute_initial_conditions(inputs=chosen)
    field = p21.perturb_field(redshift=REDSHIFT, initial_conditions=start)
    halos = p21.determine_halo_catalog(redshift=REDSHIFT, initial_conditions=start)
    moved = p21.perturb_halo_catalog(initial_conditions=start, halo_catalog=halos)
    grid = p21.compute_emissivity_fields(
        redshift=REDSHIFT, initial_conditions=start, halo_catalog=halos
    )
    ionized = p21.compute_ionization_field(
        perturbed_field=field, initial_conditions=start, emissivity_fields=grid
    )
    Path(folder).mkdir(parents=True, exist_ok=True)
    for part in (field, moved, ionized):
        write_output_to_hdf5(part, Path(folder) / f"{type(part).__name__}.h5")


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    {"ionize": ionize, "box": box}[command](*map(int, arguments[:3]), *arguments[3:])
