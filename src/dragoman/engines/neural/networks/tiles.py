"""Products of matrices too small for a BLAS library, and reading and writing bfloat16, for kernels."""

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
