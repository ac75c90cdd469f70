"""Products of matrices too small for a BLAS library, and reading and writing bfloat16, for kernels."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dragoman.kernels.jit import as_index, subkernel
from dragoman.kernels.ragged import Array

# A tile stays in vector registers while it is summed. Matrices are padded to whole tiles.
TILE_ROWS, TILE_COLUMNS = 6, 16

_FLOAT, _BITS = ir.FloatType(), ir.IntType(32)
VECTOR, INTEGERS = ir.VectorType(_FLOAT, TILE_COLUMNS), ir.VectorType(_BITS, TILE_COLUMNS)


def repeat(builder: Any, number: Any) -> Any:
    """The same in every lane of a vector."""
    lone = builder.insert_element(ir.VectorType(number.type, TILE_COLUMNS)(None), number, _BITS(0))
    return builder.shuffle_vector(lone, lone, INTEGERS(None))


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_tile(_: Any, left: Any, right: Any, out: Any, row: Any, column: Any, depth: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        top, first, steps = arguments[3:]

        def address(matrix: int, row: Any, column: Any, kind: Any = VECTOR) -> Any:
            array_type = signature.args[matrix]
            array = context.make_array(array_type)(context, builder, arguments[matrix])
            pointer = cgutils.get_item_pointer(context, builder, array_type, array, [row, column])
            return builder.bitcast(pointer, kind.as_pointer())

        rows = [builder.add(top, top.type(offset)) for offset in range(TILE_ROWS)]
        sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in rows]
        with cgutils.for_range(builder, steps) as loop:
            line = builder.load(address(1, loop.index, first), align=4)
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(address(0, row, loop.index, _FLOAT))
                product = builder.fmul(repeat(builder, factor), line, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), address(2, row, first), align=4)

    return types.void(left, right, out, types.intp, types.intp, types.intp), generate


@subkernel
def multiply(left: Array, right: Array, out: Array, rows: int, depth: int, columns: int) -> None:
    """`out[:rows, :columns] = left[:rows, :depth] @ right[:depth, :columns]`. Only `left` may be strided."""
    for row in range(0, rows, TILE_ROWS):
        for column in range(0, columns, TILE_COLUMNS):
            _multiply_tile(left, right, out, row, column, depth)


@intrinsic  # type: ignore[untyped-decorator]
def _widen(_: Any, value: Any) -> Any:
    """A float32 as it is, or the one that the 16 bits of a bfloat16 stand for."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value == types.float32:
            return arguments[0]
        return builder.bitcast(builder.shl(builder.zext(arguments[0], _BITS), _BITS(16)), _FLOAT)

    return types.float32(value), generate


@intrinsic  # type: ignore[untyped-decorator]
def _narrow(_: Any, value: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if like.dtype == types.float32:
            return arguments[0]
        rounded = builder.add(builder.bitcast(arguments[0], _BITS), _BITS(0x8000))
        return builder.trunc(builder.lshr(rounded, _BITS(16)), ir.IntType(16))

    return like.dtype(types.float32, like), generate


@subkernel
def read_block(matrix: Array, top: int, left: int, rows: int, columns: int, block: Array) -> None:
    """Copy a part of a float32 or bfloat16 matrix into the corner of a float32 one."""
    for row in range(rows):
        for column in range(columns):
            block[as_index(row), as_index(column)] = _widen(
                matrix[as_index(top + row), as_index(left + column)]
            )


@subkernel
def write_block(matrix: Array, top: int, left: int, rows: int, columns: int, block: Array) -> None:
    for row in range(rows):
        for column in range(columns):
            value = block[as_index(row), as_index(column)]
            matrix[as_index(top + row), as_index(left + column)] = _narrow(value, matrix)


def blocks(count: int, side: int) -> Array:
    """Square float32 matrices with room for whole tiles."""
    padded = -(-(side + TILE_ROWS) // TILE_COLUMNS) * TILE_COLUMNS
    return np.zeros((count, padded, padded), np.float32)


# Softmax for kernels, 16 numbers at a time. A compiler cannot do that to calls of `exp`.


_FLOOR = -60.0  # as a power of two; it keeps denormal numbers, which are slow, out of later products
_ROUNDER = 1.5 * 2**23  # added to a float32, it leaves the nearest whole number in the lowest bits
_SERIES = [math.log(2) ** power / math.factorial(power) for power in range(7)]


def _power_of_two(builder: Any, exponents: Any) -> Any:
    """A series gives the power of the fraction, and the whole part is added to its exponent's bits."""
    floored = builder.select(builder.fcmp_ordered("<", exponents, VECTOR(_FLOOR)), VECTOR(_FLOOR), exponents)
    rounded = builder.fadd(floored, VECTOR(_ROUNDER))
    fraction, power = builder.fsub(floored, builder.fsub(rounded, VECTOR(_ROUNDER))), VECTOR(_SERIES[-1])
    for factor in reversed(_SERIES[:-1]):
        power = builder.fadd(
            builder.fmul(power, fraction, flags=["contract"]), VECTOR(factor), flags=["contract"]
        )
    whole = builder.shl(builder.bitcast(rounded, INTEGERS), INTEGERS(23))
    return builder.bitcast(builder.add(builder.bitcast(power, INTEGERS), whole), VECTOR)


def _across(builder: Any, combine: Any, vector: Any) -> Any:
    """All lanes combined, in every lane."""
    for distance in (8, 4, 2, 1):
        partners = INTEGERS([lane ^ distance for lane in range(TILE_COLUMNS)])
        vector = combine(vector, builder.shuffle_vector(vector, vector, partners))
    return vector


@intrinsic  # type: ignore[untyped-decorator]
def softmax(_: Any, line: Any, visible: Any, length: Any, scale: Any) -> Any:
    """In place, of `scale * line[:visible]`, with zeros from there to `length`. Returns the highest value.

    The line is float32, and has room for whole tiles.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, seen, size, factor = arguments
        first = builder.bitcast(context.make_array(line)(context, builder, array).data, VECTOR.as_pointer())
        count = builder.udiv(builder.add(size, size.type(TILE_COLUMNS - 1)), size.type(TILE_COLUMNS))

        def fold(combine: Any, start: float, change: Any) -> Any:
            result = cgutils.alloca_once_value(builder, VECTOR(start))
            with cgutils.for_range(builder, count) as loop:
                place = builder.gep(first, [loop.index], source_etype=VECTOR)
                left = builder.trunc(
                    builder.sub(seen, builder.mul(loop.index, size.type(TILE_COLUMNS))), INTEGERS.element
                )
                inside = builder.icmp_signed("<", INTEGERS(list(range(TILE_COLUMNS))), repeat(builder, left))
                values = builder.select(
                    inside, change(builder.load(place, align=4, typ=VECTOR)), VECTOR(start)
                )
                builder.store(values, place, align=4)
                builder.store(combine(builder.load(result), values), result)
            return _across(builder, combine, builder.load(result))

        def higher(one: Any, other: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", one, other), one, other)

        to_bits = builder.fmul(repeat(builder, factor), VECTOR(math.log2(math.e)))
        top = fold(higher, -math.inf, lambda values: builder.fmul(values, to_bits))
        total = fold(builder.fadd, 0.0, lambda values: _power_of_two(builder, builder.fsub(values, top)))
        share = builder.fdiv(VECTOR(1.0), total)
        fold(higher, 0.0, lambda values: builder.fmul(values, share))
        return builder.extract_element(share, INTEGERS.element(0))

    return types.float32(line, types.intp, types.intp, types.float32), generate
