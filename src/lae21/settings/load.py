"""From a config to checked `Settings`, with one line for each mistake."""

import dataclasses
import difflib
import re
import typing
from collections.abc import Iterator, Mapping
from typing import Any

import pydantic

from lae21.errors import InputError
from lae21.settings.consistency import conflicts
from lae21.settings.run import Settings

# YAML 1.1 reads these as text.
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def load_settings(config: Mapping[str, Any]) -> Settings:
    settings = _validated(Settings, _plain(config), ())
    overrides = {
        model: {method: _override(settings, model, method) for method in methods}
        for model, methods in settings.overrides.items()
    }
    settings = dataclasses.replace(settings, overrides=overrides)
    if lines := list(dict.fromkeys(conflicts(settings))):
        raise InputError("\n".join(lines))
    return settings


def _override(settings: Settings, model: str, method: Any) -> dict[str, Any]:
    base, changes = getattr(settings, method), settings.overrides[model][method]
    whole = _validated(type(base), dataclasses.asdict(base) | changes, ("overrides", model, method))
    return {name: getattr(whole, name) for name in changes}


def _validated(kind: type, values: Any, where: tuple[str, ...]) -> Any:
    try:
        return pydantic.TypeAdapter(kind).validate_python(values)
    except pydantic.ValidationError as error:
        raise InputError("\n".join(_lines(kind, error, where))) from None


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        # A section whose every line is commented out reads as null.
        sections = {f.name for f in dataclasses.fields(Settings)}
        return {k: _plain(v) for k, v in value.items() if v is not None or k not in sections}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value


def _lines(kind: type, error: pydantic.ValidationError, where: tuple[str, ...]) -> Iterator[str]:
    found: dict[str, list[str]] = {}
    for item in error.errors():
        # pydantic adds the branch of a union to the place.
        place = [str(p) for p in item["loc"] if p != "float" and "[" not in str(p)]
        message = f"{item['msg'].replace('Input should', 'must')}, not {item['input']!r}"
        if item["type"] == "unexpected_keyword_argument":
            close = difflib.get_close_matches(place[-1].lower(), _names(kind, place[:-1]), 1)
            message = "unknown setting" + (f"; did you mean {close[0]}?" if close else "")
        elif item["type"] == "value_error":
            name, _, message = str(item["ctx"]["error"]).partition(": ")
            place.append(name)
        elif item["type"] in ("missing", "tuple_type", "dataclass_type"):
            message = {"m": "is missing", "t": "must be a list", "d": "must be a section"}[
                item["type"][0]
            ]
        found.setdefault(".".join([*where, *place]), []).append(message)
    return (f"{place}: {'; or it '.join(messages)}" for place, messages in found.items())


def _names(kind: Any, place: list[str]) -> list[str]:
    """The settings of the section at `place`."""
    for step in place:
        if dataclasses.is_dataclass(kind):
            kind = typing.get_type_hints(kind)[step]
        else:
            kind = next(a for a in typing.get_args(kind) if dataclasses.is_dataclass(a))
    return [field.name for field in dataclasses.fields(kind)]
