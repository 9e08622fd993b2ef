"""Draw one figure, or write one table."""

import csv
from importlib import import_module
from pathlib import Path
from typing import Any

from lae21.formats.atomic import replacing
from lae21.formats.groups import load_groups


def exhibit(
    *, module: str, name: str, kind: str, options: dict[str, Any], out: Path, **groups: list[Path]
) -> None:
    made = getattr(import_module(f"lae21.{module}"), name)(
        **load_groups(groups, bool(kind)), **options
    )
    with replacing(out) as scratch:
        if out.suffix == ".png":
            made.savefig(scratch, dpi=110)
            return
        with scratch.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, list({column: None for row in made for column in row}))
            writer.writeheader()
            writer.writerows({key: _cell(value) for key, value in row.items()} for row in made)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        # A spreadsheet would run a name such as "=array.txt" as a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@")) else value
    if value is None or value != value:
        return ""
    return str(value) if isinstance(value, int) else f"{float(f'{float(value):.3g}'):g}"
