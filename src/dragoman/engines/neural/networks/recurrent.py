"""Stacked LSTM or GRU layers with attention and input feeding (Luong, Pham and Manning 2015)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.neural.networks.base import Cache, Network, Output
from dragoman.engines.neural.networks.luong import LuongAttention, Memory
from dragoman.engines.neural.networks.rows import Rows
from dragoman.engines.neural.shape import RecurrentShape

# Embeddings grow, as they are also the output layer. Scaled as a Transformer's, they would jam the gates.
_EMBEDDING_SCALE = 2.0


class _EncoderLayer(nn.Module):
    def __init__(self, shape: RecurrentShape) -> None:
        super().__init__()
        kind, directions = nn.LSTM if shape.cell == "lstm" else nn.GRU, 1 + shape.bidirectional
        self.directions = nn.ModuleList(
            kind(shape.width, shape.width // directions, batch_first=True) for _ in range(directions)
        )

    def forward(self, inputs: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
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

    def __init__(self, shape: RecurrentShape, below: bool) -> None:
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


class Recurrent(Network):
    def __init__(self, shape: RecurrentShape) -> None:
        super().__init__(shape, _EMBEDDING_SCALE)
        self.encoder = nn.ModuleList(_EncoderLayer(shape) for _ in range(shape.encoder_layers))
        cells = [_Cell(shape, number > 0 or shape.input_feeding) for number in range(shape.decoder_layers)]
        self.decoder = nn.ModuleList(cells)
        self.entry = nn.Linear(shape.width, cells[0].gates, bias=False)
        self.attention = LuongAttention(shape)
        self.combine = nn.Linear(2 * shape.width, shape.width, bias=False)

    def start(self, source: Rows) -> Cache:
        states, finals = self.embed("source", source.tokens), []
        for layer in self.encoder:
            states, final = layer(self.dropout(states), source)
            finals.append(final)
        # Decoder layers start from the encoder's, counted from the top.
        hidden = [finals[max(0, len(finals) - depth)] for depth in range(len(self.decoder), 0, -1)]
        zeros = torch.zeros_like(finals[0])
        carried = [zeros, *(state for start in hidden for state in (start, zeros))]
        return Cache(
            list(self.attention.remember(states, source)),
            carried,
        )

    def _advance(self, cache: Cache, entered: Tensor, position: int) -> tuple[Output, Cache]:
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
        context, weights = self.attention(below, Memory(*cache.by_sentence), position)
        states = self.dropout(functional.tanh(self.combine(torch.cat([context, below], 1))))
        return Output(states, weights), Cache(cache.by_sentence, [states, *after])

    def step(self, cache: Cache, tokens: Tensor, position: int) -> tuple[Output, Cache]:
        return self._advance(cache, self.entry(self.embed("target", tokens)), position)

    def forward(self, source: Rows, written: Rows) -> Output:
        cache, outputs = self.start(source), []
        entered = written.pad(self.entry(self.dropout(self.embed("target", written.tokens))))
        for position, column in enumerate(entered.unbind(1)):
            output, cache = self._advance(cache, column, position)
            outputs.append(output)
        return Output(*(written.unpad(torch.stack(parts, 1)) for parts in zip(*outputs, strict=True)))
