"""The workflow as a module, from a wheel, and on a user's own boxes."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from lae21 import Realisation, excursion_set
from lae21.commands.init import init_command
from lae21.errors import InputError
from lae21.igm.sources import halo_sum
from lae21.settings.simulation import Simulation

NETWORK = "results/networks/Sh2-deep/wiener.h5"


def test_as_a_module_with_a_prefix(unbuilt, with_networks, root):
    snakefile = unbuilt.folder / "Snakefile"
    snakefile.write_text(
        f"module lae21:\n    snakefile: {str(root / 'Snakefile')!r}\n    config: config\n    prefix: 'inner'\n"
        "use rule * from lae21 as lae21_*\n"
    )
    unbuilt.run(f"inner/{NETWORK}", snakefile=snakefile)
    assert (unbuilt.folder / "inner" / NETWORK).read_bytes() == (
        with_networks.folder / NETWORK
    ).read_bytes()
    assert not unbuilt.results.exists()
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
    assert (tmp_path / "site/lae21/stages/report.html").exists()


def test_init_overwrites_nothing(tmp_path):
    init_command(tmp_path)
    (tmp_path / "config/config.yaml").write_text("models: [H1]")
    with pytest.raises(InputError, match=r"config\.yaml exists"):
        init_command(tmp_path)
    assert (tmp_path / "config/config.yaml").read_text() == "models: [H1]"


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
    assert "boxes/run-1/snapshot.h5" in unbuilt.planned("summary", settings=settings)
