"""Radiative transfer in one box, which resumes if it was killed."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lae21.cosmos import completion
from lae21.cosmos.snapshot import Snapshot
from lae21.formats import products
from lae21.formats.checkpoints import Checkpoints
from lae21.formats.snapshots import load_snapshot
from lae21.igm.states import Ionization, State
from lae21.igm.transfer.cosmological import Progress, Run
from lae21.igm.transfer.history import History
from lae21.igm.transfer.solver import Field
from lae21.igm.transfer.timeline import Timeline
from lae21.pipeline import jobs
from lae21.pipeline.stages.simulate import realise
from lae21.settings.entries import MOST_X_HI, SHARED_X_HI


def reionize(
    job: jobs.Reionize,
    out: Path,
    history: Path,
    checkpoints: Checkpoints,
    snapshot: Path | None = None,
) -> None:
    """Write the outputs to `out` as an Ionization, and the run's course to `history`."""
    run = Run(Timeline(_at_any_redshift(job, snapshot), job.transfer), job.transfer)
    progress = _resumed(checkpoints, run) or run.start()
    while (index := progress.field.steps) < len(run.steps):
        run.advance(progress)
        if index in _kept_steps(run.history(progress)):
            checkpoints.write(f"step-{index}", neutral=progress.field.neutral)
        if checkpoints.is_due():
            rate = progress.photons_per_atom_gyr
            checkpoints.write("progress", log=progress.log, rate=rate, **vars(progress.field))
    course = run.history(progress)
    products.save(out, Ionization(_states(checkpoints, course, job)), job)  # type: ignore[arg-type]
    products.save(history, course, job)


def _at_any_redshift(job: jobs.Reionize, snapshot: Path | None) -> Callable[[float], Snapshot]:
    if job.embedded:
        return partial(realise(job.embedded).snapshot, velocities=False)
    assert snapshot
    now = load_snapshot(snapshot, "density", "halos", "small_halos")
    return partial(completion.rewound, now, min_mass_msun=job.min_mass_msun)


def _resumed(checkpoints: Checkpoints, run: Run) -> Progress | None:
    """The saved progress, if it and every output before it are sound."""
    if not (saved := checkpoints.read("progress")):
        return None
    log, rate = saved.pop("log"), saved.pop("rate").item()
    values: dict[str, Any] = {name: v if v.ndim else v.item() for name, v in saved.items()}
    progress = Progress(Field(**values), log, rate)
    is_sound = all(checkpoints.read(f"step-{i}") for i in _kept_steps(run.history(progress)))
    return progress if is_sound else None


def _kept_steps(course: History) -> list[int]:
    """The outputs, and then the steps before them that are more neutral than H3."""
    x_hi, is_before = course.x_hi_volume, course.is_output.cumsum() == 0
    earlier = (is_before & (x_hi >= SHARED_X_HI) & (x_hi < MOST_X_HI)).nonzero()[0]
    return [*course.is_output.nonzero()[0], *earlier]


def _states(checkpoints: Checkpoints, course: History, job: jobs.Reionize) -> Iterator[State]:
    for index in _kept_steps(course):
        if not (saved := checkpoints.read(f"step-{index}")):
            raise OSError(f"{checkpoints.folder}: an output was damaged or removed during the run")
        parameters = {"redshift": course.redshift[index], "mean_x_hi": course.x_hi_volume[index]}
        parameters["mass_slope"] = job.transfer.mass_slope
        yield State(saved["neutral"], {name: float(value) for name, value in parameters.items()})
