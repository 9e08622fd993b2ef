"""Turns a plan of `pipeline.plans` into the inputs, resources and parameters of a Snakemake rule."""

import gc
import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lae21.errors import InputError
from lae21.pipeline import batches, digests, jobs, paths
from lae21.pipeline.checks import checked, idle_settings
from lae21.pipeline.config_files import check_config_files
from lae21.pipeline.keys import DatasetKey, Geometry, Target
from lae21.pipeline.project import PACKAGE
from lae21.pipeline.resources import LIGHT, machine_mb
from lae21.pipeline.store import MANIFEST
from lae21.pipeline.work import Inputs, Work

Plan = Callable[..., Work]
# The input of an MPI job, and of what waits for one. No stage is given it.
_UNREAD = "after"
_KEPT = {"train": "networks", "trial": "trials of the search", "reionize": "radiative transfers"}


class Rules:
    """The functions that a rule's directives call. `workflow` is Snakemake's own object."""

    def __init__(self, config: Mapping[str, Any], workflow: Any):
        gc.set_threshold(100_000)  # The DAG is many lasting objects, not worth scanning again.
        _or_exit(check_config_files, workflow.configfiles)
        self.run = _or_exit(checked, config)
        self.workflow, self._prefixed = workflow, workflow.modifier.modify_path
        if workflow.is_main_process:
            self._check_records()
            for name in idle_settings(self.run):
                print(f"{name}: no chosen model, survey or instrument uses it", file=sys.stderr)
        in_conda = any(m.name == "CONDA" for m in workflow.deployment_settings.deployment_method)
        launcher = str(PACKAGE / "pipeline" / "launch.py")
        self._launch = ["python" if in_conda else sys.executable, "-P", launcher]
        self._planned = cache(self._plan)

    def inputs(self, plan: Plan) -> Callable[..., Inputs]:
        """The inputs that the plan adds."""
        return lambda wildcards: self._work(plan, wildcards).inputs

    def threads(self, plan: Plan) -> Callable[..., int]:
        """The cores that the plan asks for."""
        return lambda wildcards: self._work(plan, wildcards).resources.threads

    def resources(self, plan: Plan, with_gpu: bool = False) -> dict[str, Callable[..., int]]:
        """Its memory and time, which grow with each attempt, and its GPU."""

        def request(name: str) -> Callable[..., int]:
            return lambda w, attempt: self._work(plan, w).resources.requests(attempt)[name]

        gpu = {"gpu": lambda w: int(self._work(plan, w).resources.on_gpu)} if with_gpu else {}
        return {name: request(name) for name in ("mem_mb", "runtime")} | gpu

    def params(self, plan: Plan) -> dict[str, Callable[..., Any]]:
        """The command, the job's file, and a digest of the job.

        Snakemake reruns a job when a parameter changes, unless its function names `input`. So the
        command does, and the file's name, which also follows the inputs' fingerprints, does not.
        """

        def file(wildcards: Any, **given: Any) -> str:
            work, sides = self._work(plan, wildcards), (given["input"], given["output"])
            watched = [*map(str, sides[0]), *work.user_files]
            return self._job_file(work, _named(sides[0]), _named(sides[1]), watched)

        def digest(wildcards: Any) -> str:
            work = self._work(plan, wildcards)
            return digests.of_values(work.job, _code(work))

        return {"launch": lambda wildcards, input: self._launch, "file": file, "job": digest}

    def waiting(self, plan: Plan, pattern: str) -> Plan:
        """`plan` for a training, which an MPI job may do first and leave in the store."""

        def after_batch(run: Any, key: DatasetKey | None = None, **wildcards: str) -> Work:
            work = plan(run, key, **wildcards) if key else plan(run, **wildcards)
            output = key.path(pattern, **wildcards) if key else pattern.format(**wildcards)
            targets = [str(target) for target in self.workflow.dag_settings.targets] or ["all"]
            if not (batch := batches.batch_of(run, output, targets)):
                return work
            # Not `ancient`: Snakemake does not check the settings of a job behind such an input.
            return replace(
                work,
                inputs=work.inputs | {_UNREAD: paths.BATCH.format(batch=batch)},
                resources=LIGHT,
            )

        return after_batch

    def fan_out(self, run: Any, batch: str) -> Work:
        """The plan of one MPI job, which leaves its results in the store."""
        items, calls = batches.batch(run, batch), {}
        for output, work in items.items():
            read = {
                name: [*map(self._prefixed, held)]
                if isinstance(held, list)
                else self._prefixed(held)
                for name, held in work.inputs.items()
            }
            name = output.removeprefix("results/").removesuffix(".h5")
            calls[name] = self._job_file(work, read, {"out": self._prefixed(output)}, [])
        inputs = sorted({path for work in items.values() for path in work.files})
        job = jobs.FanOut(calls, run.settings.hardware.mpi_ranks)
        return Work(job, batches.rank_resources(run, batch), {_UNREAD: inputs})

    def mpi_resources(self) -> dict[str, Any]:
        """What an MPI job asks for, besides its time."""
        hardware, usual = self.run.settings.hardware, self.resources(self.fan_out)
        wanted = {
            "mpi": "mpiexec",
            "tasks": hardware.mpi_ranks,
            "cpus_per_task": hardware.threads,
            "mem_mb_per_cpu": lambda w, attempt: usual["mem_mb"](w, attempt) // hardware.threads,
            "runtime": usual["runtime"],
            "gpus_per_rank": int(hardware.device == "gpu"),
        }
        if hardware.device == "gpu":
            # SLURM's plugin takes `tasks` for tasks per GPU unless `tasks_per_gpu` is 0.
            nodes = max(1, hardware.mpi_ranks // hardware.gpus_per_node)
            wanted |= {
                "gres": f"gpu:{hardware.mpi_ranks // nodes}",
                "nodes": nodes,
                "tasks_per_gpu": 0,
            }
        return wanted

    def mpi_threads(self, wildcards: Any) -> int:
        """On one machine the ranks share Snakemake's cores, and on a cluster each asks for its own."""
        hardware = self.run.settings.hardware
        is_local = self.workflow.local_exec and self.workflow.is_main_process
        return int(hardware.threads * (hardware.mpi_ranks if is_local else 1))

    def before_start(self) -> None:
        """Refuse a job that this machine cannot hold, and say which results will be replaced."""
        _stop_idle_scheduling(self.workflow.scheduler)
        planned = list(self.workflow.dag.needrun_jobs())
        for job in planned if self.workflow.local_exec else ():
            if (wanted := job.resources.get("mem_mb", 0)) > machine_mb():
                sys.exit(
                    f"{job.rule.name} needs about {wanted / 1000:.0f} GB, and this machine has "
                    f"{machine_mb() / 1000:.0f} GB; lower simulation.cells or the number of maps"
                )
        old = Counter(
            next(
                (
                    what
                    for rule, what in _KEPT.items()
                    if re.search(f"{rule}(_model|_shipped|_inference)*$", job.rule.name)
                ),
                "other results",
            )
            for job in planned
            if any(Path(path).exists() and paths.STORE not in path for path in job.output)
        )
        if old:
            counts = ", ".join(
                f"{what}: {old[what]}" for what in (*_KEPT.values(), "other results") if old[what]
            )
            print(
                f"This run replaces files in results/ ({counts}). The networks, radiative transfer "
                f"and scores that {paths.STORE} holds come back with the settings that made them.",
                file=sys.stderr,
            )

    def _check_records(self) -> None:
        """Without its records Snakemake would take any result as current, whatever the settings."""
        has_results = any(Path(self._prefixed(paths.STORE)).glob(f"*/{MANIFEST}"))
        records = [*Path(".snakemake").glob("metadata.*"), *Path(".snakemake").glob("metadata/*")]
        if has_results and not records and not {"-F", "--forceall", "-t", "--touch"} & {*sys.argv}:
            sys.exit(
                "results/ has no .snakemake/ beside it, which says what settings made it. Copy that "
                "too, or add --forceall, which takes networks from the store, or --touch if you "
                "know that the results are those of these settings"
            )

    def _work(self, plan: Plan, wildcards: Any) -> Work:
        return self._planned(plan, tuple(wildcards.items()))

    def _plan(self, plan: Plan, wildcards: tuple[tuple[str, str], ...]) -> Work:
        """This is where the wildcards of a dataset become its key."""
        given: dict[str, Any] = dict(wildcards)
        if "survey" in given:
            kind = Geometry(given.pop("geometry")), Target(given.pop("target", ""))
            given["key"] = DatasetKey(given.pop("model"), given.pop("survey"), *kind)
        return _or_exit(plan, self.run, **given)

    def _job_file(self, work: Work, inputs: Inputs, outputs: Inputs, watched: list[str]) -> str:
        """Write a job where its launcher can read it: a command line would not hold a large one."""
        read = {name: held for name, held in inputs.items() if name != _UNREAD}
        described = {"kind": type(work.job).__name__, "job": work.job, "code": _code(work)}
        described |= {"inputs": read, "outputs": outputs, "store": self._prefixed(paths.STORE)}
        text, watched = digests.as_json(described), list(map(digests.fingerprint, watched))
        file = Path(paths.NOTES, "jobs", f"{digests.of_values(text, watched)}.json")
        if not file.exists():
            digests.write_note(file, text)
        return str(file)


def one_of(names: Any) -> str:
    """A wildcard constraint, which matches nothing if there are no names."""
    return "|".join(map(re.escape, names)) or "(?!)"


def mpi_command(wildcards: Any, resources: Any) -> str:
    """What starts the ranks. srun must be told their cores, which its plugin hides from it."""
    is_srun = "srun" in resources.mpi.split()[0]
    cores = f" --cpus-per-task {resources.cpus_per_task}" if is_srun else ""
    return f"{resources.mpi} -n {resources.tasks}{cores}"


def _code(work: Work) -> str:
    return digests.of_code(f"pipeline.stages.{work.job.stage}", *sorted({*work.loads}))


def _named(files: Any) -> Inputs:
    return {name: str(f) if isinstance(f, str) else [*map(str, f)] for name, f in files.items()}


def _stop_idle_scheduling(scheduler: Any) -> None:
    """Lift Snakemake's default limit of 100 jobs a second, and leave any other as it is.

    Under a limit, each finished job starts a timer that schedules all jobs anew every second until
    the run ends. After 150 jobs that takes most of a core.
    """
    limit = scheduler.job_rate_limiter
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        scheduler.job_rate_limiter = None


def _or_exit(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """A mistake in the settings ends the run with its own lines, and no traceback."""
    try:
        return function(*arguments, **keywords)
    except InputError as error:
        sys.exit(str(error))
