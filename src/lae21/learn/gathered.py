"""A product of gathered values and a matrix, in numba, which compiled JAX code calls on a CPU.

    result[i, n] = Σ_j values[rows[i] + columns[j]] · matrix[j, n]

A convolution is such a product, and so is its kernel's gradient. XLA first copies the patches, which
for a layer of few channels takes several times as long as multiplying them. This reads them in place.
"""

from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numba
import numpy as np
from llvmlite import ir
from numba import carray, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

from lae21 import fourier
from lae21.arrays import Array
from lae21.compiled import kernel

# A tile of sums, which stays in the registers.
ROWS, LANES = 8, 16
# So many rows and terms at a time stay in the cache.
BLOCK_ROWS, BLOCK_TERMS = 1024, 256
# A thread is worth waking for this many multiplications.
THREAD_WORK = 2_000_000


def product(values: jax.Array, rows: Array, columns: Array, matrix: jax.Array) -> jax.Array:
    """Return the product [row, n], which is summed in float32. Offsets count the flattened values."""
    assert values.size < 2**31
    threads = min(fourier.threads(), len(rows) // ROWS, len(rows) * matrix.size // THREAD_WORK)

    given, factors = (each.astype(jnp.float32) for each in (values, matrix))

    def part(own: Array) -> Any:
        result = jax.ShapeDtypeStruct((len(own), matrix.shape[1]), jnp.float32)
        return jax.ffi.ffi_call(_target(), result)(given, own, np.int32(columns), factors)

    # XLA gives calls that do not depend on each other to its own threads.
    parts = map(part, np.array_split(rows.astype(np.int32), max(threads, 1)))
    return jnp.concatenate([*parts]).astype(values.dtype)


@intrinsic
def _add_tile(_: Any, *arrays: Any) -> Any:
    """(values, ROWS rows, columns, panel [column, LANES], sums [ROWS, LANES]), in LLVM's vectors.

    Written as loops, the sums would be kept in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = cgutils.unpack_tuple(builder, *arguments)
        values, rows, columns, panel, sums = (
            context.make_array(kind)(context, builder, each)
            for kind, each in zip(signature.args[0], given, strict=True)
        )
        vector, index = ir.VectorType(ir.FloatType(), LANES), cgutils.intp_t
        first_lane = ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None)

        def moved(pointer: Any, offsets: Any, i: Any) -> Any:
            offset = builder.load(builder.gep(offsets.data, [i]))
            return builder.gep(pointer, [builder.sext(offset, index)])

        def line(array: Any, i: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [i])

        starts = [moved(values.data, rows, index(i)) for i in range(ROWS)]
        lines = [line(sums, index(i)) for i in range(ROWS)]
        totals = [cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in lines]
        with cgutils.for_range(builder, columns.nitems) as loop:
            factors = builder.load(line(panel, loop.index), align=4)
            for start, total in zip(starts, totals, strict=True):
                value = builder.load(moved(start, columns, loop.index))
                one = builder.insert_element(vector(None), value, cgutils.int32_t(0))
                spread = builder.shuffle_vector(one, one, first_lane)
                term = builder.fmul(spread, factors, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for total, at in zip(totals, lines, strict=True):
            builder.store(builder.load(total), at, align=4)

    return types.void(types.StarArgTuple.from_types(arrays)), generate


@kernel()
def _multiply(values: Array, rows: Array, columns: Array, matrix: Array, result: Array) -> None:
    starts = np.zeros(BLOCK_ROWS, np.int32)
    both = np.zeros((BLOCK_TERMS + BLOCK_ROWS, LANES), np.float32)
    panel, sums = both[:BLOCK_TERMS], both[BLOCK_TERMS:]
    for first in range(0, len(rows), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(rows) - first)
        for i in range(count):
            starts[i] = rows[first + i]
        for n in range(0, matrix.shape[1], LANES):
            sums[:count] = 0
            for j in range(0, len(columns), BLOCK_TERMS):
                terms = columns[j : j + BLOCK_TERMS]
                _copy(matrix[j:], panel, len(terms), n, 0)
                for i in range(0, count, ROWS):
                    _add_tile(values, starts[i:], terms, panel, sums[i:])
            _copy(sums, result[first:], count, 0, n)


@kernel()
def _copy(source: Array, target: Array, count: int, column: int, to_column: int) -> None:
    lanes = min(source.shape[1] - column, target.shape[1] - to_column)
    for row in range(count):
        for lane in range(lanes):
            target[row, uint64(to_column + lane)] = source[row, uint64(column + lane)]


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], cgutils.voidptr_t)

    return types.voidptr(address), generate


@kernel()
def _words(address: int) -> Array:
    return carray(_pointer(address), 16, np.int64)


def _handle(address: int) -> int:
    """Answer a call of XLA's foreign function interface, whose structures are rows of 64-bit words.

    Their layout is that of `xla/ffi/api/c_api.h`, which XLA keeps within a major version.
    """
    frame = _words(address)
    if frame[1] and np.int32(_words(frame[1])[1]) == 1:
        # XLA asks for the metadata: version 0.3 of the interface, with no traits and no state.
        metadata = _words(_words(frame[1])[3])
        metadata[1], metadata[2], metadata[3], metadata[4] = 24, 0, 3 << 32, 0
        return 0
    given, result = _words(frame[9]), _words(_words(frame[14])[0])
    matrix = _words(given[3])
    rows, terms, width = _words(result[5])[0], _words(matrix[5])[0], _words(matrix[5])[1]
    _multiply(
        carray(_pointer(_words(given[0])[3]), 0, np.float32),
        carray(_pointer(_words(given[1])[3]), rows, np.int32),
        carray(_pointer(_words(given[2])[3]), terms, np.int32),
        carray(_pointer(matrix[3]), (terms, width), np.float32),
        carray(_pointer(result[3]), (rows, width), np.float32),
    )
    return 0


@cache
def _handler() -> Any:
    return kernel(numba.cfunc, types.int64(types.int64))(_handle)


@cache
def _target() -> str:
    jax.ffi.register_ffi_target("lae21_product", jax.ffi.pycapsule(_handler().ctypes), "cpu")
    return "lae21_product"
