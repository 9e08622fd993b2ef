"""What every class of settings is made of. Plain dataclasses keep pydantic out of the physics."""

import dataclasses
from typing import Any, ClassVar

from lae21.errors import InputError


def setting(default: Any, description: str, **limits: Any) -> Any:
    """A field with its line of the manual, and pydantic's limits such as `gt` or `le`."""
    metadata = {"description": description, **limits}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Section:
    """The base of each frozen dataclass of settings.

    `__post_init__` checks what involves several fields, and raises
    `InputError("<field>: <what is wrong>")`. The loader puts the section's name in front.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}


def check_ranges(section: Section, *names: str) -> None:
    """Refuse a [low, high] pair that is the wrong way round."""
    for name in names:
        low, high = getattr(section, name)
        if low > high:
            raise InputError(f"{name}: give [low, high], not [{low:g}, {high:g}]")
