"""The inverse DFT of `LANES` lines side by side, in LLVM's vectors.

A tile's rows each hold LANES real and then LANES imaginary parts, and the transform runs down
them. The same arithmetic in numba's own loops takes several times as long.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from lae21.arrays import Array
from lae21.compiled import kernel

LANES = 16
ROW = 2 * LANES
RADICES = (16, 8, 4, 2, 3, 5)
_VECTOR, _INDEX = ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t


class Plan(NamedTuple):
    """The passes of a transform."""

    radices: Array
    turns: Array  # the roots of unity
    places: Array  # the row at which each output ends up

    @classmethod
    def of(cls, length: int) -> "Plan":
        """Return the plan for a length whose prime factors are 2, 3 and 5."""
        radices, left = [], length
        for radix in RADICES:
            while left % radix == 0:
                radices.append(radix)
                left //= radix
        turns = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)
        return cls(np.array(radices), turns, np.arange(length).reshape(radices).T.ravel())


@dataclass(frozen=True)
class _Row:
    """Complex numbers whose arithmetic writes the code for itself."""

    code: Any
    real: Any
    imag: Any

    def __add__(self, other: "_Row") -> "_Row":
        return self._each(self.code.fadd, other)

    def __sub__(self, other: "_Row") -> "_Row":
        return self._each(self.code.fsub, other)

    def __mul__(self, other: "_Row") -> "_Row":
        by_real, by_imag = (
            each._each(self.code.fmul, _Row(self.code, part, part))
            for each, part in ((self, other.real), (self.turned(1 / 4), other.imag))
        )
        return by_real + by_imag

    def turned(self, share: float) -> "_Row":
        """Return these times exp(2πi × share)."""
        if share == 0:
            return self
        if share == 1 / 4:
            return _Row(self.code, self.code.fneg(self.imag), self.real)
        factor = np.exp(2j * np.pi * share)
        return self * _Row(self.code, *(_VECTOR([x] * LANES) for x in (factor.real, factor.imag)))

    def _each(self, operation: Any, other: "_Row") -> "_Row":
        pairs = (self.real, other.real), (self.imag, other.imag)
        return _Row(self.code, *(operation(*pair, flags=["contract"]) for pair in pairs))


@dataclass(frozen=True)
class _Tile:
    """An array's memory, by row."""

    code: Any
    data: Any

    def __getitem__(self, row: Any) -> _Row:
        return _Row(self.code, *(self.code.load(at, align=4) for at in self.parts(row)))

    def __setitem__(self, row: Any, values: _Row) -> None:
        for part, at in zip((values.real, values.imag), self.parts(row), strict=True):
            self.code.store(part, at, align=4)

    def item(self, index: Any) -> Any:
        """Return one element of the array."""
        return self.code.load(self.code.gep(self.data, [index]))

    def parts(self, row: Any) -> list[Any]:
        """Return the addresses of a row's real and imaginary parts."""
        rows = self.code.bitcast(self.data, ir.ArrayType(_VECTOR, 2).as_pointer())
        return [self.code.gep(rows, [row, _INDEX(part)]) for part in range(2)]


def _on_tiles(write: Callable[..., None]) -> Any:
    """Make a function for kernels of one that writes code. It takes arrays and numbers."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        given = [
            _Tile(code, context.make_array(kind)(context, code, each).data)
            if isinstance(kind, types.Array)
            else each
            for kind, each in zip(
                signature.args[0], cgutils.unpack_tuple(code, *arguments), strict=True
            )
        ]
        write(code, *given)

    return intrinsic(lambda _, *kinds: (types.void(types.StarArgTuple.from_types(kinds)), generate))


def _steps(code: Any, first: Any, step: Any, count: int) -> list[Any]:
    return [code.add(first, code.mul(step, _INDEX(i))) for i in range(count)]


def _shuffled(code: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return code.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, LANES)(lanes))


def _spread(code: Any, value: Any) -> Any:
    one = code.insert_element(_VECTOR(None), value, _INDEX(0))
    return _shuffled(code, one, one, [0] * LANES)


def _dft(rows: list[_Row]) -> list[_Row]:
    n = len(rows)
    if n % 2:
        terms = ([row.turned(j * k % n / n) for j, row in enumerate(rows)] for k in range(n))
        return [functools.reduce(operator.add, each) for each in terms]
    odd = [row.turned(k / n) for k, row in enumerate(_dft(rows[1::2]))]
    pairs = list(zip(_dft(rows[::2]), odd, strict=True))
    return [a + b for a, b in pairs] + [a - b for a, b in pairs]


@_on_tiles
def _butterfly(code: Any, radix: Any, turns: _Tile, turn: Any, *tiles: Any) -> None:
    """`tiles` are the source, its first row and the step to the next, and the target and its first row."""
    source, first, gap, target, start = tiles
    for size in RADICES:
        with code.if_then(code.icmp_signed("==", radix, _INDEX(size))):
            rows = _dft([source[row] for row in _steps(code, first, gap, size)])
            angles, places = (
                _steps(code, _INDEX(0), turn, size),
                _steps(code, start, _INDEX(1), size),
            )
            target[start] = rows[0]
            for row, angle, place in zip(rows[1:], angles[1:], places[1:], strict=True):
                parts = (code.extract_value(turns.item(angle), part) for part in range(2))
                target[place] = row * _Row(code, *(_spread(code, part) for part in parts))


@_on_tiles
def multiply(_: Any, a: _Tile, i: Any, b: _Tile, j: Any, out: _Tile, k: Any) -> None:
    """Set out[k] to a[i] × b[j]."""
    out[k] = a[i] * b[j]


@_on_tiles
def transpose(code: Any, tile: _Tile, rows: _Tile, first: Any, out: _Tile, start: Any) -> None:
    """Turn the LANES rows that `rows` names from `first` on into lanes of `out`, from row `start`."""
    square = [tile[rows.item(i)] for i in _steps(code, first, _INDEX(1), LANES)]
    half = LANES // 2
    zips = [[at + i + LANES * side for i in range(half) for side in (0, 1)] for at in (0, half)]
    for _ in range(half.bit_length()):
        square = [
            _Row(
                code, _shuffled(code, a.real, b.real, lanes), _shuffled(code, a.imag, b.imag, lanes)
            )
            for a, b in zip(square[:half], square[half:], strict=True)
            for lanes in zips
        ]
    for place, row in zip(_steps(code, start, _INDEX(1), LANES), square, strict=True):
        out[place] = row


@_on_tiles
def send(code: Any, tile: _Tile, i: Any, out: _Tile, k: Any) -> None:
    """Set out[k] to tile[i] without caching it. `out` must start on a line of the cache."""
    values, always = tile[i], code.module.add_metadata([cgutils.int32_t(1)])
    for part, at in zip((values.real, values.imag), out.parts(k), strict=True):
        code.store(part, at, align=4 * LANES).set_metadata("nontemporal", always)


@_on_tiles
def keep(code: Any, tile: _Tile, i: Any, best: _Tile, k: Any, scale: Any, least: Any) -> None:
    """Raise the kth LANES numbers of `best` to tile[i]'s `scale` × real / max(imaginary, `least`).

    Booleans are raised to whether either part is at least zero.
    """

    def larger(a: Any, b: Any) -> Any:
        return code.select(code.fcmp_ordered(">", a, b), a, b)

    row, kind = tile[i], ir.VectorType(best.data.type.pointee, LANES)
    at = code.gep(code.bitcast(best.data, kind.as_pointer()), [k])
    before = code.load(at, align=1)
    if kind == _VECTOR:
        ratio = code.fdiv(row.real, larger(row.imag, _spread(code, least)))
        code.store(larger(code.fmul(ratio, _spread(code, scale)), before), at, align=1)
    else:
        is_ionized = code.fcmp_ordered(">=", larger(row.real, row.imag), _VECTOR(None))
        code.store(code.or_(before, code.zext(is_ionized, kind)), at, align=1)


@kernel()
def transform(tile: Array, plan: Plan, spare: Array) -> Array:
    """Return a tile's transform, which is held in that tile or in the `spare` one.

    This is Pease's form, whose passes all have one pattern of rows.
    """
    n, span = len(plan.turns), 1
    for radix in plan.radices:
        step = n // radix
        for turn in range(0, step, span):
            for j in range(turn, turn + span):
                _butterfly(radix, plan.turns, turn, tile, j, step, spare, j * radix)
        tile, spare, span = spare, tile, span * radix
    return tile
