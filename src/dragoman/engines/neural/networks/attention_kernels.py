"""Scaled dot-product attention within each sentence, and its gradient, compiled for the CPU.

PyTorch's own needs padding, and takes ten times as long on sentences in bfloat16.
"""

import math
from typing import NamedTuple

from dragoman.engines.neural.networks.simd import multiply, read_block, softmax, write_block
from dragoman.kernels.jit import as_float32, as_index, kernel, subkernel
from dragoman.kernels.ragged import Array


class Operands(NamedTuple):
    """Float32, or the bits of bfloat16. For self-attention both are one array: queries, keys, values."""

    queries: Array  # [query, feature]: the queries are the first `width` features
    memory: Array  # [key, feature]: keys and then values are the last `2 * width` features


class Layout(NamedTuple):
    query_offsets: Array  # int64, by sentence
    key_offsets: Array
    heads: int
    causal: bool
    sight: Array  # int64: for each query, how many keys it sees; empty for all
    turns: Array  # float32 [position, feature of a head]: cosines, then sines; no rows for no rotation


@subkernel
def _rotate(block: Array, rows: int, turns: Array, direction: float) -> None:
    half = turns.shape[1] // 2
    for row in range(min(rows, len(turns))):
        for feature in range(half):
            at, partner = as_index(feature), as_index(feature + half)
            cosine, sine = turns[as_index(row), at], turns[as_index(row), partner] * as_float32(direction)
            one, other = block[as_index(row), at], block[as_index(row), partner]
            block[as_index(row), at] = one * cosine - other * sine
            block[as_index(row), partner] = other * cosine + one * sine


@kernel
def forward(given: Operands, layout: Layout, work: Array, weights: Array, out: Array) -> None:
    """Fills `out` [query, width] and `weights` [head, query, key position]."""
    width = out.shape[1]
    size, keys_at = width // layout.heads, given.memory.shape[1] - 2 * width
    scale = as_float32(1 / math.sqrt(size))
    one, other, scores = work[0], work[1], work[2]
    for sentence in range(len(layout.query_offsets) - 1):
        query, key = layout.query_offsets[sentence], layout.key_offsets[sentence]
        queries, keys = layout.query_offsets[sentence + 1] - query, layout.key_offsets[sentence + 1] - key
        for head in range(layout.heads):
            at = head * size
            read_block(given.queries, query, at, queries, size, one)
            _rotate(one, queries, layout.turns, 1.0)
            read_block(given.memory, key, keys_at + at, keys, size, scores)
            _rotate(scores, keys, layout.turns, 1.0)
            read_block(scores, 0, 0, keys, size, other.T)
            multiply(one, other, scores, queries, size, keys)
            for row in range(queries):
                seen = layout.sight[query + row] if len(layout.sight) else keys
                softmax(scores[row], row + 1 if layout.causal else seen, keys, scale)
            write_block(weights[head], query, 0, queries, keys, scores)
            read_block(given.memory, key, keys_at + width + at, keys, size, other)
            multiply(scores, other, one, queries, keys, size)
            write_block(out, query, at, queries, size, one)


@subkernel
def _through_softmax(weights: Array, gradient: Array, rows: int, keys: int, scale: float) -> None:
    for row in range(rows):
        line, mean = gradient[row], as_float32(0)
        for key in range(keys):
            mean += weights[as_index(row), as_index(key)] * line[as_index(key)]
        for key in range(keys):
            line[as_index(key)] = weights[as_index(row), as_index(key)] * (line[as_index(key)] - mean) * scale


@kernel
def backward(
    given: Operands,
    layout: Layout,
    work: Array,
    weights: Array,
    of_out: Array,
    of_first_head: Array,
    gradients: Operands,
) -> None:
    """From the gradients of the output and of the first head's weights (or none) to those of the operands."""
    width = of_out.shape[1]
    size, keys_at = width // layout.heads, given.memory.shape[1] - 2 * width
    scale = as_float32(1 / math.sqrt(size))
    one, other, attended, of_scores = work[0], work[1], work[2], work[3]
    for sentence in range(len(layout.query_offsets) - 1):
        query, key = layout.query_offsets[sentence], layout.key_offsets[sentence]
        queries, keys = layout.query_offsets[sentence + 1] - query, layout.key_offsets[sentence + 1] - key
        for head in range(layout.heads):
            at = head * size
            read_block(weights[head], query, 0, queries, keys, attended)
            read_block(of_out, query, at, queries, size, one)
            multiply(attended.T, one, other, keys, queries, size)
            write_block(gradients.memory, key, keys_at + width + at, keys, size, other)
            read_block(given.memory, key, keys_at + width + at, keys, size, other.T)
            multiply(one, other, of_scores, queries, size, keys)
            if head == 0 and len(of_first_head):
                for row in range(queries):
                    for column in range(keys):
                        of_scores[row, column] += of_first_head[query + row, column]
            _through_softmax(attended, of_scores, queries, keys, scale)
            read_block(given.memory, key, keys_at + at, keys, size, one)
            _rotate(one, keys, layout.turns, 1.0)
            multiply(of_scores, one, other, queries, keys, size)
            _rotate(other, queries, layout.turns, -1.0)
            write_block(gradients.queries, query, at, queries, size, other)
            read_block(given.queries, query, at, queries, size, one)
            _rotate(one, queries, layout.turns, 1.0)
            multiply(of_scores.T, one, other, keys, queries, size)
            _rotate(other, keys, layout.turns, -1.0)
            write_block(gradients.memory, key, keys_at + at, keys, size, other)
