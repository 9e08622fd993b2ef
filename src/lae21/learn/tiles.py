"""A real field for a network that knows only whole maps of one size."""

import itertools
from collections.abc import Callable

import numpy as np
import scipy

from lae21.arrays import Array
from lae21.maps.dataset import Survey
from lae21.seeds import generator

# Shares of a tile's side.
OVERLAP, RAMP = 1 / 2, 1 / 8
# The share of filled pixels that mirror the sky nearby, chosen for no bias on validation maps.
MIRRORED = 0.75


def over_field(paint: Callable[[Array], Array], survey: Survey, side: int) -> Array:
    """`paint`, which takes a stack of luminosity maps `side` pixels wide, over each whole field."""
    return np.stack(
        [
            _blended(paint, _filled(luminosity, coverage, side), side)[
                : len(coverage), : coverage.shape[1]
            ]
            for luminosity, coverage in zip(survey.luminosity_e42, survey.covered, strict=True)
        ]
    )


def _filled(luminosity: Array, coverage: Array, side: int) -> Array:
    """Unobserved sky takes pixels of the observed sky, since empty sky would read as neutral.

    Random pixels alone have no voids, and read as ionized. Mirror images alone double each void.
    """
    extra = [(0, max(side - n, 0)) for n in luminosity.shape]
    luminosity, coverage = np.pad(luminosity, extra), np.pad(coverage, extra)
    rng, whole = generator("holes"), coverage >= 0.9 * coverage.max()
    nearest = scipy.ndimage.distance_transform_edt(
        ~whole, return_distances=False, return_indices=True
    )
    mirror = np.ravel_multi_index(2 * nearest - np.indices(whole.shape), whole.shape, mode="clip")
    anywhere = rng.choice(np.flatnonzero(whole), whole.shape)
    donor = np.where(whole.take(mirror) & (rng.random(whole.shape) < MIRRORED), mirror, anywhere)
    missed = rng.random(whole.shape) * coverage.take(donor) < 1 - coverage
    return luminosity + luminosity.take(donor) * missed


def _blended(paint: Callable[[Array], Array], field: Array, side: int) -> Array:
    tiles = list(itertools.product(*(_spans(n, side) for n in field.shape)))
    painted = paint(np.stack([field[x, y] for (x, _), (y, _) in tiles]))
    total, squares = np.zeros(field.shape, np.float32), np.zeros(field.shape, np.float32)
    for ((x, across), (y, up)), tile in zip(tiles, painted, strict=True):
        total[x, y] += np.outer(across, up) * tile
        squares[x, y] += np.outer(across, up) ** 2
    # Neighbours invent different details, whose average is too smooth: restore their variance.
    smooth = scipy.ndimage.gaussian_filter(total, RAMP * side / 2)
    return np.maximum(smooth + (total - smooth) / np.sqrt(squares), 0)


def _spans(length: int, side: int) -> list[tuple[slice, Array]]:
    """Tiles along one axis, with weights that pass from each to the next midway between them."""
    count = 1 + int(np.ceil((length - side) / (side * (1 - OVERLAP))))
    starts = np.linspace(0, length - side, count).round().astype(int)
    borders = (starts[1:] + starts[:-1] + side) / 2
    past = np.clip((np.arange(length) + 0.5 - borders[:, None]) / (RAMP * side) + 0.5, 0, 1)
    weights = -np.diff(np.vstack([np.ones(length), past, np.zeros(length)]), axis=0)
    return [(slice(s, s + side), w[s : s + side]) for s, w in zip(starts, weights, strict=True)]
