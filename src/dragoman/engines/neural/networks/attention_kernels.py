"""Scaled dot-product attention within each sentence, and its gradient, compiled for the CPU.

PyTorch's own needs padding, and takes several times as long on sentences: see benchmarks/operators.py.
Each head of each sentence is copied into small float32 blocks, which are reused from step to step.
"""

from typing import NamedTuple

from dragoman.kernels.jit import as_float32, as_index, kernel, subkernel
from dragoman.kernels.ragged import Array
from dragoman.kernels.simd import matmul, read_block, softmax, write_block


class Operands(NamedTuple):
    """The inputs, as float32 or as the bits of bfloat16. For self-attention both are the same array."""

    queries: Array  # It is (query tokens, features). The queries are the first `width` features.
    memory: Array  # It is (key tokens, features). Keys and then values are the last `2 * width` features.


class Layout(NamedTuple):
    """Where the sentences lie, and what each query may see."""

    query_offsets: Array  # This and the next are int64 (batch + 1,).
    key_offsets: Array
    heads: int
    causal: bool
    visible: Array  # It is int64 (query tokens,): how many keys each sees. If it is empty, each sees all.
    rotary: Array  # It is float32 (positions, head_size): cosines, then sines. With no rows, nothing rotates.
    scale: float
    # It is float32 (heads, 2 * length - 1), by the key's position less the query's. It may have no rows.
    position_bias: Array


@subkernel
def _rotate(block: Array, rows: int, rotary: Array, direction: float) -> None:
    half = rotary.shape[1] // 2
    for position in range(min(rows, len(rotary))):
        row = as_index(position)
        for feature in range(half):
            x_column = as_index(feature)
            y_column = as_index(feature + half)
            cosine = rotary[row, x_column]
            sine = rotary[row, y_column] * as_float32(direction)
            x = block[row, x_column]
            y = block[row, y_column]
            block[row, x_column] = x * cosine - y * sine
            block[row, y_column] = y * cosine + x * sine


@kernel
def forward(inputs: Operands, layout: Layout, blocks: Array, weights: Array, context: Array) -> None:
    """Fill `weights` (heads, query tokens, key length) and `context` (query tokens, width).

    The weights are P = softmax(scale * (Q K^T + bias)), and the context is P V.
    """
    width = context.shape[1]
    head_size = width // layout.heads
    scale = as_float32(layout.scale)
    left = blocks[0]
    right = blocks[1]
    scores = blocks[2]
    for sentence in range(len(layout.query_offsets) - 1):
        first_query = layout.query_offsets[sentence]
        first_key = layout.key_offsets[sentence]
        n_queries = layout.query_offsets[sentence + 1] - first_query
        n_keys = layout.key_offsets[sentence + 1] - first_key
        for head in range(layout.heads):
            query_column = head * head_size
            key_column = inputs.memory.shape[1] - 2 * width + query_column
            # S = Q K^T. The keys are rotated in the block for the scores, and then transposed.
            read_block(inputs.queries, first_query, query_column, n_queries, head_size, left)
            _rotate(left, n_queries, layout.rotary, 1.0)
            read_block(inputs.memory, first_key, key_column, n_keys, head_size, scores)
            _rotate(scores, n_keys, layout.rotary, 1.0)
            read_block(scores, 0, 0, n_keys, head_size, right.T)
            matmul(left, right, scores, n_queries, head_size, n_keys)
            # P = softmax(scale * S).
            for row in range(n_queries):
                if len(layout.position_bias):
                    bias = layout.position_bias[head, layout.position_bias.shape[1] // 2 - row :]
                    for column in range(n_keys):
                        scores[as_index(row), as_index(column)] += bias[as_index(column)]
                visible = layout.visible[first_query + row] if len(layout.visible) else n_keys
                softmax(scores[row], row + 1 if layout.causal else visible, n_keys, scale)
            write_block(weights[head], first_query, 0, n_queries, n_keys, scores)
            # O = P V.
            read_block(inputs.memory, first_key, key_column + width, n_keys, head_size, right)
            matmul(scores, right, left, n_queries, n_keys, head_size)
            write_block(context, first_query, query_column, n_queries, head_size, left)


@subkernel
def _softmax_backward(weights: Array, gradient: Array, rows: int, n_keys: int, scale: float) -> None:
    """Turn dP into dS in place, where dS_i = scale * P_i * (dP_i - sum_j P_j dP_j)."""
    for row in range(rows):
        line = gradient[row]
        mean = as_float32(0)
        for key in range(n_keys):
            mean += weights[as_index(row), as_index(key)] * line[as_index(key)]
        for key in range(n_keys):
            line[as_index(key)] = weights[as_index(row), as_index(key)] * (line[as_index(key)] - mean) * scale


@kernel
def backward(
    inputs: Operands,
    layout: Layout,
    blocks: Array,
    weights: Array,
    grad_context: Array,
    grad_first_head: Array,
    grad_inputs: Operands,
) -> None:
    """Fill `grad_inputs` from the gradients of the context and, unless it is empty, of the first head."""
    width = grad_context.shape[1]
    head_size = width // layout.heads
    scale = as_float32(layout.scale)
    operand = blocks[0]
    result = blocks[1]
    head_weights = blocks[2]
    grad_scores = blocks[3]
    for sentence in range(len(layout.query_offsets) - 1):
        first_query = layout.query_offsets[sentence]
        first_key = layout.key_offsets[sentence]
        n_queries = layout.query_offsets[sentence + 1] - first_query
        n_keys = layout.key_offsets[sentence + 1] - first_key
        for head in range(layout.heads):
            query_column = head * head_size
            key_column = inputs.memory.shape[1] - 2 * width + query_column
            # dV = P^T dO.
            read_block(weights[head], first_query, 0, n_queries, n_keys, head_weights)
            read_block(grad_context, first_query, query_column, n_queries, head_size, operand)
            matmul(head_weights.T, operand, result, n_keys, n_queries, head_size)
            write_block(grad_inputs.memory, first_key, key_column + width, n_keys, head_size, result)
            # dP = dO V^T, plus the gradient of the guided alignment loss.
            read_block(inputs.memory, first_key, key_column + width, n_keys, head_size, result.T)
            matmul(operand, result, grad_scores, n_queries, head_size, n_keys)
            if head == 0 and len(grad_first_head):
                for row in range(n_queries):
                    for column in range(n_keys):
                        grad_scores[row, column] += grad_first_head[first_query + row, column]
            _softmax_backward(head_weights, grad_scores, n_queries, n_keys, scale)
            # dQ = dS K, rotated back.
            read_block(inputs.memory, first_key, key_column, n_keys, head_size, operand)
            _rotate(operand, n_keys, layout.rotary, 1.0)
            matmul(grad_scores, operand, result, n_queries, n_keys, head_size)
            _rotate(result, n_queries, layout.rotary, -1.0)
            write_block(grad_inputs.queries, first_query, query_column, n_queries, head_size, result)
            # dK = dS^T Q, rotated back.
            read_block(inputs.queries, first_query, query_column, n_queries, head_size, operand)
            _rotate(operand, n_queries, layout.rotary, 1.0)
            matmul(grad_scores.T, operand, result, n_keys, n_queries, head_size)
            _rotate(result, n_keys, layout.rotary, -1.0)
            write_block(grad_inputs.memory, first_key, key_column, n_keys, head_size, result)
