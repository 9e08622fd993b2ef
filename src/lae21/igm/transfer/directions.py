"""The directions of the beams: a square grid on each face of a cube."""

from dataclasses import dataclass

import numpy as np

from lae21.arrays import Array

# Multiples of these fill the unit square evenly: the inverse powers of the plastic number.
_SHIFT_PER_STEP = np.array([0.7548776662466927, 0.5698402909980532])


@dataclass(frozen=True)
class Fan:
    """The beams that leave through one face, and so advance one plane of cells at a time."""

    slopes: Array  # [beam, 2], cells moved sideways per plane, within [-1, 1]
    path: Array  # [beam], the distance from plane to plane, in cells
    share: Array  # [beam], of all the photons that a source emits


def fan(side: int, planes: int, step: int) -> Fan:
    """`side`² beams. Their grid shifts with `step`, so that no direction stays dark for long."""
    shift = (0.5 + step * _SHIFT_PER_STEP) % 1
    # The tiles at the rim are cut short, so that the fans always meet without a gap.
    edges = np.clip(2 * (np.arange(-1, side) + shift[:, None]) / (side - 1) - 1, -1, 1)
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    slopes = np.stack(np.meshgrid(*middles, indexing="ij"), axis=-1).reshape(-1, 2)
    path = np.sqrt(1 + np.sum(slopes**2, axis=1))
    solid_angle = np.outer(*np.diff(edges)).ravel() / path**3
    weight = solid_angle / _excess(slopes, path, planes / 4)
    share = weight / weight.sum() / 6
    return Fan(*(values.astype(np.float32) for values in (slopes, path, share)))


def _excess(slopes: Array, path: Array, planes: float) -> Array:
    """How much too bright each direction would be after so many planes, were shares not cut.

    Beams widen by a variance of 1/4 cell² per plane, which moves light from the bright middle of
    a fan to its rim. Two fans meet there, so their surpluses add up to a ridge.
    """
    spread = 0.5 / planes**0.5
    from_rim = 1 - np.abs(slopes).max(axis=1)
    # The factors of 2 allow for the cut being widened too, and are fitted to a lone source.
    return 1 + 2 * (3 / path**2) * spread * np.exp(-2 * from_rim / spread)
