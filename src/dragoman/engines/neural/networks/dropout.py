"""Dropout whose masks are cut from a pool that is drawn once.

On a CPU, drawing every mask afresh as PyTorch does takes many times as long: see benchmarks/operators.py.
"""

import random
import threading

import torch
from torch import Tensor

_POOL_PERIOD = 1_000_003  # It is a prime, so that no two rows of a mask are alike.


class PooledDropout(threading.local):
    """Drops nothing until it has a seed. With the same seed, the same calls drop the same values.

    Each thread has its own seed.
    """

    def __init__(self, rate: float = 0.0) -> None:
        self._rate = rate
        self._pool = torch.empty(0)
        self._rng: random.Random | None = None

    def seed(self, seed: str | None) -> None:
        """Turn dropout on for this thread, or turn it off with None."""
        self._rng = random.Random(seed) if seed is not None and self._rate else None

    def __call__(self, values: Tensor) -> Tensor:
        """Zero some of the values, and scale the rest to keep the mean."""
        if self._rng is None:
            return values
        return values * self._mask(values, self._rng)

    def add(self, residual: Tensor, values: Tensor) -> Tensor:
        """Compute `residual + self(values)` in one pass."""
        if self._rng is None:
            return residual + values
        return residual.addcmul(values, self._mask(values, self._rng))

    def _mask(self, values: Tensor, rng: random.Random) -> Tensor:
        size = values.numel()
        if len(self._pool) < _POOL_PERIOD + size:
            is_kept = torch.rand(_POOL_PERIOD, generator=torch.Generator().manual_seed(0)) >= self._rate
            self._pool = (is_kept / (1 - self._rate)).to(values).repeat(2 + size // _POOL_PERIOD)
        start = rng.randrange(_POOL_PERIOD)
        return self._pool[start : start + size].view(values.shape)
