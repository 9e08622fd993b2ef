"""Follow reionization in one box by radiative transfer, resuming a run that was killed."""

import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lae21.formats import products
from lae21.formats.side_folder import SideFolder
from lae21.formats.store import stamp_of
from lae21.igm.states import Ionization, State
from lae21.igm.transfer.cosmological import Progress, Run
from lae21.igm.transfer.history import History
from lae21.igm.transfer.solver import Field
from lae21.igm.transfer.timeline import Timeline
from lae21.settings.transfer import Transfer
from lae21.stages.inputs import Embedded, history_of


def reionize(
    *,
    snapshot: Path,
    embedded: Embedded | None,
    min_mass_msun: float,
    transfer: Transfer,
    out: Path,
    history: Path,
    checkpoint: Path,
    stamp: str,
    checkpoint_s: float = 30.0,
) -> None:
    """Write the outputs to `out` as an Ionization, and the run's course to `history`.

    `checkpoint` is a folder, brought up to date every `checkpoint_s` seconds and removed on
    success. `stamp` must change with the code; the settings and the box are added to it here.
    """
    settings = {"transfer": transfer, "embedded": embedded, "min_mass_msun": min_mass_msun}
    folder = SideFolder(
        checkpoint, stamp_of(f"{stamp} {settings}", *([] if embedded else [snapshot]))
    )
    run = Run(Timeline(history_of(snapshot, embedded, min_mass_msun), transfer), transfer)
    progress = _resumed(folder, run) or run.start()
    saved_at = time.monotonic()
    while (index := progress.field.steps) < len(run.steps):
        if run.advance(progress).is_output:
            folder.write(f"step-{index}", neutral=progress.field.neutral)
        if time.monotonic() - saved_at >= checkpoint_s:
            rate = progress.photons_per_atom_gyr
            folder.write("progress", log=progress.log, rate=rate, **vars(progress.field))
            saved_at = time.monotonic()
    course = run.history(progress)
    products.save(out, Ionization(_states(folder, course)), settings)  # type: ignore[arg-type]
    products.save(history, course, settings)
    folder.remove()


def _resumed(folder: SideFolder, run: Run) -> Progress | None:
    """The saved progress, if it and every output before it are sound."""
    saved = folder.read("progress")
    if not saved or set(saved) != {
        "log",
        "rate",
        *(field.name for field in dataclasses.fields(Field)),
    }:
        return None
    log, rate = saved.pop("log"), saved.pop("rate").item()
    values: dict[str, Any] = {name: v if v.ndim else v.item() for name, v in saved.items()}
    field = Field(**values)
    outputs = (index for index, step in enumerate(run.steps[: field.steps]) if step.is_output)
    return Progress(field, log, rate) if all(folder.read(f"step-{i}") for i in outputs) else None


def _states(folder: SideFolder, course: History) -> Iterator[State]:
    for index in course.is_output.nonzero()[0]:
        if not (saved := folder.read(f"step-{index}")):
            raise OSError(f"{folder.path}: an output was damaged or removed during the run")
        parameters = {"redshift": course.redshift[index], "mean_x_hi": course.x_hi_volume[index]}
        yield State(saved["neutral"], {name: float(value) for name, value in parameters.items()})
