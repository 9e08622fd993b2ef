"""What a change would rerun, from dry runs on a finished `tiny`."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest
import yaml

from lae21.pipeline import digests, jobs
from lae21.pipeline.project import PACKAGE
from lae21.report.items import ITEMS

PAGES = {item.name for item in ITEMS} | {"summary", "report"}
SCORING = {"score", "forecast", "cross_models"} | PAGES
TRAINING = {"train", "training_maps"} | SCORING
BOXES = {"ionize", "reionize", "morphology"}
METHODS = ("lae", "wiener", "smoothed", "pix2pix")
SEARCH = {"trial", "plan_search", "choose_winner"}


@pytest.mark.parametrize(
    ("settings", "must", "may"),
    [
        ({}, set(), set()),
        ({"hardware": {"threads": 2}}, set(), set()),
        ({"forecast": {"hours_per_field": 500}}, {"forecast", "fig7"}, SCORING - {"score", "fig3"}),
        ({"limits": {"ud": 2e42}}, {"dataset", "train"}, TRAINING),
        ({"galaxies": {"mass_scatter_dex": 0.1}}, {"check_galaxies", "dataset"}, TRAINING | SEARCH),
        ({"boxes": {"test": 3}}, {"simulate", "dataset"}, SCORING | BOXES | {"check_galaxies"}),
        ({"transfer": {"clumping": 2}}, {"reionize", "dataset"}, TRAINING | {"morphology"}),
    ],
    ids=["nothing", "threads", "hours", "limit", "scatter", "test boxes", "clumping"],
)
def test_a_setting_reruns_only_what_depends_on_it(tiny, settings, must, may):
    planned = tiny.planned(settings=settings)
    assert must <= set(planned.values()) <= must | may
    if "limits" in settings:
        assert not [path for path in planned if "-deep" in path]
    if "transfer" in settings:
        assert not [path for path in planned if path.startswith("networks/S")]


def test_an_override_retrains_one_model(tiny):
    planned = tiny.planned(settings={"overrides": {"H1": {"pix2pix": {"l1_weight": 50}}}})
    assert {path for path, rule in planned.items() if rule not in SCORING} == {
        "networks/H1-deep/pix2pix.h5",
        "networks/H1-ud/pix2pix.h5",
        "networks/H1-ud-xhi/pix2pix.h5",
    }


def edited(folder, *edits):
    shutil.copytree(PACKAGE, folder / "lae21")
    for name in ("rules", "workflow"):
        shutil.copytree(PACKAGE.parents[1] / name, folder / "lae21/project" / name)
    for module, old, new in edits:
        text = (folder / "lae21" / module).read_text(encoding="utf-8")
        assert old in text
        (folder / "lae21" / module).write_text(text.replace(old, new), encoding="utf-8")
    return {"PYTHONPATH": str(folder)}


def test_an_edit_reruns_only_what_uses_that_code(tiny, tmp_path):
    plot = edited(tmp_path / "a", ("report/spectra.py", "size=(5.2, 3.8)", "size=(5, 4)"))
    assert set(tiny.planned(environment=plot).values()) == {"fig1", "report"}
    network = edited(tmp_path / "b", ("learn/posterior.py", "SLACK = 0.02", "SLACK = 0.03"))
    upstream = [p for p, rule in tiny.planned(environment=network).items() if rule not in SCORING]
    assert len(upstream) == 17 and all(path.endswith("/posterior.h5") for path in upstream)


def test_prose_and_a_new_method_rerun_nothing(tiny, tmp_path):
    edits = [
        ("igm/draws.py", '"""Draw α_esc', '# A comment.\n\n    """We draw α_esc'),
        ("learn/posterior.py", '"""The posterior: a', '"""This is the posterior: a'),
        ("maps/dataset.py", '"""The side of a pixel."""', '"""The width of a pixel."""'),
        ("settings/transfer.py", "The longest time step among", "No step is longer among"),
        ("learn/registry.py", "_METHODS = (", '_METHODS = (Method("new", "new", is_network=True),'),
    ]
    assert not tiny.planned(environment=edited(tmp_path, *edits))


def test_no_science_depends_on_a_plot():
    stages = {job.stage for job in jobs.Job.__subclasses__() if not job.stage.startswith("report.")}
    used = digests.used_by(
        *(f"pipeline.stages.{s}" for s in stages), "learn.pix2pix", "learn.posterior"
    )
    assert ("lae21.igm.transfer.solver", "advance") in used
    assert not [module for module, _ in used if module.startswith("lae21.report")]
    for missing in ("pipeline.stages.nothing", "pipeline.stages.training.nothing"):
        with pytest.raises(LookupError, match=missing):
            digests.used_by(missing)


def test_an_older_file_reruns_its_dependants_and_a_deleted_one_does_not(with_networks, tmp_path):
    run = with_networks.copy(tmp_path)
    states = run.results / "boxes/train0/Sh2.h5"
    states.rename(tmp_path / "states.h5")
    assert not run.planned("networks")
    (tmp_path / "states.h5").rename(states)
    os.utime(states, (states.stat().st_mtime - 1,) * 2)
    os.utime(states.with_name("snapshot.h5"), (1e9, 1e9))
    assert {"fiducial.h5", "networks/Sh2-ud/pix2pix.h5"} <= set(run.planned("networks"))


def test_a_dataset_that_is_swapped_retrains_its_networks(with_networks, tmp_path):
    run = with_networks.copy(tmp_path)
    maps = run.results / "datasets/training"
    shutil.copy2(maps / "Sh2-ud.h5", maps / "Sh2-deep.h5")
    assert set(run.planned("networks")) == {f"networks/Sh2-deep/{m}.h5" for m in METHODS}


def test_going_back_trains_nothing_and_pruning_keeps_what_is_in_use(unbuilt):
    name, other = (
        "networks/H2-deep/pix2pix.h5",
        {"pix2pix": {"epochs": 3}, "transfer": {"clumping": 2}},
    )
    build = partial(unbuilt.run, f"results/{name}")
    assert "This run replaces" not in build()
    first, transfer = (unbuilt.results / name).read_bytes(), unbuilt.stored("boxes/train0/H.h5")
    made_at = transfer.stat().st_mtime_ns
    output = build(settings=other)
    assert (
        "replaces files in results/ (networks: 1, radiative transfers: 1, other results: 1)"
        in output
    )
    assert output.index("This run replaces") < output.index("epoch 3/3")
    newer = unbuilt.stored(name)

    assert "epoch 2/2" not in build()
    assert (unbuilt.results / name).read_bytes() == first and transfer.stat().st_mtime_ns == made_at

    prune = [sys.executable, "-m", "lae21", "prune", unbuilt.folder]
    asked = subprocess.run(prune, input="n\n", capture_output=True, text=True)
    assert name in asked.stdout and newer.exists()
    subprocess.run([*prune, "--yes"], check=True)
    assert not newer.exists() and transfer.exists() and unbuilt.stored(name).exists()


def test_a_job_of_200_boxes_fits_on_a_command_line(unbuilt):
    settings = {"boxes": {"train": 200}, "maps": {"split": "boxes", "train": 200}}
    output = unbuilt.run("results/datasets/All-deep.h5", "-n", "-p", settings=settings)
    commands = [line for line in output.splitlines() if "launch.py" in line]
    assert len(commands) > 600 and max(map(len, commands)) < 1000


def test_draws_are_shown_only_if_a_posterior_has_them(unbuilt):
    settings = {"methods": ["posterior"], "overrides": {"Sh2": {"posterior": {"bins": 0}}}}
    assert not {"draws", "coverage", "reliability"} & set(
        unbuilt.planned(settings=settings).values()
    )
    assert "draws" in unbuilt.planned(settings=settings | {"models": ["Sh2", "Sl2"]}).values()


def test_adding_a_model_leaves_the_others_alone(with_networks):
    planned = with_networks.planned("networks", settings={"models": ["Sh2", "H3"]})
    assert "networks/H3-ud/pix2pix.h5" in planned
    assert not [path for path in planned if "Sh2" in path or "snapshot" in path]


def test_a_bad_setting_stops_the_run_with_one_line(unbuilt):
    output = unbuilt.run(settings={"excursion": {"r_max_mpc": [5, 100]}}, succeeds=False)
    assert "excursion.r_max_mpc: 100 is above half the box" in output
    assert "Traceback" not in output and not unbuilt.results.exists()


def test_a_box_that_cannot_fit_is_refused_with_the_estimate(unbuilt):
    settings = {"simulation": {"box_mpc": 2000, "cells": 1024, "list_mass_msun": 2e8}}
    assert "GB, and this machine has" in unbuilt.run("boxes", settings=settings, succeeds=False)
    assert not list(unbuilt.folder.rglob("*.h5"))


def test_the_paper_preset_has_its_whole_dag(unbuilt, root):
    unbuilt.changes = yaml.safe_load((root / "config/paper.yaml").read_text())
    rules = list(unbuilt.planned().values())
    assert (rules.count("trial"), rules.count("dataset"), rules.count("simulate")) == (200, 14, 1)


def test_results_without_their_records_are_not_taken_as_current(with_networks, tmp_path):
    run = with_networks.copy(tmp_path)
    shutil.rmtree(run.folder / ".snakemake")
    assert "results/ has no .snakemake/" in run.run("networks", "-n", succeeds=False)
    assert "epoch" not in run.run(
        "results/networks/Sh2-ud/pix2pix.h5", "--forceall", "--quiet", "rules"
    )


def test_a_new_method_is_one_module_and_one_line(with_datasets, tmp_path):
    line = '_METHODS = (Method("mine", "mine", is_network=True),'
    environment = edited(tmp_path / "code", ("learn/registry.py", "_METHODS = (", line))
    shutil.copy(PACKAGE / "learn/lae.py", tmp_path / "code/lae21/learn/mine.py")
    run, settings = with_datasets.copy(tmp_path), {"methods": ["mine"], "surveys": ["ud"]}
    run.run("summary", "training", settings=settings, environment=environment)
    methods = json.loads((run.results / "summary.json").read_text())["models"]["Sh2-ud"]["methods"]
    assert methods["mine"]["snr"] == methods["lae"]["snr"] > 0
