"""Stacked LSTM or GRU layers, with the attention and input feeding of Luong, Pham and Manning (2015)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from dragoman.engines.neural.config import RecurrentConfig
from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput, Network
from dragoman.engines.neural.networks.packing import PackedBatch

# Embeddings grow, as they are also the output layer. At a Transformer's scale they would saturate the gates.
_EMBEDDING_SCALE = 2.0


class AttentionMemory(NamedTuple):
    """The encoded source. It is in float32, in which products this small are quicker."""

    keys: Tensor  # (batch, src_len, width)
    values: Tensor  # (batch, src_len, width)
    padding: Tensor  # (batch, src_len)


class LuongAttention(nn.Module):
    """Attention with a dot, general or concat score, over the whole source or over a window of it."""

    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__()
        self._config = config
        width = config.width
        self.key_layer = nn.Identity() if config.attention == "dot" else nn.Linear(width, width, bias=False)
        if config.attention == "concat":
            self.query_layer = nn.Linear(width, width, bias=False)
            self.energy_layer = nn.Linear(width, 1, bias=False)
        if config.focus == "local-p":
            self.centre = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1), nn.Sigmoid())

    def compute_memory(self, encoder_output: Tensor, source: PackedBatch) -> AttentionMemory:
        """Project the encoder's output (tokens, width) to keys, once for all steps."""
        keys = source.pad(self.key_layer(encoder_output)).float()
        return AttentionMemory(keys, source.pad(encoder_output).float(), source.padding)

    def forward(self, hidden: Tensor, memory: AttentionMemory, position: int) -> tuple[Tensor, Tensor]:
        """Return the context (hypotheses, width) and the weights (hypotheses, src_len)."""
        queries = hidden.view(len(memory.keys), -1, hidden.shape[1])  # (batch, beam, width)
        if self._config.attention == "concat":
            # The sum is (batch, beam, src_len, width).
            energies = (self.query_layer(queries)[:, :, None] + memory.keys[:, None]).tanh()
            scores = energies @ self.energy_layer.weight[0].float()
        else:
            scores = queries.float() @ memory.keys.mT
        scores = scores.masked_fill(memory.padding[:, None], -math.inf)  # (batch, beam, src_len)
        if self._config.focus == "global":
            weights = scores.softmax(-1)
        else:
            weights = self._local_weights(scores, queries, memory.padding, position)
        return (weights @ memory.values).flatten(0, 1).to(hidden.dtype), weights.flatten(0, 1)

    def _local_weights(self, scores: Tensor, queries: Tensor, padding: Tensor, position: int) -> Tensor:
        window = self._config.window
        last_position = (~padding).sum(1)[:, None, None] - 1
        if self._config.focus == "local-p":
            centre = last_position * self.centre(queries).float()  # This is Luong's equation 9.
        else:
            centre = last_position.clamp(max=position)
        distance = torch.arange(padding.shape[1], device=padding.device) - centre
        weights = scores.masked_fill(distance.abs() > window, -math.inf).softmax(-1)
        if self._config.focus == "local-p":
            # This is equation 10, with a standard deviation of half the window.
            weights = weights * torch.exp(-2 * (distance / window) ** 2)
        return weights


class _EncoderLayer(nn.Module):
    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__()
        rnn_class = nn.LSTM if config.cell == "lstm" else nn.GRU
        n_directions = 2 if config.bidirectional else 1
        self.directions = nn.ModuleList(
            rnn_class(config.width, config.width // n_directions, batch_first=True)
            for _ in range(n_directions)
        )

    def forward(self, inputs: Tensor, source: PackedBatch) -> tuple[Tensor, Tensor]:
        """Return each token's state (tokens, width) and each sentence's final state (batch, width)."""
        outputs = []
        final_states = []
        for index, rnn in enumerate(self.directions):
            # Each sentence is reversed before it is padded, so that neither direction reads padding first.
            is_backward = index == 1
            ordered = inputs.index_select(0, source.reversed_rows) if is_backward else inputs
            states = source.unpad(rnn(source.pad(ordered))[0])
            final_states.append(states.index_select(0, source.last_rows))
            outputs.append(states.index_select(0, source.reversed_rows) if is_backward else states)
        return torch.cat(outputs, 1), torch.cat(final_states, 1)


class _DecoderCell(nn.Module):
    """One step of a decoder layer, with the equations of PyTorch's LSTMCell or GRUCell."""

    def __init__(self, config: RecurrentConfig, has_input: bool) -> None:
        super().__init__()
        self._is_lstm = config.cell == "lstm"
        self.gate_size = (4 if self._is_lstm else 3) * config.width
        self.hidden_proj = nn.Linear(config.width, self.gate_size)
        self.input_proj = nn.Linear(config.width, self.gate_size, bias=False) if has_input else None

    def forward(
        self, from_token: Tensor | None, inputs: Tensor, hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the new hidden and cell states, each (hypotheses, width). A GRU passes `cell` through.

        The first layer gets `from_token` (hypotheses, gate_size), which was projected outside the loop.
        """
        if from_token is None:
            assert self.input_proj is not None
            from_input = self.input_proj(inputs)
        elif self.input_proj is None:
            from_input = from_token
        else:
            from_input = from_token.addmm(inputs, self.input_proj.weight.T)
        from_hidden = self.hidden_proj(hidden)
        width = hidden.shape[1]
        if self._is_lstm:
            gates, candidate = (from_hidden + from_input).split([3 * width, width], 1)
            input_gate, forget_gate, output_gate = gates.sigmoid().chunk(3, 1)
            cell = (forget_gate * cell).addcmul(input_gate, candidate.tanh())
            return output_gate * cell.tanh(), cell
        hidden_gates, hidden_candidate = from_hidden.split([2 * width, width], 1)
        input_gates, input_candidate = from_input.split([2 * width, width], 1)
        reset_gate, update_gate = (hidden_gates + input_gates).sigmoid().chunk(2, 1)
        candidate = input_candidate.addcmul(reset_gate, hidden_candidate).tanh()
        return candidate.lerp(hidden, update_gate), cell


class RecurrentNetwork(Network):
    """A recurrent encoder and decoder.

    For each hypothesis, its cache holds the last attentional vector, then each layer's hidden and cell state.
    """

    def __init__(self, config: RecurrentConfig) -> None:
        super().__init__(config, _EMBEDDING_SCALE)
        self.encoder = nn.ModuleList(_EncoderLayer(config) for _ in range(config.encoder_layers))
        cells = [
            _DecoderCell(config, has_input=index > 0 or config.input_feeding)
            for index in range(config.decoder_layers)
        ]
        self.decoder = nn.ModuleList(cells)
        self.embedding_proj = nn.Linear(config.width, cells[0].gate_size, bias=False)
        self.attention = LuongAttention(config)
        self.att_vector_layer = nn.Linear(2 * config.width, config.width, bias=False)

    def start(self, source: PackedBatch) -> DecoderCache:
        """Encode the source, and start the decoder's layers from the encoder's, counted from the top."""
        hidden = self.embed("source", source.tokens)
        final_states = []
        for layer in self.encoder:
            hidden, final_state = layer(self.dropout(hidden), source)
            final_states.append(final_state)
        zeros = torch.zeros_like(final_states[0])
        states = [zeros]
        for depth in range(len(self.decoder), 0, -1):
            states += [final_states[max(0, len(final_states) - depth)], zeros]
        return DecoderCache(list(self.attention.compute_memory(hidden, source)), states)

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        """Decode one position, from each hypothesis's latest token."""
        return self._forward_step(cache, self.embedding_proj(self.embed("target", tokens)), position)

    def forward(self, source: PackedBatch, target_input: PackedBatch) -> DecoderOutput:
        """Decode with teacher forcing, one position after another."""
        cache = self.start(source)
        embedded = self.dropout(self.embed("target", target_input.tokens))
        from_tokens = target_input.pad(self.embedding_proj(embedded))  # (batch, trg_len, gate_size)
        att_vectors = []
        attention = []
        for position, from_token in enumerate(from_tokens.unbind(1)):
            output, cache = self._forward_step(cache, from_token, position)
            att_vectors.append(output.hidden)
            attention.append(output.attention)
        return DecoderOutput(
            target_input.unpad(torch.stack(att_vectors, 1)), target_input.unpad(torch.stack(attention, 1))
        )

    def _forward_step(
        self, cache: DecoderCache, from_token: Tensor, position: int
    ) -> tuple[DecoderOutput, DecoderCache]:
        previous_att_vector, *states = cache.by_hypothesis
        hidden, cell = self.decoder[0](from_token, previous_att_vector, states[0], states[1])
        new_states = [hidden, cell]
        for index in range(1, len(self.decoder)):
            hidden, cell = self.decoder[index](None, self.dropout(hidden), *states[2 * index : 2 * index + 2])
            new_states += [hidden, cell]
        context, weights = self.attention(hidden, AttentionMemory(*cache.by_sentence), position)
        # The attentional vector is Luong's equation 5.
        att_vector = self.dropout(functional.tanh(self.att_vector_layer(torch.cat([context, hidden], 1))))
        return DecoderOutput(att_vector, weights), DecoderCache(cache.by_sentence, [att_vector, *new_states])
