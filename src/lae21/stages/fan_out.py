"""Do many training jobs in one MPI job. They fill the store, from which their own rules publish."""

from pathlib import Path
from typing import Any

from lae21.formats.atomic import write_text
from lae21.learn import fan_out as mpi
from lae21.stages.launch import call


def fan_out(
    *, jobs: dict[str, dict[str, Any]], files: dict[str, dict[str, Any]], ranks: int, out: Path
) -> None:
    names = list(jobs)
    rank = mpi.fan_out(names, lambda index: call(jobs[names[index]], files[names[index]]), ranks)
    if rank == 0:
        write_text(out, "\n".join(names) + "\n")
