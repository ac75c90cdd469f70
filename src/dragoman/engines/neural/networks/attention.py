"""Multi-head scaled dot-product attention (Vaswani et al. 2017, section 3.2) over packed batches.

On a CPU it runs in `attention_kernels`. On any other device the batch is padded, and PyTorch does the work.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dragoman.engines.neural.config import MAX_TOKENS, ROTARY_BASE
from dragoman.engines.neural.networks import attention_kernels as kernels
from dragoman.engines.neural.networks.packing import PackedBatch, as_array, to_device
from dragoman.kernels.ragged import Array
from dragoman.kernels.simd import allocate_blocks

_NO_ROWS = np.zeros((0, 0), np.float32)


class AttentionStyle(NamedTuple):
    """How scores are computed. The default is that of Dragoman's own Transformer."""

    is_rotary: bool = True  # This and the next apply to self-attention only.
    position_bias: Array = _NO_ROWS  # See `attention_kernels.Layout`.
    scale: float | None = None  # None means one over the root of the head size.


_OWN_STYLE = AttentionStyle()


def self_attention(
    qkv: Tensor, batch: PackedBatch, heads: int, causal: bool, style: AttentionStyle = _OWN_STYLE
) -> Tensor:
    """Attend within each sentence.

    `qkv` is (tokens, 3 * width), with each token's query, key and value. The result is (tokens, width).
    """
    if not qkv.is_cpu:
        return padded_self_attention(qkv, batch, heads, causal, style)
    context: Tensor = _KernelAttention.apply(qkv, None, batch, batch, heads, causal, style)[0]  # type: ignore[no-untyped-call]
    return context


def cross_attention(
    queries: Tensor,
    memory: Tensor,
    target: PackedBatch,
    source: PackedBatch,
    heads: int,
    style: AttentionStyle = _OWN_STYLE,
) -> tuple[Tensor, Tensor]:
    """Attend from each target sentence to its source.

    `queries` is (target tokens, width), and `memory` is (source tokens, 2 * width), with keys and values.
    Return the context (target tokens, width) and the first head's weights (target tokens, src_len).
    """
    if not queries.is_cpu:
        return padded_cross_attention(queries, memory, target, source, heads, style)
    plain = AttentionStyle(is_rotary=False, scale=style.scale)
    context, weights = _KernelAttention.apply(queries, memory, target, source, heads, False, plain)  # type: ignore[no-untyped-call]
    return context, weights


def padded_self_attention(
    qkv: Tensor, batch: PackedBatch, heads: int, causal: bool, style: AttentionStyle = _OWN_STYLE
) -> Tensor:
    """Compute `self_attention` with PyTorch's operators."""
    queries, keys, values = (split_heads(part, heads) for part in batch.pad(qkv).chunk(3, -1))
    if style.is_rotary:
        queries = apply_rotary(queries, 0)
        keys = apply_rotary(keys, 0)
    mask = None if causal else ~batch.padding[:, None, None]  # (batch, 1, 1, length)
    if len(style.position_bias):
        positions = np.arange(batch.max_length)
        distances = positions - positions[:, None]  # (queries, keys)
        bias = style.position_bias[:, style.position_bias.shape[1] // 2 + distances]
        is_visible = to_device(distances <= 0, qkv.device) if mask is None else mask
        scaled_bias = to_device(bias, qkv.device).to(qkv.dtype) * _scale(style, queries.shape[-1])
        mask = torch.where(is_visible, scaled_bias, -math.inf)
    context = functional.scaled_dot_product_attention(
        queries, keys, values, mask, is_causal=mask is None, scale=style.scale
    )
    return batch.unpad(merge_heads(context))


def padded_cross_attention(
    queries: Tensor,
    memory: Tensor,
    target: PackedBatch,
    source: PackedBatch,
    heads: int,
    style: AttentionStyle = _OWN_STYLE,
) -> tuple[Tensor, Tensor]:
    """Compute `cross_attention` with PyTorch's operators."""
    keys, values = (split_heads(part, heads) for part in source.pad(memory).chunk(2, -1))
    queries = split_heads(target.pad(queries), heads)
    if style.scale is not None:
        queries = queries * (style.scale * math.sqrt(queries.shape[-1]))
    context, weights = attend_padded(queries, keys, values, target.source_mask(source))
    return target.unpad(merge_heads(context)), target.unpad(weights[:, 0]).float()


def _scale(style: AttentionStyle, head_size: int) -> float:
    return 1 / math.sqrt(head_size) if style.scale is None else style.scale


def attend_padded(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return the context and the weights. `mask` is (batch, queries or 1, keys), and true where hidden."""
    scores = queries @ keys.mT / math.sqrt(queries.shape[-1])  # (batch, heads, queries, keys)
    weights = scores.masked_fill(mask[:, None], -math.inf).softmax(-1)
    return weights @ values, weights


def split_heads(padded: Tensor, heads: int) -> Tensor:
    """Turn (batch, length, width) into (batch, heads, length, head_size)."""
    return padded.view(*padded.shape[:2], heads, -1).transpose(1, 2)


def merge_heads(by_head: Tensor) -> Tensor:
    """Turn (batch, heads, length, head_size) into (batch, length, width)."""
    return by_head.transpose(1, 2).flatten(2)


def apply_rotary(by_head: Tensor, first_position: int) -> Tensor:
    """Rotate pairs of features by their position (Su et al. 2021), in (batch, heads, length, head_size)."""
    length, head_size = by_head.shape[2:]
    table = to_device(_rotary_table(head_size)[first_position : first_position + length], by_head.device)
    cosines, sines = table.to(by_head.dtype).chunk(2, 1)
    x, y = by_head.chunk(2, 3)
    return torch.cat([x * cosines - y * sines, y * cosines + x * sines], 3)


@functools.cache
def _rotary_table(head_size: int) -> Array:
    """Return (MAX_TOKENS, head_size), with each position's cosines and then its sines."""
    frequencies = ROTARY_BASE ** -np.linspace(0, 1, head_size // 2, endpoint=False)
    angles = np.arange(MAX_TOKENS)[:, None] * frequencies
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)


class _KernelAttention(torch.autograd.Function):
    """Runs the kernels under autograd. Without a `memory`, it is self-attention and `queries` is `qkv`."""

    @staticmethod
    def forward(
        ctx: Any,
        queries: Tensor,
        memory: Tensor | None,
        query_batch: PackedBatch,
        key_batch: PackedBatch,
        heads: int,
        causal: bool,
        style: AttentionStyle,
    ) -> tuple[Tensor, Tensor]:
        width = queries.shape[1] // 3 if memory is None else queries.shape[1]
        head_size = width // heads
        context = queries.new_empty(len(queries), width)
        context[query_batch.n_tokens :] = 0
        weights = torch.empty(heads, len(queries), key_batch.max_length, dtype=torch.float32)
        weights[0] = 0
        rotary = _rotary_table(head_size) if style.is_rotary else _NO_ROWS
        visible = query_batch.wait_k_mask
        if visible is None:
            visible = np.zeros(0, np.int64)
        ctx.layout = kernels.Layout(
            query_batch.offsets,
            key_batch.offsets,
            heads,
            causal,
            visible,
            rotary,
            _scale(style, head_size),
            style.position_bias,
        )
        ctx.block_size = max(query_batch.max_length, key_batch.max_length, head_size)
        ctx.save_for_backward(queries, memory, weights)
        ctx.set_materialize_grads(False)
        blocks = allocate_blocks(3, ctx.block_size)
        kernels.forward(_operands(queries, memory), ctx.layout, blocks, weights.numpy(), as_array(context))
        return context, weights[0]

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> tuple[Tensor | None, ...]:
        grad_context, grad_first_head = grad_outputs
        queries, memory, weights = ctx.saved_tensors
        # The kernel fills all rows but the spare ones.
        grad_queries = torch.empty_like(queries)
        grad_queries[ctx.layout.query_offsets[-1] :] = 0
        grad_memory = None
        if memory is not None:
            grad_memory = torch.empty_like(memory)
            grad_memory[ctx.layout.key_offsets[-1] :] = 0
        kernels.backward(
            _operands(queries, memory),
            ctx.layout,
            allocate_blocks(4, ctx.block_size),
            as_array(weights),
            as_array(grad_context),
            np.empty((0, 0), np.float32) if grad_first_head is None else as_array(grad_first_head),
            _operands(grad_queries, grad_memory),
        )
        return grad_queries, grad_memory, None, None, None, None, None


def _operands(queries: Tensor, memory: Tensor | None) -> kernels.Operands:
    return kernels.Operands(as_array(queries), as_array(queries if memory is None else memory))
