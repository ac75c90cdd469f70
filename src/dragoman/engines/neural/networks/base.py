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
    states: Tensor  # [token, width], for the output layer
    attention: Tensor  # [token, source position]


class DecoderCache(NamedTuple):
    """What decoding carries from step to step. Each sentence has equally many hypotheses, side by side."""

    by_sentence: list[Tensor]
    by_hypothesis: list[Tensor]


class TrainableNetwork(nn.Module, ABC):
    """All that training needs."""

    def __init__(self) -> None:
        super().__init__()
        self.dropout = PooledDropout()

    @abstractmethod
    def table(self, name: str) -> Tensor: ...

    @abstractmethod
    def forward(self, source: PackedBatch, written: PackedBatch) -> DecoderOutput:
        """For each token of `written`, which begins with the start marker, what predicts the next one."""


class Network(TrainableNetwork):
    def __init__(self, shape: ModelConfig, embedding_scale: float) -> None:
        super().__init__()
        self._scale = embedding_scale
        sizes = {"source": shape.source_tokens, "target": shape.target_tokens, "output": shape.target_tokens}
        self._tied = shape.tied
        self.tables = nn.ParameterDict(
            {
                name: nn.Parameter(torch.randn(size, shape.width) / math.sqrt(shape.width))
                for name, size in ({"shared": shape.target_tokens} if shape.tied else sizes).items()
            }
        )

    def table(self, name: str) -> Tensor:
        table: Tensor = self.tables["shared" if self._tied else name]
        return table

    def embed(self, side: str, tokens: Tensor) -> Tensor:
        return self.table(side).index_select(0, tokens) * self._scale

    @abstractmethod
    def start(self, source: PackedBatch) -> DecoderCache:
        """With one hypothesis for each sentence."""

    @abstractmethod
    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        """What `forward` gives at one position, given each hypothesis's latest token."""
