"""From a network's scores for each token to the gradient of the label-smoothed cross-entropy."""

import torch
from torch import Tensor

from dragoman.engines.neural.networks.attention import as_array
from dragoman.engines.neural.networks.softmax import softmax
from dragoman.engines.neural.networks.tiles import TILE_COLUMNS, read_block, write_block
from dragoman.kernels.jit import as_float32, as_index, kernel
from dragoman.kernels.ragged import Array


def compare(scores: Tensor, expected: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The gradient, and for each token the chances of the expected token and of the likeliest.

    The scores are used up. Rows past those of `expected` have no gradient.
    """
    if not scores.is_cpu:
        return compare_anywhere(scores, expected, smoothing)
    chances = torch.empty(len(expected), 2, dtype=torch.float32)
    line = torch.zeros(1, scores.shape[1] + TILE_COLUMNS, dtype=torch.float32)
    _compare(as_array(scores), expected.numpy(), smoothing, line.numpy(), chances.numpy())
    scores[len(expected) :] = 0
    return scores, chances


def compare_anywhere(scores: Tensor, expected: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    errors, places = scores.softmax(1), (torch.arange(len(expected), device=scores.device), expected)
    right, best = errors[places], errors[: len(expected)].amax(1)
    errors.index_put_(places, right - (1 - smoothing)).sub_(smoothing / scores.shape[1])[len(expected) :] = 0
    return errors, torch.stack([right, best], 1).float()


@kernel
def _compare(scores: Array, expected: Array, smoothing: float, line: Array, chances: Array) -> None:
    size, values = scores.shape[1], line[0]
    spread = as_float32(smoothing / size)
    for row, token in enumerate(expected):
        read_block(scores, row, 0, 1, size, line)
        chances[row, 1] = softmax(values, size, size, as_float32(1))
        chances[row, 0] = values[token]
        values[token] -= 1 - smoothing
        for column in range(size):
            values[as_index(column)] -= spread
        write_block(scores, row, 0, 1, size, line)
