"""Random streams named after the work that they serve, never after a thread, rank or order."""

import hashlib

import numpy as np


def seed_of(*names: object) -> int:
    """A 63-bit seed that depends only on `names`, in any process."""
    digest = hashlib.sha256("/".join(map(str, names)).encode()).digest()
    return int.from_bytes(digest[:8]) >> 1


def generator(*names: object) -> np.random.Generator:
    """The random generator of the work item called `names`."""
    return np.random.default_rng(seed_of(*names))
