"""A folder of stamped arrays, from which a killed job resumes."""

import contextlib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lae21.arrays import Array
from lae21.formats.atomic import replacing

_SUFFIX = ".checkpoint.npz"


@dataclass(frozen=True)
class SideFolder:
    """Entries are replaced atomically, and count only if whole and written with this `stamp`."""

    path: Path
    stamp: str

    def write(self, name: str, **arrays: Any) -> None:
        with replacing(self.path / f"{name}{_SUFFIX}") as scratch:
            np.savez(scratch, stamp=self.stamp, **arrays)

    def read(self, name: str) -> dict[str, Array] | None:
        """The entry's arrays, or None if it is missing, damaged or has another stamp."""
        try:
            with zipfile.ZipFile(self.path / f"{name}{_SUFFIX}") as archive:
                if archive.testzip() is not None:
                    return None
                arrays = {
                    member.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
                    for member in archive.namelist()
                }
        # Damage to a zip's headers surfaces as any of these.
        except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile):
            return None
        return arrays if str(arrays.pop("stamp", None)) == self.stamp else None

    def remove(self) -> None:
        """Delete the entries and any half-written ones, then the folder unless more is in it."""
        for entry in self.path.glob(f"*{_SUFFIX}"):
            entry.unlink()
        with contextlib.suppress(OSError):
            self.path.rmdir()
