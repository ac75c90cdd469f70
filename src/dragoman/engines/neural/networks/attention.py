"""Multi-head attention between sentences that are laid end to end."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dragoman.engines.neural.config import MAX_TOKENS, ROTARY_BASE
from dragoman.engines.neural.networks import attention_kernels as kernels
from dragoman.engines.neural.networks.packing import PackedBatch, to_device
from dragoman.engines.neural.networks.simd import blocks
from dragoman.kernels.ragged import Array


@functools.cache
def _turns(size: int) -> Array:
    angles = np.arange(MAX_TOKENS)[:, None] * ROTARY_BASE ** -np.linspace(0, 1, size // 2, endpoint=False)
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=1).astype(np.float32)


def apply_rotary(split: Tensor, first: int) -> Tensor:
    """Turn each head's pairs of features by their position, counted from `first`."""
    turns = to_device(_turns(split.shape[3])[first : first + split.shape[2]], split.device)
    (cosines, sines), (one, other) = turns.to(split.dtype).chunk(2, 1), split.chunk(2, 3)
    return torch.cat([one * cosines - other * sines, other * cosines + one * sines], 3)


def self_attention(projected: Tensor, rows: PackedBatch, heads: int, causal: bool) -> Tensor:
    """`projected` has each token's query, key and value side by side. Queries and keys are rotated."""
    if projected.is_cpu:
        out: Tensor = _Compiled.apply(projected, None, rows, rows, heads, causal)[0]  # type: ignore[no-untyped-call]
        return out
    return padded_self_attention(projected, rows, heads, causal)


def cross_attention(
    queries: Tensor, memory: Tensor, rows: PackedBatch, source: PackedBatch, heads: int
) -> tuple[Tensor, Tensor]:
    """`memory` has each source token's key and value. Also gives the weights of the first head."""
    if queries.is_cpu:
        found: tuple[Tensor, Tensor] = _Compiled.apply(queries, memory, rows, source, heads, False)  # type: ignore[no-untyped-call]
        return found
    return padded_cross_attention(queries, memory, rows, source, heads)


def padded_self_attention(projected: Tensor, rows: PackedBatch, heads: int, causal: bool) -> Tensor:
    queries, keys, values = (split_heads(part, heads) for part in rows.pad(projected).chunk(3, -1))
    visible = None if causal else ~rows.padding[:, None, None]
    out = functional.scaled_dot_product_attention(
        apply_rotary(queries, 0), apply_rotary(keys, 0), values, visible, is_causal=causal
    )
    return rows.unpad(merge_heads(out))


def padded_cross_attention(
    queries: Tensor, memory: Tensor, rows: PackedBatch, source: PackedBatch, heads: int
) -> tuple[Tensor, Tensor]:
    keys, values = (split_heads(part, heads) for part in source.pad(memory).chunk(2, -1))
    out, weights = attend_padded(split_heads(rows.pad(queries), heads), keys, values, rows.hidden(source))
    return rows.unpad(merge_heads(out)), rows.unpad(weights[:, 0]).float()


def attend_padded(queries: Tensor, keys: Tensor, values: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
    """`hidden` is [sentence, query or 1, key]."""
    scores = queries @ keys.mT / math.sqrt(queries.shape[-1])
    weights = scores.masked_fill(hidden[:, None], -math.inf).softmax(-1)
    return weights @ values, weights


def split_heads(padded: Tensor, heads: int) -> Tensor:
    """[sentence, position, width] to [sentence, head, position, feature]."""
    return padded.view(*padded.shape[:2], heads, -1).transpose(1, 2)


def merge_heads(split: Tensor) -> Tensor:
    return split.transpose(1, 2).flatten(2)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        queries: Tensor,
        memory: Tensor | None,
        rows: PackedBatch,
        source: PackedBatch,
        heads: int,
        causal: bool,
    ) -> tuple[Tensor, Tensor]:
        out = queries.new_empty(len(queries), queries.shape[1] // (3 if memory is None else 1))
        weights = torch.empty(heads, len(queries), source.longest, dtype=torch.float32)
        weights[0], out[rows.real :] = 0, 0
        turns = _turns(out.shape[1] // heads)[: MAX_TOKENS if memory is None else 0]
        sight = np.zeros(0, np.int64) if rows.sight is None else rows.sight
        context.layout = kernels.Layout(rows.offsets, source.offsets, heads, causal, sight, turns)
        context.side = max(rows.longest, source.longest, out.shape[1] // heads)
        context.save_for_backward(queries, memory, weights)
        context.set_materialize_grads(False)
        kernels.forward(
            _operands(queries, memory),
            context.layout,
            blocks(3, context.side),
            weights.numpy(),
            as_array(out),
        )
        return out, weights[0]

    @staticmethod
    def backward(context: Any, *given: Any) -> tuple[Tensor | None, ...]:
        of_out, of_weights = given
        queries, memory, weights = context.saved_tensors
        gradients = torch.empty_like(queries), None if memory is None else torch.empty_like(memory)
        for gradient, offsets in zip(gradients, context.layout[:2], strict=True):
            if gradient is not None:
                gradient[offsets[-1] :] = 0
        of_first_head = np.empty((0, 0), np.float32) if of_weights is None else as_array(of_weights)
        arguments = as_array(weights), as_array(of_out), of_first_head, _operands(*gradients)
        kernels.backward(_operands(queries, memory), context.layout, blocks(4, context.side), *arguments)
        return *gradients, None, None, None, None


def _operands(queries: Tensor, memory: Tensor | None) -> kernels.Operands:
    return kernels.Operands(as_array(queries), as_array(queries if memory is None else memory))


def as_array(tensor: Tensor) -> Array:
    """As kernels take it, with bfloat16 as its bits."""
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
