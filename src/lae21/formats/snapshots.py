"""Parts of a stored snapshot."""

from pathlib import Path

from lae21.cosmos.snapshot import Snapshot
from lae21.formats import products

_BULK = ("density", "velocity_kms", "neutral_fraction", "halos", "small_halos")


def header_of(path: Path) -> Snapshot:
    """Its size, redshift and cosmology, with no grid or halo read."""
    return products.load(path, Snapshot, **dict.fromkeys(_BULK))
