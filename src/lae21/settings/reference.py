"""The manual of settings, from the settings themselves.

python -m lae21.settings.reference > config/README.md
"""

import dataclasses
import inspect
import json
from collections.abc import Iterator
from typing import Any

from lae21.settings.entries import AntennaArray, Model
from lae21.settings.imports import ImportedBox, Source
from lae21.settings.run import Settings
from lae21.settings.surveys import SurveyDesign

HEAD = """\
# Settings

`config.yaml` is always read, and a preset or your own file is merged over it:

    ./run snakemake --cores all --configfile config/workstation.yaml
    ./run snakemake --cores all --config 'models=[Sh2]' 'forecast={hours_per_field: 1000}'

Name targets before `--config` or `--configfile`. Settings are checked before any job starts, and an
unknown key is an error. Lengths are comoving Mpc without h. † marks a reconstruction: a formula or
value that was not checked against the paper or its sources.

| Preset | For |
|---|---|
| `tiny.yaml` | Tests. Its results mean nothing, and its networks are marked as toys. |
| `config.yaml` | The default: H2 and Sh2 for `deep`, `nb921` and `ud`, at 64³. |
| `paper-galaxies.yaml` | The same with the paper's galaxies, and its two surveys alone. |
| `paper-cpu.yaml` | The paper's grids and network for H2 and Sh2, with as much training as a processor allows. |
| `workstation.yaml` | The paper's 14 datasets, galaxies and x_HI maps, at 128³. |
| `paper.yaml` | The paper's sizes, galaxies, split and search. It needs a GPU cluster. |
"""
ROOTS = {
    "": Settings,
    "define.models.NAME": Model,
    "define.surveys.NAME": SurveyDesign,
    "define.instruments.NAME": AntennaArray,
    "imports.NAME": ImportedBox,
    "imports.NAME.sources": Source,
}


def reference() -> str:
    """The text of config/README.md."""
    return "\n".join([HEAD, *(text for root in ROOTS.items() for text in _sections(*root))])


def _sections(path: str, kind: Any) -> Iterator[str]:
    fields = dataclasses.fields(kind)
    rows = [
        f"| `{f.name}` | {_default(f)} | {f.metadata['description']} |"
        for f in fields
        if f.metadata
    ]
    title = f"`{path}`" if path else "Top level"
    table = "\n".join(["| Setting | Default | Meaning |", "|---|---|---|", *rows])
    yield f"## {title}\n\n{inspect.getdoc(kind)}\n\n{table}\n"
    for field in fields:
        if not field.metadata:
            yield from _sections(f"{path}.{field.name}".lstrip("."), field.default_factory)


def _default(field: dataclasses.Field[Any]) -> str:
    factory = field.default_factory
    value = field.default if factory is dataclasses.MISSING else factory()
    if value is dataclasses.MISSING:
        return "required"
    text = (
        f"{value:g}".replace("e+0", "e").replace("e+", "e")
        if isinstance(value, float)
        else json.dumps(value)
    )
    return "`" + text.replace('"', "") + "`"


if __name__ == "__main__":
    print(reference(), end="")
