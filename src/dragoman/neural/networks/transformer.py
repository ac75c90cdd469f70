"""A pre-norm Transformer (Vaswani et al. 2017) with rotary positions, which CTranslate2 can run."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.neural.networks.attention import (
    attend_across,
    attend_padded,
    attend_within,
    join_heads,
    rotate,
    split_heads,
)
from dragoman.neural.networks.base import Cache, Network, Output
from dragoman.neural.networks.dropout import Dropout
from dragoman.neural.networks.rows import Rows
from dragoman.neural.shape import TransformerShape


class _Block(nn.Module):
    """A branch off the residual stream. Its last matrix starts at zero, so that it first adds nothing."""

    def __init__(self, width: int, opened: int, closed: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.opening = nn.Parameter(torch.randn(opened, width) / (3 * width) ** 0.5)
        self.closing = nn.Parameter(torch.zeros(width, closed))

    def open(self, stream: Tensor) -> Tensor:
        return functional.linear(self.norm(stream), self.opening)

    def close(self, stream: Tensor, values: Tensor, dropout: Dropout) -> Tensor:
        return dropout.add(stream, functional.linear(values, self.closing))


class _Layer(nn.Module):
    def __init__(self, shape: TransformerShape) -> None:
        super().__init__()
        self.within = _Block(shape.width, 3 * shape.width, shape.width)
        self.feed = _Block(shape.width, shape.feed_forward, shape.feed_forward)

    def feed_forward(self, stream: Tensor, dropout: Dropout) -> Tensor:
        return self.feed.close(stream, self.feed.open(stream).relu_(), dropout)


class _DecoderLayer(_Layer):
    def __init__(self, shape: TransformerShape) -> None:
        super().__init__(shape)
        self.across = _Block(shape.width, shape.width, shape.width)
        self.memory = nn.Parameter(torch.randn(2 * shape.width, shape.width) / (3 * shape.width) ** 0.5)


class Transformer(Network):
    """Word links are the weights of the first head with which the last layer looks at the source."""

    def __init__(self, shape: TransformerShape) -> None:
        super().__init__(shape, shape.width**0.5)
        self._heads = shape.heads
        self._encoder = [_Layer(shape) for _ in range(shape.encoder_layers)]
        self._decoder = [_DecoderLayer(shape) for _ in range(shape.decoder_layers)]
        self.encoder, self.decoder = nn.ModuleList(self._encoder), nn.ModuleList(self._decoder)
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(shape.width), nn.LayerNorm(shape.width)
        # With tied embeddings a new network would be sure that each token repeats. Mixed signs cancel that.
        self.decoder_norm.weight.data[::2] = -1

    def _enter(self, side: str, rows: Rows) -> Tensor:
        return self.dropout(self.embed(side, rows.tokens))

    def _encode(self, source: Rows) -> Tensor:
        stream = self._enter("source", source)
        for layer in self._encoder:
            attended = attend_within(layer.within.open(stream), source, self._heads, causal=False)
            stream = layer.feed_forward(layer.within.close(stream, attended, self.dropout), self.dropout)
        encoded: Tensor = self.encoder_norm(stream)
        return encoded

    def forward(self, source: Rows, written: Rows) -> Output:
        encoded, stream = self._encode(source), self._enter("target", written)
        for layer in self._decoder:
            attended = attend_within(layer.within.open(stream), written, self._heads, causal=True)
            stream = layer.within.close(stream, attended, self.dropout)
            memory = functional.linear(encoded, layer.memory)
            attended, weights = attend_across(layer.across.open(stream), memory, written, source, self._heads)
            stream = layer.feed_forward(layer.across.close(stream, attended, self.dropout), self.dropout)
        return Output(self.decoder_norm(stream), weights)

    def start(self, source: Rows) -> Cache:
        encoded = self._encode(source)
        memories = [
            split_heads(part, self._heads).contiguous()
            for layer in self._decoder
            for part in source.pad(functional.linear(encoded, layer.memory)).chunk(2, -1)
        ]
        return Cache([*memories, source.padding], [memory[:, :, :0] for memory in memories])

    def step(self, cache: Cache, tokens: Tensor, position: int) -> tuple[Output, Cache]:
        *memories, padding = cache.by_sentence
        stream, past = self.embed("target", tokens), []
        for number, layer in enumerate(self._decoder):
            pair = slice(2 * number, 2 * number + 2)  # keys, then values
            query, key, value = (
                split_heads(part, self._heads) for part in layer.within.open(stream)[:, None].chunk(3, -1)
            )
            query, latest = rotate(query, position), (rotate(key, position), value)
            keys, values = (
                torch.cat(parts, 2) for parts in zip(cache.by_hypothesis[pair], latest, strict=True)
            )
            past += [keys, values]
            attended = functional.scaled_dot_product_attention(query, keys, values)
            stream = layer.within.close(stream, attended.flatten(1), self.dropout)
            # A sentence's hypotheses take the place of positions, so that its memory is not repeated.
            queries = split_heads(
                layer.across.open(stream).view(len(padding), -1, stream.shape[1]), self._heads
            )
            keys, values = memories[pair]
            attended, weights = attend_padded(queries, keys, values, padding)
            stream = layer.across.close(stream, join_heads(attended).flatten(0, 1), self.dropout)
            stream = layer.feed_forward(stream, self.dropout)
        return Output(self.decoder_norm(stream), weights[:, 0].flatten(0, 1)), Cache(cache.by_sentence, past)
