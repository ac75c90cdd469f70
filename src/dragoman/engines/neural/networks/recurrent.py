"""The attention of Luong, Pham and Manning (2015): three ways to score, globally or in a window."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.neural.config import RecurrentConfig
from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput, Network
from dragoman.engines.neural.networks.packing import PackedBatch


class AttentionMemory(NamedTuple):
    """Float32, in which products this small are quicker."""

    keys: Tensor  # [sentence, position, width]
    values: Tensor
    padding: Tensor  # [sentence, position]


class LuongAttention(nn.Module):
    def __init__(self, shape: RecurrentConfig) -> None:
        super().__init__()
        self._shape, width = shape, shape.width
        self.key = nn.Identity() if shape.attention == "dot" else nn.Linear(width, width, bias=False)
        if shape.attention == "concat":
            self.query, self.score = nn.Linear(width, width, bias=False), nn.Linear(width, 1, bias=False)
        if shape.focus == "local-p":
            self.centre = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1), nn.Sigmoid())

    def remember(self, encoded: Tensor, source: PackedBatch) -> AttentionMemory:
        return AttentionMemory(
            source.pad(self.key(encoded)).float(), source.pad(encoded).float(), source.padding
        )

    def forward(self, states: Tensor, memory: AttentionMemory, position: int) -> tuple[Tensor, Tensor]:
        """The context and the weights for each state. Each sentence has equally many, side by side."""
        queries = states.view(len(memory.keys), -1, states.shape[1])
        if self._shape.attention == "concat":
            joined = (self.query(queries)[:, :, None] + memory.keys[:, None]).tanh()
            scores = joined @ self.score.weight[0].float()
        else:
            scores = queries.float() @ memory.keys.mT
        scores = scores.masked_fill(memory.padding[:, None], -math.inf)
        if self._shape.focus == "global":
            weights = scores.softmax(-1)
        else:
            weights = self._locally(scores, queries, memory.padding, position)
        return (weights @ memory.values).flatten(0, 1).to(states.dtype), weights.flatten(0, 1)

    def _locally(self, scores: Tensor, queries: Tensor, padding: Tensor, position: int) -> Tensor:
        """Equations 9 and 10."""
        last, reach = (~padding).sum(1)[:, None, None] - 1, self._shape.window
        predicted = self._shape.focus == "local-p"
        centre = last * self.centre(queries).float() if predicted else last.clamp(max=position)
        distance = torch.arange(padding.shape[1], device=padding.device) - centre
        weights = scores.masked_fill(distance.abs() > reach, -math.inf).softmax(-1)
        return weights * torch.exp(-2 * (distance / reach) ** 2) if predicted else weights


# Stacked LSTM or GRU layers with attention and input feeding (Luong, Pham and Manning 2015).


# Embeddings grow, as they are also the output layer. Scaled as a Transformer's, they would jam the gates.
_EMBEDDING_SCALE = 2.0


class _EncoderLayer(nn.Module):
    def __init__(self, shape: RecurrentConfig) -> None:
        super().__init__()
        kind, directions = nn.LSTM if shape.cell == "lstm" else nn.GRU, 1 + shape.bidirectional
        self.directions = nn.ModuleList(
            kind(shape.width, shape.width // directions, batch_first=True) for _ in range(directions)
        )

    def forward(self, inputs: Tensor, rows: PackedBatch) -> tuple[Tensor, Tensor]:
        """Each token's state, and each sentence's last. Mirrored sentences keep padding out of both."""
        states, finals = [], []
        for backwards, direction in enumerate(self.directions):
            read = rows.unpad(
                direction(rows.pad(inputs.index_select(0, rows.mirrored) if backwards else inputs))[0]
            )
            finals.append(read.index_select(0, rows.last))
            states.append(read.index_select(0, rows.mirrored) if backwards else read)
        return torch.cat(states, 1), torch.cat(finals, 1)


class _Cell(nn.Module):
    """One step of a decoder layer. What depends on the token alone comes ready, as it needs no loop."""

    def __init__(self, shape: RecurrentConfig, below: bool) -> None:
        super().__init__()
        self.gates = (4 if shape.cell == "lstm" else 3) * shape.width
        self._is_lstm = shape.cell == "lstm"
        self.own = nn.Linear(shape.width, self.gates)
        self.below = nn.Linear(shape.width, self.gates, bias=False) if below else None

    def forward(
        self, given: Tensor | None, below: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.below is not None:
            given = self.below(below) if given is None else given.addmm(below, self.below.weight.T)
        own, width = self.own(hidden), hidden.shape[1]
        if self._is_lstm:
            gates, candidate = (own + given).split([3 * width, width], 1)
            enter, keep, leave = gates.sigmoid().chunk(3, 1)
            cell = (keep * cell).addcmul(enter, candidate.tanh())
            return leave * cell.tanh(), cell
        assert given is not None
        (own_gates, own_part), (gates, part) = (both.split([2 * width, width], 1) for both in (own, given))
        reset, keep = (own_gates + gates).sigmoid().chunk(2, 1)
        return part.addcmul(reset, own_part).tanh().lerp(hidden, keep), cell


class RecurrentNetwork(Network):
    def __init__(self, shape: RecurrentConfig) -> None:
        super().__init__(shape, _EMBEDDING_SCALE)
        self.encoder = nn.ModuleList(_EncoderLayer(shape) for _ in range(shape.encoder_layers))
        cells = [_Cell(shape, number > 0 or shape.input_feeding) for number in range(shape.decoder_layers)]
        self.decoder = nn.ModuleList(cells)
        self.entry = nn.Linear(shape.width, cells[0].gates, bias=False)
        self.attention = LuongAttention(shape)
        self.combine = nn.Linear(2 * shape.width, shape.width, bias=False)

    def start(self, source: PackedBatch) -> DecoderCache:
        states, finals = self.embed("source", source.tokens), []
        for layer in self.encoder:
            states, final = layer(self.dropout(states), source)
            finals.append(final)
        # Decoder layers start from the encoder's, counted from the top.
        hidden = [finals[max(0, len(finals) - depth)] for depth in range(len(self.decoder), 0, -1)]
        zeros = torch.zeros_like(finals[0])
        carried = [zeros, *(state for start in hidden for state in (start, zeros))]
        return DecoderCache(
            list(self.attention.remember(states, source)),
            carried,
        )

    def _advance(
        self, cache: DecoderCache, entered: Tensor, position: int
    ) -> tuple[DecoderOutput, DecoderCache]:
        """The cache holds the last output, then each layer's hidden state and cell."""
        below, *before = cache.by_hypothesis
        after: list[Tensor] = []
        for number, layer in enumerate(self.decoder):
            after += layer(
                None if number else entered,
                self.dropout(below) if number else below,
                *before[2 * number : 2 * number + 2],
            )
            below = after[-2]
        context, weights = self.attention(below, AttentionMemory(*cache.by_sentence), position)
        states = self.dropout(functional.tanh(self.combine(torch.cat([context, below], 1))))
        return DecoderOutput(states, weights), DecoderCache(cache.by_sentence, [states, *after])

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        return self._advance(cache, self.entry(self.embed("target", tokens)), position)

    def forward(self, source: PackedBatch, written: PackedBatch) -> DecoderOutput:
        cache, outputs = self.start(source), []
        entered = written.pad(self.entry(self.dropout(self.embed("target", written.tokens))))
        for position, column in enumerate(entered.unbind(1)):
            output, cache = self._advance(cache, column, position)
            outputs.append(output)
        return DecoderOutput(*(written.unpad(torch.stack(parts, 1)) for parts in zip(*outputs, strict=True)))
