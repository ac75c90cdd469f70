"""Muon in whitened coordinates, which lets one learning rate suit every layer of every pretrained model.

A layer's inputs, and the gradients at its outputs, vary far more in a few directions than in the rest. Those
directions would limit the rate, and the others would hardly be learnt. So each step is taken in coordinates
in which both are white, as in K-FAC (Martens and Grosse 2015), with factors that are estimated once.
"""

import math
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.networks.threads import map_on_threads
from dragoman.engines.neural.trainer.optimisers import MasterWeights, muon_direction
from dragoman.util.threads import chunk_ranges

_DIRECTIONS = 48
_DAMPING = 0.1  # It is a share of the mean square, and keeps rarely used features from being blown up.
_MATRICES_PER_GROUP = 12  # So many fit in the processor's cache.


class Whitening(NamedTuple):
    """A matrix W that scales each feature and then shrinks a few directions. A stack has one more axis."""

    scales: Tensor  # (1, features)
    directions: Tensor  # (directions, features), orthonormal
    shrinkage: Tensor  # (1, directions), from 0 to 1

    def after(self, matrix: Tensor) -> Tensor:
        """Return `matrix @ W`, for a matrix of the shape (rank, features)."""
        return self._shrink(matrix).mul_(self.scales)

    def transposed_after(self, matrix: Tensor) -> Tensor:
        """Return `matrix @ W.T`."""
        return self._shrink(matrix * self.scales)

    def times(self, factor: float) -> "Whitening":
        """Return a multiple of W."""
        return self._replace(scales=self.scales * factor)

    def _shrink(self, matrix: Tensor) -> Tensor:
        return matrix - (matrix @ self.directions.mT).mul_(self.shrinkage) @ self.directions


def estimate_whitening(samples: Tensor, generator: torch.Generator) -> Whitening:
    """Return a W such that W x has about the identity as covariance, for rows x of (tokens, features)."""
    n_samples, n_features = samples.shape
    squares = samples.square().mean(0, keepdim=True)
    scales = (squares + _DAMPING * squares.mean() + 1e-30).rsqrt()
    standardised = samples * (scales / math.sqrt(n_samples))
    count = min(_DIRECTIONS, n_features // 4)
    # This is a randomised eigendecomposition (Halko et al. 2011). PyTorch's own takes no seed.
    basis = torch.randn(n_features, count, generator=generator)
    for _ in range(2):
        basis, _ = torch.linalg.qr(standardised.T @ (standardised @ basis))
    projected = standardised @ basis
    variances, rotation = torch.linalg.eigh(projected.T @ projected)
    # Few samples lie wholly in those directions, but new ones would not.
    total = standardised.square().sum()
    rest = torch.maximum(total - variances.sum(), 0.05 * total) / (n_features - count) + 1e-6
    shrinkage = 1 - (rest / variances.clamp(min=rest)).sqrt()
    return Whitening(scales * rest.rsqrt(), (basis @ rotation).T.contiguous(), shrinkage[None])


class _Group(NamedTuple):
    """Neighbouring matrices of one shape, which one thread updates together."""

    span: slice
    shape: torch.Size
    whitening: Whitening


class WhitenedMuon:
    """Updates matrices (rank, features), each of which has a `Whitening` under its name."""

    def __init__(
        self, whitenings: Mapping[str, Whitening], weights: MasterWeights, dtype: torch.dtype, threads: int
    ) -> None:
        self._weights = weights
        self._dtype = dtype
        self._threads = threads
        self.state = {"mean": torch.zeros_like(weights.values)}
        self._groups = []
        offset = 0
        matrices = weights.by_name(weights.values)
        for shape, same_shapes in groupby(matrices, lambda name: matrices[name].shape):
            names = list(same_shapes)
            for start, stop in chunk_ranges(len(names), _MATRICES_PER_GROUP):
                fields = zip(*(whitenings[name] for name in names[start:stop]), strict=True)
                stack = Whitening(*(torch.stack(field).to(weights.values.device) for field in fields))
                size = (stop - start) * shape.numel()
                self._groups.append(_Group(slice(offset, offset + size), shape, stack))
                offset += size
        self._groups.reverse()  # With the largest first, the threads end together.

    def step(self, step: int, rate: float, tokens: Tensor, sentences: Tensor) -> None:
        """Update the weights. The gradient is a sum over tokens."""

        def update(group: _Group) -> None:
            values, gradient, momentum = (
                flat[group.span].view(-1, *group.shape)
                for flat in (self._weights.values, self._weights.gradient, self.state["mean"])
            )
            white_gradient = group.whitening.transposed_after(gradient).div_(tokens)
            direction = muon_direction(white_gradient, momentum, self._dtype).float()
            values.add_(group.whitening.after(direction), alpha=-rate)

        map_on_threads(update, self._groups, self._threads)
