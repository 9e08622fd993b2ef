"""Finished trainings, kept where Snakemake does not look.

Snakemake deletes every output of a failed job. What is in the store survives, and is used again
only if its stamp says that the same code made it from the same settings and data.
"""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lae21.errors import InputError
from lae21.formats import products
from lae21.formats.atomic import replacing


def stamp_of(settings: Any, *files: Path) -> str:
    total = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
    for path in files:
        with path.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def provide(
    stored: Path,
    kind: type,
    settings: dict[str, Any],
    data: Path,
    make: Callable[[Path, str], Any],
    out: Path | None,
) -> None:
    """Call `make(checkpoint, stamp)` unless `stored` already holds its result, and copy that to `out`."""
    stamp = stamp_of(settings, data)
    checkpoint = stored.with_suffix(".checkpoint.h5")
    if _stamp_in(stored, kind) == stamp:
        logging.debug("%s is already trained", stored)
    else:
        products.save(stored, make(checkpoint, stamp), settings | {"stamp": stamp})
    checkpoint.unlink(missing_ok=True)
    if out:
        with replacing(out) as scratch:
            shutil.copyfile(stored, scratch)


def _stamp_in(path: Path, kind: type) -> str | None:
    try:
        return str(products.made_with(path, kind).get("stamp"))
    except InputError:
        return None
