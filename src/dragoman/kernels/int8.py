"""Linear layers in 8-bit integers. Each row of the weights, and of the inputs, has a scale of its own.

The sums are exact, so a row's result depends neither on the other rows nor on the instructions that are used.
The weights are packed once, which the libraries do not do for inputs with a scale for each row.
See benchmarks/pretrained.py for the gain.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from dragoman.kernels.jit import as_float32, as_index, kernel
from dragoman.kernels.ragged import Array
from dragoman.kernels.simd import LANES, broadcast, maximum, to_float32

_INT8 = ir.IntType(8)
_INT16 = ir.IntType(16)
_INT32 = ir.IntType(32)
_GROUP = 4  # One instruction multiplies this many neighbouring bytes, and adds them into one 32-bit lane.
_CACHE_LINE = 64
_MAX_MAGNITUDE = 127


class _Instructions(NamedTuple):
    """One processor family's way to multiply bytes, and the tile of sums that fits in its registers."""

    feature: str
    lanes: int
    tile_rows: int
    tile_vectors: int
    zero_point: int = 0  # It is added to the inputs, for an instruction that takes them unsigned.


_INSTRUCTION_SETS = [
    _Instructions("avx512vnni", 16, 6, 4, zero_point=128),
    _Instructions("avxvnni", 8, 6, 2, zero_point=128),
    _Instructions("avx2", 8, 4, 2),
    _Instructions("dotprod", 4, 6, 4),
    _Instructions("", 4, 2, 4),
]


def _choose_instructions() -> _Instructions:
    features = numba.config.CPU_FEATURES
    if features is None:
        features = codegen.get_host_cpu_features()
    present = {"+", *features.split(",")}
    return next(choice for choice in _INSTRUCTION_SETS if f"+{choice.feature}" in present)


INSTRUCTIONS = _choose_instructions()
_TILE_ROWS = INSTRUCTIONS.tile_rows
_TILE_COLUMNS = INSTRUCTIONS.lanes * INSTRUCTIONS.tile_vectors


class QuantisedMatrix(NamedTuple):
    """A matrix whose row r is about `values[r] * scales[r]`."""

    values: Array  # int8 (rows, columns)
    scales: Array  # float32 (rows,)

    def take(self, rows: Array) -> "QuantisedMatrix":
        """Copy the rows with these indices."""
        return QuantisedMatrix(self.values[rows], self.scales[rows])

    def to_floats(self) -> Array:
        """Return the float32 matrix that this stands for."""
        floats: Array = self.values * self.scales[:, None]
        return floats


def quantise(matrix: Array) -> QuantisedMatrix:
    """Round a float32 matrix, or the bits of a bfloat16 one, so that each row's largest magnitude is 127."""
    rows, columns = matrix.shape
    values, scales = _quantise_padded(matrix, np.ones(columns, np.float32), zero_point=0)
    return QuantisedMatrix(np.ascontiguousarray(values[:rows, :columns]), scales[:rows])


class Int8Linear:
    """Computes `inputs @ weights.T + bias`, for weights of the shape (outputs, inputs)."""

    def __init__(self, weights: QuantisedMatrix, bias: Array | None = None, padding: float = 0.0) -> None:
        """Pack the weights. The spare outputs of `apply_padded` will have the value `padding`."""
        self.n_outputs, n_inputs = weights.values.shape
        self._input_factors = np.ones(n_inputs, np.float32)
        spare = -self.n_outputs % _TILE_COLUMNS
        values = np.pad(weights.values, ((0, spare), (0, -n_inputs % LANES)))
        # A panel has one tile's columns, with each group of inputs for all of them side by side.
        groups = values.view(np.int32).reshape(-1, _TILE_COLUMNS, values.shape[1] // _GROUP)
        self._panels = _aligned_copy(groups.transpose(0, 2, 1))  # (panels, groups, tile columns)
        self._offsets = INSTRUCTIONS.zero_point * values.sum(axis=1, dtype=np.int32)
        self._scales = np.pad(weights.scales, (0, spare))
        self._bias = np.full(len(values), padding, np.float32)
        self._bias[: self.n_outputs] = 0 if bias is None else bias

    @classmethod
    def transposed(cls, weights: QuantisedMatrix) -> "Int8Linear":
        """Return the layer that computes `inputs @ weights`, which takes a gradient back through a layer."""
        ones = np.ones(weights.values.shape[1], np.float32)
        layer = cls(QuantisedMatrix(np.ascontiguousarray(weights.values.T), ones))
        layer._input_factors = weights.scales
        return layer

    def __call__(self, inputs: Array, dtype: Any = np.float32) -> Array:
        """Return (rows, outputs), as float32 or, with the type uint16, as the bits of bfloat16."""
        return np.ascontiguousarray(self.apply_padded(inputs, dtype)[:, : self.n_outputs])

    def apply_padded(self, inputs: Array, dtype: Any = np.float32) -> Array:
        """Return the outputs with spare columns, which make each row a whole number of vectors."""
        values, scales = _quantise_padded(inputs, self._input_factors, INSTRUCTIONS.zero_point)
        out = np.empty((len(values), len(self._bias)), dtype)
        _multiply(values.view(np.int32), scales, self._panels, self._offsets, self._scales, self._bias, out)
        return out[: len(inputs)]


def _aligned_copy(array: Array) -> Array:
    """Copy an array to the start of a cache line, since a vector across two lines takes two loads."""
    buffer = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % _CACHE_LINE
    copy = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def _quantise_padded(matrix: Array, factors: Array, zero_point: int) -> QuantisedMatrix:
    """Multiply each column by its factor, and quantise into whole tiles of rows and vectors of columns."""
    rows, columns = matrix.shape
    shape = rows + -rows % _TILE_ROWS, columns + -columns % LANES
    result = QuantisedMatrix(np.empty(shape, np.int8), np.zeros(shape[0], np.float32))
    _quantise(np.ascontiguousarray(matrix), factors, zero_point, np.zeros(shape[1], np.float32), *result)
    return result


@intrinsic  # type: ignore[untyped-decorator]
def _round_to_byte(_: Any, value: Any, zero_point: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Adding this constant leaves the nearest integer in the lowest bits of a float32.
        bits = builder.bitcast(builder.fadd(arguments[0], ir.FloatType()(1.5 * 2**23)), _INT32)
        return builder.add(builder.trunc(bits, _INT8), builder.trunc(arguments[1], _INT8))

    return types.int8(types.float32, types.intp), generate


@kernel
def _quantise(
    matrix: Array, factors: Array, zero_point: int, line: Array, values: Array, scales: Array
) -> None:
    for row in range(len(matrix)):
        inputs = matrix[row]
        for column in range(len(inputs)):
            line[as_index(column)] = to_float32(inputs[as_index(column)]) * factors[as_index(column)]
        scale = max(maximum(line, 0, len(line), True), as_float32(1e-30)) / as_float32(_MAX_MAGNITUDE)
        scales[row] = scale
        factor = as_float32(1) / scale
        outputs = values[row]
        for column in range(len(line)):
            outputs[as_index(column)] = _round_to_byte(line[as_index(column)] * factor, zero_point)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def add_byte_products(builder: Any, feature: str, sums: Any, inputs: Any, weights: Any) -> Any:
    """Emit the code that adds, to each 32-bit lane of `sums`, the products of that lane's four bytes."""
    lanes = sums.type.count
    if feature.endswith("vnni"):
        return _call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * lanes}", sums.type, sums, inputs, weights)
    byte_vector = ir.VectorType(_INT8, _GROUP * lanes)
    inputs = builder.bitcast(inputs, byte_vector)
    weights = builder.bitcast(weights, byte_vector)
    if feature == "dotprod":
        return _call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, inputs, weights)
    if feature == "avx2":
        # One side must be unsigned, so the weights hand their signs to the inputs. No pair can then overflow.
        magnitudes = _call(builder, "llvm.x86.avx2.psign.b", byte_vector, weights, weights)
        signed = _call(builder, "llvm.x86.avx2.psign.b", byte_vector, inputs, weights)
        pair_vector = ir.VectorType(_INT16, 2 * lanes)
        pairs = _call(builder, "llvm.x86.avx2.pmadd.ub.sw", pair_vector, magnitudes, signed)
        return builder.add(sums, _call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, pair_vector(1)))
    word_vector = ir.VectorType(_INT16, _GROUP * lanes)
    products = builder.mul(builder.sext(inputs, word_vector), builder.sext(weights, word_vector))
    for place in range(_GROUP):
        order = sums.type(list(range(place, _GROUP * lanes, _GROUP)))
        sums = builder.add(sums, builder.sext(builder.shuffle_vector(products, products, order), sums.type))
    return sums


@intrinsic  # type: ignore[untyped-decorator]
def _multiply_tile(_: Any, arrays: Any, first_row: Any, panel: Any, bytes_ahead: Any) -> Any:
    """Fill one tile of the output. Meanwhile the weights that lie `bytes_ahead` are fetched from memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, top, panel_index, ahead = arguments
        inputs, input_scales, panels, offsets, scales, bias, out = (
            (array_type, context.make_array(array_type)(context, builder, value))
            for array_type, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True)
        )
        lanes = INSTRUCTIONS.lanes
        integers = ir.VectorType(_INT32, lanes)
        floats = ir.VectorType(ir.FloatType(), lanes)

        def address(array: Any, pointee: Any, *indices: Any) -> Any:
            pointer = cgutils.get_item_pointer(context, builder, *array, list(indices))
            return builder.bitcast(pointer, pointee.as_pointer())

        def load(array: Any, pointee: Any, *indices: Any) -> Any:
            return builder.load(address(array, pointee, *indices), align=4)

        rows = [builder.add(top, top.type(row)) for row in range(_TILE_ROWS)]
        places = [top.type(place) for place in range(0, _TILE_COLUMNS, lanes)]
        sums = [[cgutils.alloca_once_value(builder, integers(None)) for _ in places] for _ in rows]
        upcoming = builder.gep(address(panels, _INT8, panel_index, places[0], places[0]), [ahead])
        with cgutils.for_range(builder, builder.extract_value(panels[1].shape, 1)) as loop:
            line = builder.gep(upcoming, [builder.mul(loop.index, top.type(_CACHE_LINE))])
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), line, _INT32(0), _INT32(2), _INT32(1))
            weights = [load(panels, integers, panel_index, loop.index, place) for place in places]
            for row, row_sums in zip(rows, sums, strict=True):
                group = broadcast(builder, load(inputs, _INT32, row, loop.index), lanes)
                for vector, total in zip(weights, row_sums, strict=True):
                    new = add_byte_products(builder, INSTRUCTIONS.feature, builder.load(total), group, vector)
                    builder.store(new, total)

        for row, row_sums in zip(rows, sums, strict=True):
            row_scale = broadcast(builder, load(input_scales, ir.FloatType(), row), lanes)
            for place, total in zip(places, row_sums, strict=True):
                column = builder.add(builder.mul(panel_index, top.type(_TILE_COLUMNS)), place)
                exact = builder.sitofp(
                    builder.sub(builder.load(total), load(offsets, integers, column)), floats
                )
                scaled = builder.fmul(exact, builder.fmul(row_scale, load(scales, floats, column)))
                result = builder.fadd(scaled, load(bias, floats, column))
                if out[0].dtype != types.float32:
                    rounded = builder.add(builder.bitcast(result, integers), integers(0x8000))
                    result = builder.trunc(builder.lshr(rounded, integers(16)), ir.VectorType(_INT16, lanes))
                builder.store(result, address(out, result.type, row, column), align=2)

    return types.void(arrays, types.intp, types.intp, types.intp), generate


@kernel
def _multiply(
    inputs: Array, input_scales: Array, panels: Array, offsets: Array, scales: Array, bias: Array, out: Array
) -> None:
    arrays = inputs, input_scales, panels, offsets, scales, bias, out
    panel_bytes = panels.strides[0]
    bytes_per_tile = panels.shape[1] * _CACHE_LINE
    for panel in range(len(panels)):
        for tile in range(len(inputs) // _TILE_ROWS):
            # Each of a panel's first tiles fetches a part of the next panel.
            ahead = panel_bytes + min(tile * bytes_per_tile, panel_bytes - bytes_per_tile)
            _multiply_tile(arrays, tile * _TILE_ROWS, panel, ahead)
