"""Parts of the sky, as masks describe them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from lae21.arrays import Array
from lae21.errors import InputError
from lae21.sky.grid import unit_vectors
from lae21.sky.images import SkyImage


class Region(Protocol):
    def share(self, ra_deg: Array, dec_deg: Array) -> Array:
        """1 at positions inside the region, and 0 outside."""


@dataclass(frozen=True)
class Circles:
    ra_deg: Array
    dec_deg: Array
    radius_deg: Array

    def share(self, ra_deg: Array, dec_deg: Array) -> Array:
        points = unit_vectors(ra_deg, dec_deg).reshape(-1, 3)
        tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        chords = 2 * np.sin(np.radians(self.radius_deg) / 2)
        inside = np.zeros(len(points))
        for centre, chord in zip(unit_vectors(self.ra_deg, self.dec_deg), chords, strict=True):
            inside[tree.query_ball_point(centre, chord)] = 1
        return inside.reshape(np.shape(ra_deg))


@dataclass(frozen=True)
class Pixels:
    """The pixels of an image that are neither 0 nor NaN. Those between 0 and 1 are partly in."""

    image: SkyImage

    def __post_init__(self) -> None:
        if len(self.image.planes) > 1:
            raise InputError(f"{self.image.name}: a mask must be one image, not a cube")

    def share(self, ra_deg: Array, dec_deg: Array) -> Array:
        plane = self.image.planes[0]
        y, x = np.floor(self.image.pixels_at(ra_deg, dec_deg) + 0.5)
        inside = (y >= 0) & (y < plane.shape[0]) & (x >= 0) & (x < plane.shape[1])
        values = np.zeros(inside.shape)
        values[inside] = plane[y[inside].astype(int), x[inside].astype(int)]
        return np.minimum(np.abs(np.nan_to_num(values)), 1)
