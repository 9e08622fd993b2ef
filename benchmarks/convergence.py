"""One box's large-scale power, r and hours on several grids, which share its phases.

    ./run python benchmarks/convergence.py FOLDER 64 128 256

Each grid is a run of the workflow with the paper's split, so that one box serves, and maps of 64².
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import yaml

from lae21.evaluate.forecasts import forecast_results
from lae21.evaluate.results import Results
from lae21.forecast.instrument import Coverages
from lae21.formats import products
from lae21.igm.states import Ionization
from lae21.settings.forecast import Forecast

LARGE_PER_MPC = 0.11
MODELS = {"H2": "H", "Sh2": "Sh2"}  # with the files of their states
CONFIG = {
    "models": list(MODELS),
    "surveys": ["deep"],
    "methods": [],
    "boxes": {"train": 1, "validation": 0, "test": 0},
    "maps": {"split": "axes", "train": 96, "validation": 48, "test": 192},
    "all_models": {"models": []},
    "forecast": {"compare_with": []},
}


def run(folder, simulation, cores):
    folder.mkdir(parents=True, exist_ok=True)
    config = folder.resolve() / "config.yaml"
    config.write_text(yaml.safe_dump(CONFIG | {"simulation": simulation}))
    targets = [f"results/scores/{model}-deep.h5" for model in MODELS] + ["results/instruments.h5"]
    line = ["snakemake", *targets, "-s", Path(__file__).parents[1] / "Snakefile", "-d", folder]
    subprocess.run([*line, "--configfile", config, "--cores", cores], check=True)


def row(results, model):
    found = products.load(results / f"scores/{model}-deep.h5", Results)
    coverages = products.load(results / "instruments.h5", Coverages)
    forecast = forecast_results(found, coverages, Forecast()).instruments[coverages.main]
    is_large, spectrum = found.k_per_mpc < LARGE_PER_MPC, found.truth.power
    power = spectrum.value[is_large].mean()
    error = np.linalg.norm(spectrum.error[is_large]) / is_large.sum()
    states = products.load_each(results / f"boxes/train0/{MODELS[model]}.h5", Ionization, "states")
    nearest = min(states, key=lambda state: abs(state.parameters["mean_x_hi"] - 0.2))
    r, hours = found.methods["smoothed"].score.r, forecast["smoothed"].hours_to_detect
    return (
        f"{found.mean_x_hi.value:.3f} | {found.n_lae.value:.0f} | {r.value:.3f} ± {r.error:.3f} "
        f"| {power:.0f} ± {error:.0f} | {hours:.0f} | {np.mean(nearest.neutral_fraction > 0.9):.1%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cells", type=int, nargs="+")
    parser.add_argument("--phase-cells", type=int, default=256)
    parser.add_argument("--cores", default="all")
    given = parser.parse_args()
    for cells in given.cells:
        simulation = {"cells": cells, "phase_cells": given.phase_cells}
        run(given.folder / str(cells), simulation, given.cores)
    print("| Model | Cells | x_HI | LAEs | r | Power | Hours | x_HI > 0.9 |\n" + "|---" * 8 + "|")
    for model in MODELS:
        for cells in given.cells:
            print(f"| {model} | {cells}³ | {row(given.folder / str(cells) / 'results', model)} |")


if __name__ == "__main__":
    main()
