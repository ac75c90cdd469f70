"""What the trainer and the search ask of every architecture."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dragoman.engines.neural.config import ModelConfig
from dragoman.engines.neural.networks.dropout import PooledDropout
from dragoman.engines.neural.networks.packing import PackedBatch


class DecoderOutput(NamedTuple):
    """What a decoder gives for each token, before the output layer."""

    hidden: Tensor  # (tokens, width)
    attention: Tensor  # (tokens, src_len)


class DecoderCache(NamedTuple):
    """What decoding carries from step to step. A search reorders each tensor by its first dimension."""

    by_sentence: list[Tensor]  # (batch, ...)
    by_hypothesis: list[Tensor]  # (hypotheses, ...)


class TrainableNetwork(nn.Module, ABC):
    """An encoder and decoder, with all that training needs."""

    is_packed_on_cpu = False  # If so, padding costs nothing there, and a batch can mix all lengths.

    def __init__(self) -> None:
        super().__init__()
        self.dropout = PooledDropout()

    @abstractmethod
    def output_layer(self) -> Tensor:
        """Return the matrix (vocabulary, width) that turns hidden states into logits."""

    @abstractmethod
    def forward(self, source: PackedBatch, target_input: PackedBatch) -> DecoderOutput:
        """Decode with teacher forcing. Each sentence of `target_input` begins with the start token."""


class Network(TrainableNetwork):
    """A network that has its own embeddings, and can also decode one step at a time."""

    def __init__(self, config: ModelConfig, embedding_scale: float) -> None:
        super().__init__()
        self._embedding_scale = embedding_scale
        self._tied = config.tied
        if config.tied:
            sizes = {"shared": config.target_tokens}
        else:
            sizes = {
                "source": config.source_tokens,
                "target": config.target_tokens,
                "output": config.target_tokens,
            }
        matrices = {
            role: nn.Parameter(torch.randn(size, config.width) / math.sqrt(config.width))
            for role, size in sizes.items()
        }
        self.embeddings = nn.ParameterDict(matrices)

    def _embedding_matrix(self, role: str) -> Tensor:
        matrix: Tensor = self.embeddings["shared" if self._tied else role]
        return matrix

    def output_layer(self) -> Tensor:
        """Return the matrix (vocabulary, width) that turns hidden states into logits."""
        return self._embedding_matrix("output")

    def embed(self, side: str, tokens: Tensor) -> Tensor:
        """Turn the "source" or "target" token ids (tokens,) into scaled embeddings (tokens, width)."""
        return self._embedding_matrix(side).index_select(0, tokens) * self._embedding_scale

    @abstractmethod
    def start(self, source: PackedBatch) -> DecoderCache:
        """Encode the source, and return a cache with one hypothesis for each sentence."""

    @abstractmethod
    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        """Compute what `forward` gives at one position, from each hypothesis's latest token."""
