"""`lae21 init`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from lae21.errors import InputError

PARTS = ("Snakefile", "config", "envs", "rules", "workflow")


def init_command(
    directory: Annotated[Path, typer.Argument(help="Where to lay them; it is made if need be.")],
) -> None:
    """Lay the workflow and its configs into a folder. No file is overwritten."""
    package = Path(__file__).parents[1]
    # A wheel carries them inside the package, and a checkout at its top.
    source = package / "project" if (package / "project").is_dir() else package.parents[1]
    candidates = (path for part in PARTS for path in (source / part, *(source / part).rglob("*")))
    files = {directory / path.relative_to(source): path for path in candidates if path.is_file()}
    edited = [
        new for new, old in files.items() if new.exists() and new.read_bytes() != old.read_bytes()
    ]
    if edited:
        raise InputError(
            f"{edited[0]} exists and differs from lae21's; move it, or choose another folder"
        )
    for new, old in files.items():
        if not new.exists():
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(old, new)
    typer.echo(f"The workflow is in {directory}. Run it there with: snakemake --cores all")
