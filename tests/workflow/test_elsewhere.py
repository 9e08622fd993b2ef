"""The workflow as a module, from a wheel, and on a user's own boxes."""

import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from lae21 import Realisation, excursion_set
from lae21.commands.init import init_command
from lae21.errors import InputError
from lae21.formats import products
from lae21.igm.sources import halo_sum
from lae21.igm.states import Ionization
from lae21.settings.simulation import Simulation

NETWORK = "results/networks/Sh2-deep/wiener.h5"


def test_as_a_module_with_a_prefix(unbuilt, with_networks, root):
    snakefile = unbuilt.folder / "Snakefile"
    snakefile.write_text(
        f"module lae21:\n    snakefile: {str(root / 'Snakefile')!r}\n    config: config\n    prefix: 'inner'\n"
        "use rule * from lae21 as lae21_*\nonstart:\n    lae21.RULES.before_start()\n"
        "    print('is limited:', bool(workflow.scheduler.job_rate_limiter))\n"
    )
    assert "is limited: False" in unbuilt.run(f"inner/{NETWORK}", snakefile=snakefile)
    assert (unbuilt.folder / "inner" / NETWORK).read_bytes() == (
        with_networks.folder / NETWORK
    ).read_bytes()
    assert not unbuilt.results.exists()
    again = unbuilt.run(
        f"inner/{NETWORK}",
        "--forcerun",
        "lae21_train",
        "--max-jobs-per-timespan",
        "5/1s",
        snakefile=snakefile,
    )
    assert "is limited: True" in again
    assert "This run replaces files in results/ (networks: 1)" in again
    assert (
        unbuilt.planned("lae21_all", snakefile=snakefile)["inner/results/report.html"]
        == "lae21_report"
    )


def test_from_a_wheel(unbuilt, root, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=root,
        check=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    installed = {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run(
        [sys.executable, "-m", "lae21", "init", unbuilt.folder], env=installed, check=True
    )
    output = unbuilt.run(
        "boxes", "--printshellcmds", snakefile=unbuilt.folder / "Snakefile", environment=installed
    )
    assert str(tmp_path / "site") in output
    assert "report.html" in unbuilt.planned(
        snakefile=unbuilt.folder / "Snakefile", environment=installed
    )
    assert (tmp_path / "site/lae21/report/page.html").exists()


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "Snakefile").write_text('include: "rules/common.smk"')
    with pytest.raises(InputError, match=r"Snakefile exists"):
        init_command(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["Snakefile"]
    (tmp_path / "Snakefile").unlink()
    init_command(tmp_path)
    (tmp_path / "config/config.yaml").write_text("models: [H1]")
    init_command(tmp_path)
    assert (tmp_path / "config/config.yaml").read_text() == "models: [H1]"
    assert "config.yaml, which differs" in capsys.readouterr().out
    assert not (tmp_path / "rules").exists()


def test_a_survey_a_model_and_an_instrument_from_the_config_alone(with_datasets, tmp_path):
    run, table = with_datasets.copy(tmp_path), "my $\\x$ <b> {array}.csv"
    antennas = 40.0 * np.argwhere(np.random.default_rng(0).random((9, 9)) < 0.5)
    np.savetxt(run.folder / table, antennas, delimiter=",", header="east,north", comments="")
    own = {
        "surveys": {"thin": {"like": "deep", "depth_mpc": 20}},
        "models": {"Late": {"like": "Sh3", "x_hi": [0.35, 0.4]}},
        "instruments": {"Mini": {"antennas": table, "diameter_m": 20, "latitude_deg": -27}},
    }
    forecast = {"instrument": "Mini", "compare_with": [table], "antenna_diameter_m": 10}
    settings = {
        "define": own,
        "surveys": ["deep", "thin"],
        "models": ["Sh2", "Late"],
        "methods": [],
    }
    settings["forecast"] = forecast | {"latitude_deg": -27}
    run.run("summary", "noise", "fig9", "fig4", settings=settings)
    summary = json.loads((run.results / "summary.json").read_text())
    models = summary["models"]
    assert list(models) == ["Sh2-deep", "Sh2-thin", "Late-deep", "Late-thin"]
    assert models["Sh2-thin"]["n_lae"] == pytest.approx(models["Sh2-deep"]["n_lae"] / 2, rel=0.2)
    assert 0.33 < models["Late-deep"]["mean_x_hi"] < 0.42
    wiener = models["Late-thin"]["methods"]["wiener"]
    assert wiener["r"] > 0.3 and summary["forecast"]["instrument"] == "Mini"
    assert wiener["snr"] == wiener["instruments"]["Mini"]["snr"] > 0
    assert wiener["instruments"][table]["snr"] > 0

    assert not run.planned("summary", settings=settings)
    np.savetxt(run.folder / table, 2 * antennas, delimiter=",", header="east,north", comments="")
    os.utime(run.folder / table, (1e9, 1e9))
    assert run.planned("summary", settings=settings)["instruments.h5"] == "instrument"


def test_an_imported_box_drives_h_s_and_a_model_of_its_own(unbuilt):
    box, folder = Realisation(9, Simulation(cells=36)).snapshot(), unbuilt.folder / "my box"
    photons = halo_sum(box, lambda mass: mass)
    folder.mkdir()
    np.save(folder / "density.npy", box.density)
    np.save(
        folder / "neutral_fraction.npy",
        excursion_set(0.95 * photons / photons.mean(), box.density, box_mpc=160, r_max_mpc=20),
    )
    halos = np.column_stack([box.halos.mass_msun, box.halos.position_mpc])
    np.savetxt(folder / "halos.csv", halos, delimiter=",", header="mass,x,y,z", comments="")
    conventions = {
        "axis_order": "xyz",
        "cell_origin": "corner",
        "length_unit": "Mpc",
        "mass_unit": "Msun",
    }
    source = {"format": "plain", "paths": ["my box"], **conventions}
    mine = {
        "sources": [source],
        "model": "Mine",
        "redshift": 6.6,
        "box_mpc": 160,
        "cosmology": "planck18",
    }
    settings = {
        "imports": {"run-1": mine},
        "boxes": {"train": 0},
        "models": ["Mine", "H2", "Sh2"],
        "surveys": ["ud"],
        "methods": [],
    }
    unbuilt.run("summary", settings=settings)
    models = json.loads((unbuilt.results / "summary.json").read_text())["models"]
    assert list(models) == ["Mine-ud", "H2-ud", "Sh2-ud"]
    assert all(model["methods"]["wiener"]["r"] > 0.3 for model in models.values())

    assert not unbuilt.planned("summary", settings=settings)
    np.save(folder / "density.npy", box.density.T)
    os.utime(folder / "density.npy", (1e9, 1e9))
    assert "boxes/run-1/snapshot.h5" in unbuilt.planned("summary", settings=settings)


def test_real_surveys_at_two_redshifts_from_ionized_to_nearly_neutral(unbuilt):
    late = {"x_hi": [0, 0.01]}
    own = {"models": {"Late": late, "Bubbly": {"x_hi": [0.85, 0.9]}}}
    own["surveys"] = {"nb1010": {"like": "nb921", "filter": "nb1010", "limit_mag": 26.5}}
    unbuilt.changes = {key: value for key, value in unbuilt.changes.items() if key != "line"}
    settings = {"define": own, "models": list(own["models"]), "surveys": ["nb816", "nb1010"]}
    settings["simulation"] = {"list_mass_msun": 5e9}
    # Cells of 5 Mpc that are partly ionized hold no bubble at this x_HI, and so show no LAE.
    settings["normalisation"] = {"partial_cells": False}
    unbuilt.run("summary", settings=settings | {"methods": []})
    models = json.loads((unbuilt.results / "summary.json").read_text())["models"]
    assert [round(models[f"Late-{s}"]["redshift"], 2) for s in ("nb816", "nb1010")] == [5.73, 7.30]
    assert models["Late-nb816"]["mean_x_hi"] < 0.015 < 0.8 < models["Bubbly-nb1010"]["mean_x_hi"]
    # SILVERRUSH I found 69 per deg² to this limit, and XIII's catalogues are denser.
    assert 70 < models["Late-nb816"]["n_lae"] / 1.21 < 140
    assert models["Bubbly-nb816"]["n_lae"] < 0.2 * models["Late-nb816"]["n_lae"]
    assert not (unbuilt.results / "boxes").exists()


def test_a_very_neutral_model_of_radiative_transfer(unbuilt):
    own = {"models": {"Early": {"ionization": "transfer", "x_hi": [0.7, 0.9]}}}
    unbuilt.run("ionization", settings={"define": own, "models": ["Early"]})
    states = products.load(unbuilt.results / "boxes/train0/Early.h5", Ionization).states
    assert sum(0.7 < state.neutral_fraction.mean() < 0.9 for state in states) >= 10
