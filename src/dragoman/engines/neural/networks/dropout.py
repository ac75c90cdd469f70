"""Dropout with masks cut from a ready pool, since drawing new ones would take a quarter of a step."""

import random
import threading

import torch
from torch import Tensor

_PERIOD = 1_000_003  # a prime, so that no two rows of a mask are alike


class PooledDropout(threading.local):
    """It drops nothing until it has a seed. With the same seed, the same calls drop the same values.

    Each thread has its own seed.
    """

    def __init__(self, rate: float = 0.0) -> None:
        self._rate = rate
        self._pool = torch.empty(0)
        self._chance: random.Random | None = None

    def seed(self, seed: str | None) -> None:
        self._chance = random.Random(seed) if seed is not None and self._rate else None

    def __call__(self, values: Tensor) -> Tensor:
        return values * self._mask(values, self._chance) if self._chance else values

    def add(self, stream: Tensor, values: Tensor) -> Tensor:
        """`stream + self(values)`, in one pass."""
        return stream.addcmul(values, self._mask(values, self._chance)) if self._chance else stream + values

    def _mask(self, like: Tensor, chance: random.Random) -> Tensor:
        size = like.numel()
        if len(self._pool) < _PERIOD + size:
            kept = torch.rand(_PERIOD, generator=torch.Generator().manual_seed(0)) >= self._rate
            self._pool = (kept / (1 - self._rate)).to(like).repeat(2 + size // _PERIOD)
        start = chance.randrange(_PERIOD)
        return self._pool[start : start + size].view(like.shape)
