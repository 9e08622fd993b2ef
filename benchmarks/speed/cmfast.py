"""21cmFAST's side. `cmfast.py box CELLS SEED FOLDER` also writes a box for `lae21 import 21cmfast`."""

import os
import sys
from pathlib import Path

import numpy as np
import py21cmfast as p21
import side
from py21cmfast.io.h5 import write_output_to_hdf5
from side import BOX_MPC, CELLS, R_MAX_MPC, REDSHIFT


def inputs(cells, seed, threads, **changes):
    return p21.InputParameters.from_template("simple", random_seed=seed).evolve_input_structs(
        HII_DIM=cells,
        BOX_LEN=BOX_MPC,
        N_THREADS=threads,
        R_BUBBLE_MIN=BOX_MPC / cells,
        R_BUBBLE_MAX=R_MAX_MPC,
        HII_FILTER="spherical-tophat",
        **changes,
    )


def ionization(folder):
    """The model without halos, which is its faster one. Its grids are made before the clock starts."""
    chosen = inputs(CELLS, 1, side.threads(), DIM=CELLS, F_ESC10_ACG=-1.2)
    start = p21.compute_initial_conditions(inputs=chosen)
    field = p21.perturb_field(redshift=REDSHIFT, initial_conditions=start)
    box, times = side.timed(
        lambda: p21.compute_ionization_field(perturbed_field=field, initial_conditions=start), 0
    )
    np.save(folder / "density.npy", 1 + field.get("density"))
    np.save(folder / "ionized.npy", box.get("neutral_fraction") < 0.01)
    radii = chosen.astro_params.R_BUBBLE_MIN * chosen.astro_params.DELTA_R_HII_FACTOR ** np.r_[:99]
    return times | {"name": f"21cmFAST {p21.__version__}", "values": radii[radii <= R_MAX_MPC]}


def with_halos(cells, seed, threads, lightest_msun, **changes):
    chosen = inputs(
        cells,
        seed,
        threads,
        DIM=2 * cells,
        SOURCE_MODEL="CHMF-SAMPLER",
        SAMPLER_MIN_MASS=lightest_msun,
        **changes,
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
    return field, moved, ionized


def seed(folder):
    (field, halos, _), times = side.timed(lambda: with_halos(CELLS, 1, side.threads(), 1e9), 0)
    values = [field.get("density").std(), np.sum(halos.get("halo_masses") > 1e10)]
    return times | {"name": f"21cmFAST {p21.__version__}", "values": values}


def write_box(cells, seed, folder):
    """The escape fraction puts the mean x_HI in the bin of H2 and Sh2."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    threads = int(os.getenv("OMP_NUM_THREADS", 1))
    for part in with_halos(int(cells), int(seed), threads, 1e10, F_ESC10_ACG=-1.08):
        write_output_to_hdf5(part, Path(folder) / f"{type(part).__name__}.h5")


if __name__ == "__main__":
    if sys.argv[1] == "box":
        write_box(*sys.argv[2:])
    else:
        side.serve({"ionization": ionization, "seed": seed})
