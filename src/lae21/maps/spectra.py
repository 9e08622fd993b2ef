"""Power spectra of maps and cubes.

For a field f on N cells of a periodic region of size V (an area or a volume),

    f(k) = (V / N) Σ f(x) exp(−i k·x)   and   P_ab(k) = Re[a(k) b*(k)] / V,

with k in 1/Mpc and no h. A map in mK has its power in mK² Mpc², and a cube in mK² Mpc³.
The mean, k = 0, is in no bin. Parseval's theorem reads variance = Σ modes × power / V.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from lae21 import fourier
from lae21.arrays import Array, finite
from lae21.errors import InputError


@dataclass(frozen=True)
class Spectrum:
    """Bins are [low, high). An empty bin has NaN for its k and its power."""

    k: Array  # the mean |k| of the bin's modes
    power: Array
    modes: Array  # counts k and −k both, so half of them are independent


class Bins:
    """A grouping of one grid's Fourier modes, which averages any stack of fields on that grid."""

    def __init__(self, shape: Sequence[int], box_mpc: ArrayLike, index: Array, count: int):
        """`index` gives each mode of the real FFT its bin; outside [0, count) it has none."""
        self.shape = tuple(shape)
        self.size = float(np.prod(np.broadcast_to(box_mpc, len(shape))))
        # The real FFT leaves out the mirror images of all but its first and Nyquist planes.
        last = np.arange(index.shape[-1])
        mirrored = np.where((last == 0) | (2 * last == shape[-1]), 1.0, 2.0)
        used = (index >= 0) & (index < count)
        used.flat[0] = False
        weights = (used * mirrored).ravel()
        rows = np.where(used, index, 0).ravel().astype(np.int32)
        columns = np.arange(index.size + 1, dtype=np.int32)
        self._sum = scipy.sparse.csc_array((weights, rows, columns), (count, index.size))
        self.index = np.where(used, index, -1).astype(np.int32)
        self.modes = np.bincount(rows, weights, count).astype(np.int64)

    def mean(self, per_mode: Array) -> Array:
        """The mean in each bin of values on the real FFT's grid: [..., *modes] → [..., bin]."""
        stack = per_mode.shape[: -len(self.shape)]
        flat = np.broadcast_to(per_mode, stack + self.index.shape).reshape(-1, self._sum.shape[1])
        total = (self._sum @ flat.T).T.reshape(*stack, -1)
        return total / np.where(self.modes > 0, self.modes, np.nan)

    def spread(self, per_bin: Array) -> Array:
        """Each mode's value from its bin, or NaN outside the bins."""
        return np.append(per_bin, np.nan)[self.index]

    def transform(self, fields: Array) -> Array:
        """The modes of a stack of fields, scaled so that their product is power."""
        modes = fourier.forward(fields, len(self.shape))
        modes *= self.size**0.5 / float(np.prod(self.shape))
        return modes

    def cross(self, a: Array, b: Array) -> Array:
        """The binned power of two results of `transform`."""
        return self.mean(a.real * b.real + a.imag * b.imag)

    def power(self, a: Array, b: Array | None = None) -> Array:
        """The auto or cross power of each field in a stack: [..., *shape] → [..., bin]."""
        modes = self.transform(a)
        return self.cross(modes, modes if b is None else self.transform(b))


class Shells(Bins):
    """Rings (2-D) or spherical shells (3-D) in |k|."""

    def __init__(self, shape: Sequence[int], box_mpc: float | Sequence[float], edges: Array):
        k = np.sqrt(sum(component**2 for component in fourier.wavenumbers(shape, box_mpc)))
        super().__init__(shape, box_mpc, np.searchsorted(edges, k, "right") - 1, len(edges) - 1)
        self.edges = edges
        self.k = self.mean(k)


def power_spectrum(
    a: ArrayLike, b: ArrayLike | None = None, *, box_mpc: float | Sequence[float], edges: ArrayLike
) -> Spectrum:
    """The auto power of one map or cube, or its cross power with `b`, between `edges` in 1/Mpc.

    `box_mpc` is the length of every side, or of each in turn.
    """
    first, second = _field("a", a), None if b is None else _field("b", b)
    if second is not None and second.shape != first.shape:
        raise InputError(f"a is {first.shape} but b is {second.shape}")
    sides = finite("box_mpc", box_mpc)
    if sides.min() <= 0 or sides.size not in (1, first.ndim):
        raise InputError(f"box_mpc must be one positive length, or one per axis, not {box_mpc}")
    bounds = np.asarray(edges, float)
    if bounds.ndim != 1 or bounds.size < 2 or not np.all(np.diff(bounds) > 0):
        raise InputError("edges must be two or more increasing wavenumbers")
    shells = Shells(first.shape, box_mpc, bounds)
    return Spectrum(shells.k, shells.power(first, second), shells.modes)


def _field(name: str, values: ArrayLike) -> Array:
    field = finite(name, values, np.result_type(np.asarray(values).dtype, np.float32))
    if field.ndim not in (2, 3) or not field.size:
        raise InputError(f"{name} must be one map or one cube, but its shape is {field.shape}")
    # Squares of single-precision luminosities would overflow.
    return field.astype(np.float64, copy=False) if np.abs(field).max() > 1e12 else field


def standard_edges(box_mpc: float, pixels: int, per_octave: int = 2) -> Array:
    """Edges from just below 2π/L to the Nyquist frequency: logarithmic, with no empty ring."""
    nyquist = pixels / 2
    steps = np.geomspace(1, nyquist, max(2, round(per_octave * np.log2(nyquist)) + 1))
    # Half-integers keep the modes on the axes off the edges.
    return 2 * np.pi / box_mpc * np.concatenate([[0.99], np.unique(np.floor(steps + 1e-9)) + 0.5])


def correlation(cross: Array, auto_a: Array, auto_b: Array) -> Array:
    """r_k = P_ab / √(P_a P_b), which is NaN where either field has no power."""
    product = auto_a * auto_b
    return cross / np.sqrt(np.where(product > 0, product, np.nan))
