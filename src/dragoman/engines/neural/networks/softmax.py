"""Softmax for kernels, 16 numbers at a time. A compiler cannot do that to calls of `exp`."""

import math
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dragoman.engines.neural.networks.tiles import INTEGERS, TILE_COLUMNS, VECTOR, repeat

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
