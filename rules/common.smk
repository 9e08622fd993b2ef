"""Checked settings, and the functions that turn a rule into a call of one stage of lae21."""

import dataclasses
import functools
import json
import re
import sys
from pathlib import Path

from lae21.errors import InputError
from lae21.formats.importers.files import input_files
from lae21.seeds import seed_of
from lae21.settings.consistency import target_conflicts
from lae21.settings.forecast import COVERAGE_SETTINGS
from lae21.settings.load import load_settings
from lae21.settings.run import ALL_MODELS, H_MODELS, S_MODELS
from lae21.settings.search import SEARCHED
from lae21.workflow import needs, sources
from lae21.workflow.contents import Contents
from lae21.workflow.layout import SPLITS, VOLUMES, Layout, Task

try:
    S = load_settings(config)
except InputError as error:
    sys.exit(str(error))

LAYOUT = Layout(S)
CONTENTS = Contents(LAYOUT)
ON_GPU = S.hardware.device == "gpu"
ENVIRONMENT = "../envs/cpu.yaml"
TRAINING_ENVIRONMENT = "../envs/cuda.yaml" if ON_GPU else ENVIRONMENT
IN_CONDA = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
PYTHON = "python" if IN_CONDA else sys.executable
LAUNCHER = str(sources.PACKAGE / "stages" / "launch.py")
STAGE = "{PYTHON:q} -P {LAUNCHER:q} {params.job:q} {params.files:q} --threads {threads} --log {log:q}"
TRAINING_STAGE = STAGE + " --gpu {resources.gpu}"
# With a GPU, SLURM's plugin takes `tasks` for tasks per GPU unless `tasks_per_gpu` is 0.
RANK_PLACES = (
    {
        "gres": f"gpu:{min(S.hardware.gpus_per_node, S.hardware.mpi_ranks)}",
        "nodes": max(1, S.hardware.mpi_ranks // S.hardware.gpus_per_node),
        "tasks_per_gpu": 0,
    }
    if ON_GPU
    else {}
)
RULES_FOLDER = Path(str(workflow.current_basedir))


wildcard_constraints:
    kind=f"({VOLUMES})?",
    box="[^/]+",
    dataset=r"\w+-(deep|ud)",
    task=r"\w+-(deep|ud)(-xhi)?",
    method="lae|wiener|pix2pix|posterior|bubbles",
    round="[123]",
    index=r"\d+",


def one_of(names):
    """A wildcard constraint, which matches nothing if there are no names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def check(target):
    """Stop for a mistake in the settings that matters only to `target`."""
    if mistakes := list(target_conflicts(S, target)):
        sys.exit("\n".join(mistakes))


def described(stage, settings, *modules):
    """All that a job's result depends on, besides its input files."""
    return {"stage": stage, "code": sources.digest(f"stages.{stage}", *modules), "settings": settings}


def as_json(value):
    return json.dumps(value, default=dataclasses.asdict)


def job(stage, settings=lambda w: {}, *modules):
    """The parameter that reruns a rule: one string, since the trigger overlooks richer values."""
    return lambda wildcards: as_json(described(stage, settings(wildcards), *modules))


def files(wildcards, input, output):
    """A rule's named files, as its stage's arguments."""
    return as_json(named_paths(input, output))


def named_paths(*groups):
    return {name: p if isinstance(p, str) else list(p) for group in groups for name, p in group.items()}


def request(resource, need):
    """`need` is a `Needs`, or a function of the wildcards that gives one."""
    return lambda wildcards, attempt: (need(wildcards) if callable(need) else need).requests(attempt)[resource]


def memory(need):
    return request("mem_mb", need)


def minutes(need):
    return request("runtime", need)


def refuse_what_cannot_fit():
    if not workflow.local_exec:
        return
    for planned in workflow.dag.needrun_jobs():
        if (wanted := planned.resources.get("mem_mb", 0)) > needs.machine_mb():
            sys.exit(
                f"{planned.rule.name} needs about {wanted/1000:.0f} GB, and this machine has "
                f"{needs.machine_mb()/1000:.0f} GB; lower simulation.cells or the number of maps"
            )


# Boxes and their ionization


QUICK_LOOKS = [f"results/boxes/{box}/quick_look.png" for box in S.imports]


def snapshot_of(box):
    return f"results/boxes/{box}/snapshot.h5"


def ionization_of(box, model):
    return f"results/boxes/{box}/{'H' if model in H_MODELS else model}.h5"


def embedded(box):
    if box in S.imports:
        return None
    return {"seed": seed_of(S.seed, box), "simulation": S.simulation, "cosmology": S.cosmology}


def on_box(stage, repeats=1):
    return lambda w: needs.on_boxes(S, stage, [w.box], repeats)


def on_fiducial(stage):
    return lambda w: needs.on_boxes(S, stage, LAYOUT.fiducial_boxes)


def imported_job(box):
    # The split decides only which datasets use the box.
    settings = {"box": dataclasses.replace(S.imports[box], split="train")}
    return lambda wildcards: as_json(described("adopt_box", settings | {"min_mass_msun": S.simulation.min_mass_msun}))


def transfer_files(wildcards, input, output):
    folder = Path(output.out).with_name(".transfer-checkpoint")
    return as_json(named_paths(input, output) | {"checkpoint": str(folder)})


# Datasets


def task_of(w):
    return Task(w.get("task") or w.dataset, w.get("kind", ""))


def dataset_of(task):
    return f"results/{task.kind}datasets/{task.dataset}.h5"


def dataset_sources(w):
    if w.kind:
        check("volumes")
    parts = LAYOUT.parts(task_of(w))
    return {
        "snapshots": [snapshot_of(part["box"]) for part in parts],
        "ionizations": [ionization_of(part["box"], part["model"]) for part in parts],
    }


def recipe(w):
    task, follow_up = task_of(w), S.volumes.spectroscopy
    return {
        "recipe": {
            "name": task.name,
            "parts": LAYOUT.parts(task),
            "pixels": S.maps.pixels,
            "depth_mpc": follow_up.depth_mpc if task.kind else S.maps.depth_mpc,
            "limit_erg_s": getattr(S.limits, task.survey),
            "seed": S.seed,
            "spectroscopy": follow_up if task.kind else None,
            "variations": S.all_models if task.model == ALL_MODELS else None,
        }
    }


def dataset_needs(w):
    task = task_of(w)
    boxes = [part["box"] for part in LAYOUT.parts(task)]
    return needs.for_dataset(S, boxes, LAYOUT.pixels(task, *SPLITS))


# Training. An item is one network or trial: its name, its job, its input files and its needs.


@dataclasses.dataclass
class Item:
    name: str
    job: dict
    inputs: dict
    needs: needs.Needs


def network_of(task, method):
    return f"results/{task.kind}networks/{task.name}/{method}.h5"


def training_needs(task, network):
    pixels = LAYOUT.pixels(task, "train", "validation")
    return needs.for_training(S, network, pixels, LAYOUT.shape(task))


@functools.cache
def network_item(task, method):
    network, overrides = LAYOUT.network_settings(task, method), LAYOUT.overrides(task, method)
    name = f"{task.name}/{method}"
    settings = {
        "name": name,
        "method": method,
        "target": task.target,
        "settings": network or {},
        "overrides": overrides,
        "seed": seed_of(S.seed, name),
        "mixed_precision": bool(network) and S.hardware.mixed_precision,
        "with_census": task.model == ALL_MODELS and method == "posterior",
    }
    inputs = {"dataset": dataset_of(task)}
    if method == "pix2pix" and S.search.use_winner:
        inputs["winner"] = "results/search/ranking.h5"
    need = training_needs(task, network and dataclasses.replace(network, **overrides))
    return Item(f"{task.kind}networks/{name}", described("train", settings, f"learn.{method}"), inputs, need)


@functools.cache
def trial_item(round, index):
    check("search")
    task, name = Task(f"{S.search.model}-{S.search.survey}"), f"search/round{round}/trial{index}"
    fixed = {k: v for k, v in dataclasses.asdict(S.pix2pix).items() if k not in SEARCHED}
    settings = {
        "name": name,
        "index": int(index),
        "settings": fixed,
        "seed": S.seed,
        "mixed_precision": S.hardware.mixed_precision,
    }
    largest = dataclasses.replace(S.pix2pix, **{key: getattr(S.search, key)[1] for key in SEARCHED})
    inputs = {"dataset": dataset_of(task), "plan": f"results/search/round{round}/plan.h5"}
    return Item(name, described("trial", settings, "learn.pix2pix"), inputs, training_needs(task, largest))


def item_of(w):
    return trial_item(w.round, w.index) if w.get("round") else network_item(task_of(w), w.method)


def trials_of(*rounds):
    return [f"results/search/round{r}/trial{i}.h5" for r in rounds for i in range(S.search.trials[r - 1])]


def search_settings():
    return dataclasses.replace(S.search, in_report=False, use_winner=False)


def ticket_of(item):
    return f"results/.store/{item.name}.ticket"


def item_files(wildcards, input, output):
    # The ticket lies beside the item's place in the store.
    ticket = next(Path(path) for path in input if path.endswith(".ticket"))
    return as_json(named_paths(input, output) | {"stored": str(ticket.with_suffix(".h5"))})


@functools.cache
def batch_items(batch):
    """The items of one MPI job. The longest go first, so that no rank is left with one at the end."""
    if batch.startswith("search"):
        round = int(batch[-1])
        return [trial_item(round, index) for index in range(S.search.trials[round - 1])]
    tasks = LAYOUT.tasks(VOLUMES) if batch == "volumes" else LAYOUT.map_tasks()
    pairs = [(t, m) for t in tasks for m in LAYOUT.methods(t) if LAYOUT.network_settings(t, m)]
    return sorted((network_item(*pair) for pair in pairs), key=lambda item: -item.needs.minutes)


def batch_of(name):
    """The MPI job that trains an item, if any. A run that wants only some networks has none."""
    if S.hardware.mpi_ranks < 2:
        return None
    if name.startswith("search/"):
        return "search" + name.split("/")[1][-1]
    asked = {str(target) for target in workflow.dag_settings.targets} or {"all"}
    batch, wanted_by = "networks", {"all", "networks", "scores", "figures", "tables", "report"}
    if name.startswith(VOLUMES):
        batch, wanted_by = "volumes", {"volumes"}
    return batch if asked & wanted_by and any(item.name == name for item in batch_items(batch)) else None


def item_needs(w):
    item = item_of(w)
    return needs.LIGHT if batch_of(item.name) else item.needs


def trains_on_gpu(w):
    return ON_GPU and w.get("method") not in ("lae", "wiener", "bubbles") and not batch_of(item_of(w).name)


def batch_inputs(batch):
    return list(dict.fromkeys(path for item in batch_items(batch) for path in item.inputs.values()))


def batch_files(wildcards, input, output):
    actual = dict(zip(batch_inputs(wildcards.batch), input))
    each = {
        item.name: {name: actual[path] for name, path in item.inputs.items()}
        | {"stored": str(Path(output.out).parent / f"{item.name}.h5")}
        for item in batch_items(wildcards.batch)
    }
    return as_json({"files": each, "out": output.out})


def batch_needs(w):
    each, ranks = [item.needs for item in batch_items(w.batch)], S.hardware.mpi_ranks
    longest = max(need.minutes for need in each)
    return needs.Needs(max(n.memory_mb for n in each), longest + sum(n.minutes for n in each) / ranks)


# Scores and reports


def scores_of(task):
    return f"results/{task.kind}scores/{task.name}.h5"


def forecast_of(task):
    return f"results/{task.kind}forecasts/{task.name}.h5"


def scored_networks(task):
    found = {method: network_of(task, method) for method in LAYOUT.methods(task)}
    if S.has_shared_network and not task.kind and task.target == "brightness" and task.model != ALL_MODELS:
        found["all-models"] = network_of(Task(f"{ALL_MODELS}-{task.survey}"), "posterior")
    return found


def score_job(wildcards):
    task = task_of(wildcards)
    settings = {"labels": list(scored_networks(task)), "name": task.name, "target": task.target, "seed": S.seed}
    if task.kind:
        settings |= {"spectroscopy": S.volumes.spectroscopy, "redshift_errors": S.volumes.redshift_errors}
    return as_json(described("score", settings))


def score_needs(w):
    return needs.for_scoring(LAYOUT.pixels(task_of(w), "test"), len(LAYOUT.shape(task_of(w))))


def products_of(group, kind=""):
    """The files behind each group of results that figures and tables read."""
    h_boxes = LAYOUT.boxes("H2")
    return {
        "scores": [scores_of(task) for task in LAYOUT.tasks(kind)],
        "x_hi_scores": [scores_of(task) for task in LAYOUT.x_hi_tasks()],
        "shared_scores": [scores_of(task) for task in LAYOUT.shared_tasks()],
        "forecasts": [forecast_of(task) for task in LAYOUT.tasks(kind)],
        "matrix": ["results/scores/matrix.h5"],
        "emitters": ["results/emitters.h5"],
        "histories": [f"results/boxes/{box}/history.h5" for box in h_boxes],
        "bubbles": ["results/scores/bubble_sizes.h5"],
        "ranking": ["results/search/ranking.h5"],
    }[group]


def path_of(exhibit):
    folder, suffix = ("figures", "png") if exhibit.is_figure else ("tables", "csv")
    return f"results/{exhibit.kind}{folder}/{exhibit.name}.{suffix}"


def caption_of(exhibit):
    return f"../workflow/report/{exhibit.name}.rst"


def exhibit_job(exhibit):
    settings = {"module": exhibit.module, "name": exhibit.name, "kind": exhibit.kind}
    settings |= {"options": {key: getattr(S, key) for key in exhibit.settings}}
    return job("exhibit", lambda w: settings, exhibit.module)


def report_job(kind):
    def settings(w):
        shown = CONTENTS.shown(kind)
        captions = [(RULES_FOLDER / caption_of(e)).read_text(encoding="utf-8") for e in shown]
        recorded = {k: v for k, v in dataclasses.asdict(S).items() if k != "hardware"}
        return {"titles": [e.title for e in shown], "captions": captions, "settings": recorded, "kind": kind}

    return job("report", settings)
