"""The array type, and the checks that public functions make on their arguments."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from lae21.errors import InputError

Array: TypeAlias = NDArray[Any]


def finite(
    name: str,
    values: ArrayLike,
    dtype: DTypeLike = np.float64,
    *,
    low: float = -np.inf,
    high: float = np.inf,
) -> Array:
    """`values` as a contiguous array, refused unless all are finite and within [low, high]."""
    array = np.asarray(values, dtype, order="C")
    if array.size:
        smallest, largest = array.min(), array.max()
        if not (np.isfinite(smallest) and np.isfinite(largest)):
            raise InputError(f"{name} holds NaN or infinite values")
        if smallest < low or largest > high:
            raise InputError(
                f"{name} must lie in [{low:g}, {high:g}], but spans [{smallest:g}, {largest:g}]"
            )
    return array


def positive(name: str, value: float) -> float:
    """`value`, refused unless it is finite and above zero."""
    if not 0 < value < np.inf:
        raise InputError(f"{name} must be positive and finite, not {value}")
    return float(value)


def cube_side(**cubes: Array) -> int:
    """The number of cells along each side of the named arrays, which must be equal cubes."""
    shapes = {cube.shape for cube in cubes.values()}
    shape = shapes.pop()
    if shapes or len(shape) != 3 or len(set(shape)) != 1 or not shape[0]:
        found = ", ".join(f"{name} is {cube.shape}" for name, cube in cubes.items())
        raise InputError(f"expected cubes of one shape, but {found}")
    return int(shape[0])
