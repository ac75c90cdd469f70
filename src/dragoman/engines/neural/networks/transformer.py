"""A pre-norm Transformer (Vaswani et al. 2017) with rotary positions, which CTranslate2 can run."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.neural.config import TransformerConfig
from dragoman.engines.neural.networks.attention import (
    apply_rotary,
    attend_padded,
    cross_attention,
    merge_heads,
    self_attention,
    split_heads,
)
from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput, Network
from dragoman.engines.neural.networks.dropout import PooledDropout
from dragoman.engines.neural.networks.packing import PackedBatch


class EncoderCache(NamedTuple):
    """The part of a source that has been read. Each tensor is (1, heads, src_len, head_size)."""

    past: list[Tensor]  # These are each encoder layer's keys and values.
    memories: list[Tensor]  # These are the keys and values for each decoder layer's cross-attention.


class _Sublayer(nn.Module):
    """The norm and the two projections of a residual branch, between which lies attention or a ReLU."""

    def __init__(self, width: int, in_proj_size: int, out_proj_size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.in_proj = nn.Parameter(torch.randn(in_proj_size, width) / (3 * width) ** 0.5)
        self.out_proj = nn.Parameter(torch.zeros(width, out_proj_size))  # A new branch thus adds nothing.

    def project_in(self, hidden: Tensor) -> Tensor:
        """Turn (..., width) into (..., in_proj_size)."""
        return functional.linear(self.norm(hidden), self.in_proj)

    def add_output(self, residual: Tensor, branch: Tensor, dropout: PooledDropout) -> Tensor:
        """Project `branch` (..., out_proj_size), and add it to `residual` (..., width)."""
        return dropout.add(residual, functional.linear(branch, self.out_proj))


class _EncoderLayer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.self_attn = _Sublayer(config.width, 3 * config.width, config.width)
        self.feed_forward = _Sublayer(config.width, config.feed_forward, config.feed_forward)

    def apply_feed_forward(self, hidden: Tensor, dropout: PooledDropout) -> Tensor:
        return self.feed_forward.add_output(hidden, self.feed_forward.project_in(hidden).relu_(), dropout)


class _DecoderLayer(_EncoderLayer):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config)
        width = config.width
        self.cross_attn = _Sublayer(width, width, width)
        # This projects the encoder's output to the keys and values of the cross-attention.
        self.memory_proj = nn.Parameter(torch.randn(2 * width, width) / (3 * width) ** 0.5)


class Transformer(Network):
    """A Transformer. Its word alignment is the first cross-attention head of its last decoder layer.

    For each sentence, its cache holds each layer's cross-attention keys and values, and then the source mask.
    For each hypothesis, it holds each layer's self-attention keys and values.
    """

    is_packed_on_cpu = True

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__(config, embedding_scale=config.width**0.5)
        self._heads = config.heads
        self._causal_encoder = config.simultaneous
        # The plain lists keep the layers' types, and the module lists register their parameters.
        self._encoder_layers = [_EncoderLayer(config) for _ in range(config.encoder_layers)]
        self._decoder_layers = [_DecoderLayer(config) for _ in range(config.decoder_layers)]
        self.encoder = nn.ModuleList(self._encoder_layers)
        self.decoder = nn.ModuleList(self._decoder_layers)
        self.encoder_norm = nn.LayerNorm(config.width)
        self.decoder_norm = nn.LayerNorm(config.width)
        # With tied embeddings a new network would be sure that each token repeats. Mixed signs cancel that.
        self.decoder_norm.weight.data[::2] = -1

    def forward(self, source: PackedBatch, target_input: PackedBatch) -> DecoderOutput:
        """Decode all positions at once, with teacher forcing."""
        encoder_output = self._encode(source)  # (source tokens, width)
        hidden = self.dropout(self.embed("target", target_input.tokens))  # (target tokens, width)
        for layer in self._decoder_layers:
            hidden = self._attend_to_self(layer, hidden, target_input, causal=True)
            memory = functional.linear(encoder_output, layer.memory_proj)  # (source tokens, 2 * width)
            queries = layer.cross_attn.project_in(hidden)
            context, weights = cross_attention(queries, memory, target_input, source, self._heads)
            hidden = layer.cross_attn.add_output(hidden, context, self.dropout)
            hidden = layer.apply_feed_forward(hidden, self.dropout)
        return DecoderOutput(self.decoder_norm(hidden), weights)

    def _encode(self, source: PackedBatch) -> Tensor:
        hidden = self.dropout(self.embed("source", source.tokens))
        for layer in self._encoder_layers:
            hidden = self._attend_to_self(layer, hidden, source, self._causal_encoder)
            hidden = layer.apply_feed_forward(hidden, self.dropout)
        encoder_output: Tensor = self.encoder_norm(hidden)
        return encoder_output

    def _attend_to_self(
        self, layer: _EncoderLayer, hidden: Tensor, batch: PackedBatch, causal: bool
    ) -> Tensor:
        context = self_attention(layer.self_attn.project_in(hidden), batch, self._heads, causal)
        return layer.self_attn.add_output(hidden, context, self.dropout)

    def start(self, source: PackedBatch) -> DecoderCache:
        """Encode the source, and return a cache in which no target position has keys or values yet."""
        memories = self._memories(source.pad(self._encode(source)))
        empty_past = [memory[:, :, :0] for memory in memories]
        return DecoderCache([*memories, source.padding[:, None]], empty_past)

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        """Decode one position, from each hypothesis's latest token."""
        *memories, source_mask = cache.by_sentence
        hidden = self.embed("target", tokens)[:, None]  # (hypotheses, 1, width)
        new_past = []
        for index, layer in enumerate(self._decoder_layers):
            of_layer = slice(2 * index, 2 * index + 2)
            hidden, layer_past = self._attend_to_past(layer, hidden, cache.by_hypothesis[of_layer])
            new_past += layer_past
            # The queries become (batch, beam, width), so that a sentence's memory need not be repeated.
            queries = layer.cross_attn.project_in(hidden).view(len(source_mask), -1, hidden.shape[2])
            keys, values = memories[of_layer]
            context, weights = attend_padded(split_heads(queries, self._heads), keys, values, source_mask)
            context = merge_heads(context).reshape(hidden.shape)
            hidden = layer.cross_attn.add_output(hidden, context, self.dropout)
            hidden = layer.apply_feed_forward(hidden, self.dropout)
        output = DecoderOutput(self.decoder_norm(hidden[:, 0]), weights[:, 0].flatten(0, 1))
        return output, DecoderCache(cache.by_sentence, new_past)

    def encode_more(self, tokens: Tensor, cache: EncoderCache | None) -> EncoderCache:
        """Encode further tokens of one sentence. The encoder must be causal."""
        if cache is None:
            cache = EncoderCache([], [])
        hidden = self.embed("source", tokens)[None]  # (1, new tokens, width)
        new_past = []
        for index, layer in enumerate(self._encoder_layers):
            hidden, layer_past = self._attend_to_past(layer, hidden, cache.past[2 * index : 2 * index + 2])
            new_past += layer_past
            hidden = layer.apply_feed_forward(hidden, self.dropout)
        memories = self._memories(self.encoder_norm(hidden))
        return EncoderCache(new_past, _append_positions(cache.memories, memories))

    def _memories(self, encoder_output: Tensor) -> list[Tensor]:
        """Return each decoder layer's keys and values, as (batch, heads, src_len, head_size)."""
        memories = []
        for layer in self._decoder_layers:
            for keys_or_values in functional.linear(encoder_output, layer.memory_proj).chunk(2, -1):
                memories.append(split_heads(keys_or_values, self._heads).contiguous())
        return memories

    def _attend_to_past(
        self, layer: _EncoderLayer, hidden: Tensor, past: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """Apply self-attention to `hidden` (rows, new positions, width), and extend the keys and values."""
        n_past = past[0].shape[2] if past else 0
        n_new = hidden.shape[1]
        qkv = layer.self_attn.project_in(hidden).chunk(3, -1)
        queries, new_keys, new_values = (split_heads(part, self._heads) for part in qkv)
        keys, values = _append_positions(past, [apply_rotary(new_keys, n_past), new_values])
        mask = torch.ones(n_new, n_past + n_new, dtype=torch.bool).tril(n_past) if n_new > 1 else None
        context = functional.scaled_dot_product_attention(apply_rotary(queries, n_past), keys, values, mask)
        return layer.self_attn.add_output(hidden, merge_heads(context), self.dropout), [keys, values]


def _append_positions(earlier: list[Tensor], later: list[Tensor]) -> list[Tensor]:
    if not earlier:
        return later
    return [torch.cat(pair, 2) for pair in zip(earlier, later, strict=True)]
