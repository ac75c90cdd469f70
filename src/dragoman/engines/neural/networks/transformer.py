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
    """The part of a source that has been read. Each tensor is [1, head, position, feature]."""

    past: list[Tensor]  # the encoder's keys and values
    memories: list[Tensor]  # those for the decoder


class _Block(nn.Module):
    """A branch off the residual stream. Its last matrix starts at zero, so that it first adds nothing."""

    def __init__(self, width: int, opened: int, closed: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.opening = nn.Parameter(torch.randn(opened, width) / (3 * width) ** 0.5)
        self.closing = nn.Parameter(torch.zeros(width, closed))

    def open(self, stream: Tensor) -> Tensor:
        return functional.linear(self.norm(stream), self.opening)

    def close(self, stream: Tensor, values: Tensor, dropout: PooledDropout) -> Tensor:
        return dropout.add(stream, functional.linear(values, self.closing))


class _Layer(nn.Module):
    def __init__(self, shape: TransformerConfig) -> None:
        super().__init__()
        self.within = _Block(shape.width, 3 * shape.width, shape.width)
        self.feed = _Block(shape.width, shape.feed_forward, shape.feed_forward)

    def feed_forward(self, stream: Tensor, dropout: PooledDropout) -> Tensor:
        return self.feed.close(stream, self.feed.open(stream).relu_(), dropout)


class _DecoderLayer(_Layer):
    def __init__(self, shape: TransformerConfig) -> None:
        super().__init__(shape)
        self.across = _Block(shape.width, shape.width, shape.width)
        self.memory = nn.Parameter(torch.randn(2 * shape.width, shape.width) / (3 * shape.width) ** 0.5)


class Transformer(Network):
    """Word links are the weights of the first head with which the last layer looks at the source."""

    def __init__(self, shape: TransformerConfig) -> None:
        super().__init__(shape, shape.width**0.5)
        self._heads, self._simultaneous = shape.heads, shape.simultaneous
        self._encoder = [_Layer(shape) for _ in range(shape.encoder_layers)]
        self._decoder = [_DecoderLayer(shape) for _ in range(shape.decoder_layers)]
        self.encoder, self.decoder = nn.ModuleList(self._encoder), nn.ModuleList(self._decoder)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        # With tied embeddings a new network would be sure that each token repeats. Mixed signs cancel that.
        self.decoder_norm.weight.data[::2] = -1

    def _enter(self, side: str, rows: PackedBatch) -> Tensor:
        return self.dropout(self.embed(side, rows.tokens))

    def _encode(self, source: PackedBatch) -> Tensor:
        stream = self._enter("source", source)
        for layer in self._encoder:
            attended = self_attention(layer.within.open(stream), source, self._heads, self._simultaneous)
            stream = layer.feed_forward(layer.within.close(stream, attended, self.dropout), self.dropout)
        encoded: Tensor = self.encoder_norm(stream)
        return encoded

    def forward(self, source: PackedBatch, written: PackedBatch) -> DecoderOutput:
        encoded, stream = self._encode(source), self._enter("target", written)
        for layer in self._decoder:
            attended = self_attention(layer.within.open(stream), written, self._heads, causal=True)
            stream = layer.within.close(stream, attended, self.dropout)
            memory = functional.linear(encoded, layer.memory)
            attended, weights = cross_attention(
                layer.across.open(stream), memory, written, source, self._heads
            )
            stream = layer.feed_forward(layer.across.close(stream, attended, self.dropout), self.dropout)
        return DecoderOutput(self.decoder_norm(stream), weights)

    def start(self, source: PackedBatch) -> DecoderCache:
        memories = self._memories(source.pad(self._encode(source)))
        return DecoderCache([*memories, source.padding[:, None]], [memory[:, :, :0] for memory in memories])

    def _memories(self, encoded: Tensor) -> list[Tensor]:
        """Each decoder layer's keys, and then its values."""
        return [
            split_heads(part, self._heads).contiguous()
            for layer in self._decoder
            for part in functional.linear(encoded, layer.memory).chunk(2, -1)
        ]

    def read(self, tokens: Tensor, before: EncoderCache | None) -> EncoderCache:
        """Encode further tokens of one sentence, in a network that looks only to the left."""
        stream, past = self.embed("source", tokens)[None], []
        for number, layer in enumerate(self._encoder):
            earlier = before.past[2 * number : 2 * number + 2] if before else []
            stream, *latest = self._attend_to_past(layer, stream, earlier)
            stream = layer.feed_forward(stream, self.dropout)
            past += latest
        memories = self._memories(self.encoder_norm(stream))
        return EncoderCache(past, _joined(before.memories if before else [], memories))

    def _attend_to_past(
        self, layer: _Layer, stream: Tensor, past: list[Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`stream` is [sentence, new position, width]. Also gives the keys and values, with the new ones."""
        first, count = past[0].shape[2] if past else 0, stream.shape[1]
        query, key, value = (
            split_heads(part, self._heads) for part in layer.within.open(stream).chunk(3, -1)
        )
        keys, values = _joined(past, [apply_rotary(key, first), value])
        visible = torch.ones(count, first + count, dtype=torch.bool).tril(first) if count > 1 else None
        attended = functional.scaled_dot_product_attention(apply_rotary(query, first), keys, values, visible)
        return layer.within.close(stream, merge_heads(attended), self.dropout), keys, values

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        *memories, hidden = cache.by_sentence
        stream, past = self.embed("target", tokens)[:, None], []
        for number, layer in enumerate(self._decoder):
            pair = slice(2 * number, 2 * number + 2)
            stream, *latest = self._attend_to_past(layer, stream, cache.by_hypothesis[pair])
            past += latest
            # A sentence's hypotheses take the place of positions, so that its memory is not repeated.
            queries = split_heads(
                layer.across.open(stream).view(len(hidden), -1, stream.shape[2]), self._heads
            )
            keys, values = memories[pair]
            attended, weights = attend_padded(queries, keys, values, hidden)
            stream = layer.across.close(stream, merge_heads(attended).reshape(stream.shape), self.dropout)
            stream = layer.feed_forward(stream, self.dropout)
        output = DecoderOutput(self.decoder_norm(stream[:, 0]), weights[:, 0].flatten(0, 1))
        return output, DecoderCache(cache.by_sentence, past)


def _joined(earlier: list[Tensor], later: list[Tensor]) -> list[Tensor]:
    return [torch.cat(parts, 2) for parts in zip(earlier, later, strict=True)] if earlier else later
