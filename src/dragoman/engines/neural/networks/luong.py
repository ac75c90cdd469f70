"""The attention of Luong, Pham and Manning (2015): three ways to score, globally or in a window."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dragoman.engines.neural.networks.rows import Rows
from dragoman.engines.neural.shape import RecurrentShape


class Memory(NamedTuple):
    """Float32, in which products this small are quicker."""

    keys: Tensor  # [sentence, position, width]
    values: Tensor
    padding: Tensor  # [sentence, position]


class LuongAttention(nn.Module):
    def __init__(self, shape: RecurrentShape) -> None:
        super().__init__()
        self._shape, width = shape, shape.width
        self.key = nn.Identity() if shape.attention == "dot" else nn.Linear(width, width, bias=False)
        if shape.attention == "concat":
            self.query, self.score = nn.Linear(width, width, bias=False), nn.Linear(width, 1, bias=False)
        if shape.focus == "local-p":
            self.centre = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, 1), nn.Sigmoid())

    def remember(self, encoded: Tensor, source: Rows) -> Memory:
        return Memory(source.pad(self.key(encoded)).float(), source.pad(encoded).float(), source.padding)

    def forward(self, states: Tensor, memory: Memory, position: int) -> tuple[Tensor, Tensor]:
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
