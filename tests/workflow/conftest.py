"""Real runs of the workflow, each in a folder whose path has a space."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from lae21.pipeline import launch
from lae21.pipeline.store import entries

ROOT = Path(__file__).parents[2]
# `tiny`, cut down to one box with the paper's split, one model and one kind of network.
CUT_DOWN = {
    "models": ["Sh2"],
    "methods": ["pix2pix"],
    "line": {"photons": 1000},  # which asks for the paper's galaxies
    "x_hi_maps": "none",
    "maps": {"split": "axes"},
    "search": {"in_report": False},
    "forecast": {"compare_with": []},
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With pytest-xdist, each shared run is made by one worker only."""
    for item in items:
        if shared := [name for name in ("tiny", "with_datasets") if name in item.fixturenames]:
            item.add_marker(pytest.mark.xdist_group(shared[0]))


@dataclass
class Workflow:
    folder: Path
    changes: dict
    preloaded: dict

    @property
    def results(self):
        return self.folder / "results"

    def command(self, *arguments, settings=None, snakefile=ROOT / "Snakefile"):
        files = [ROOT / "config/tiny.yaml"]
        for name, content in (("base", self.changes), ("extra", settings)):
            if content:
                files.append(self.folder / f"{name}.yaml")
                files[-1].write_text(yaml.safe_dump(content))
        where = ["--snakefile", snakefile, "--directory", self.folder]
        return [
            sys.executable,
            "-m",
            "snakemake",
            *map(str, [*arguments, *where, "--configfile", *files]),
        ]

    def start(self, *arguments, environment=None, cores=2, **options):
        command = self.command(*arguments, "--cores", cores, "--scheduler", "greedy", **options)
        inherited = {k: v for k, v in os.environ.items() if k != "SNAKEMAKE_PROFILE"}
        inherited["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{inherited['PATH']}"
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            command, env=inherited | (environment or {}), start_new_session=True, **output
        )

    def run(self, *arguments, succeeds=True, environment=None, **options):
        """Run with the libraries preloaded. `start` gives plain processes, which can be killed."""
        environment = self.preloaded | (environment or {})
        paths = dict.fromkeys([environment["PYTHONPATH"], self.preloaded["PYTHONPATH"]])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        process = self.start(*arguments, environment=environment, **options)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output[-6000:]
        return output

    def planned(self, *arguments, **options):
        """The rule that would make each output, by its path under results/."""
        jobs = re.findall(
            r"^(?:local)?rule (\w+):\n(?: .*\n)*?    output: (.*)",
            self.run(*arguments, "-n", **options),
            re.M,
        )
        return {
            path.removeprefix("results/"): rule
            for rule, paths in jobs
            for path in paths.split(", ")
        }

    def stored(self, name):
        """The file in the store that the result at this path under results/ is a copy of."""
        (entry,) = (e for e in entries(self.results / ".store") if e.title == name and e.is_in_use)
        return entry.folder / "out.h5"

    def copy(self, folder):
        shutil.copytree(self.folder, folder / "a copy")
        return Workflow(folder / "a copy", self.changes, self.preloaded)


def _empty(factory, changes, preloaded):
    folder = factory.mktemp("run") / "my run"
    folder.mkdir()
    return Workflow(folder, changes, preloaded)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def preloaded():
    """An environment in which Snakemake and its jobs start with their libraries loaded."""
    helpers = Path(__file__).with_name("preloading")
    # A socket needs a short path.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/jobs")
        listener.listen()
        with subprocess.Popen(
            [sys.executable, helpers / "server.py", launch.__file__],
            stdin=subprocess.PIPE,
            env=os.environ | {"LISTENER": str(listener.fileno())},
            pass_fds=[listener.fileno()],
        ):
            listener.close()  # So that jobs fail, and do not wait, if the server has died.
            paths = filter(None, [str(helpers), os.environ.get("PYTHONPATH")])
            yield {"PYTHONPATH": os.pathsep.join(paths), "PRELOADED_AT": f"{folder}/jobs"}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory, preloaded):
    workflow = _empty(tmp_path_factory, {}, preloaded)
    # One job at a time compiles, or two would each spend half a minute on the same code.
    first = (f"results/networks/H2-deep/{method}.h5" for method in ("pix2pix", "posterior"))
    workflow.run(*first, cores=1)
    workflow.run()
    few = {"models": ["H2", "Sh3"], "surveys": ["ud"]}
    workflow.run("volumes", settings=few)
    return workflow


@pytest.fixture
def unbuilt(tmp_path_factory, preloaded):
    return _empty(tmp_path_factory, CUT_DOWN, preloaded)


@pytest.fixture(scope="session")
def with_datasets(tmp_path_factory, preloaded):
    workflow = _empty(tmp_path_factory, CUT_DOWN, preloaded)
    workflow.run("datasets")
    return workflow


@pytest.fixture(scope="session")
def with_networks(with_datasets, tmp_path_factory):
    """Trained without MPI."""
    workflow = with_datasets.copy(tmp_path_factory.mktemp("run"))
    workflow.run("networks")
    return workflow
