"""The loss of a batch: label-smoothed cross-entropy, and attention that strays from the word links."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.data.dataset import Examples
from dragoman.engines.neural.networks.attention import as_array
from dragoman.engines.neural.networks.base import TrainableNetwork
from dragoman.engines.neural.networks.packing import PackedBatch, to_device
from dragoman.engines.neural.networks.simd import TILE_COLUMNS, read_block, softmax, write_block
from dragoman.kernels.jit import as_float32, as_index, kernel
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import SENTENCE_START
from dragoman.util.threads import chunk_ranges

# How many scores are computed at once. On a CPU, they then stay in its cache while they are used.
_SCORES_ON_A_CPU, _SCORES_ELSEWHERE = 4_200_000, 500_000_000


class BatchLoss(NamedTuple):
    objective: Tensor  # only its gradient means anything
    totals: Tensor  # over the batch: tokens, their negative log-probability, those guessed right, sentences


def compute_loss(
    network: TrainableNetwork, batch: Examples, smoothing: float, guidance: float, sight: Array | None = None
) -> BatchLoss:
    table = network.table("output")
    target = batch.target
    shifted = target.values.take(range(-1, len(target.values) - 1))
    shifted[target.offsets[:-1]] = SENTENCE_START
    written = PackedBatch(target._replace(values=shifted), table.device, sight)
    output = network(PackedBatch(batch.source, table.device), written)
    expected = to_device(target.values, table.device).long()
    learning = torch.is_grad_enabled()
    objective, totals = _CrossEntropy.apply(output.states, table, expected, smoothing, learning)  # type: ignore[no-untyped-call]
    if guidance and learning:
        spans = to_device(batch.links, table.device)
        objective = objective + guidance * _straying(output.attention[: len(spans)], spans)
    return BatchLoss(objective, torch.cat([totals, totals.new_full((1,), target.n_rows)]))


def _straying(attention: Tensor, spans: Tensor) -> Tensor:
    """Guided alignment (Garg et al. 2019), leaving it to the network which piece of a word to look at."""
    positions = torch.arange(attention.shape[1], device=attention.device)
    first, end = spans[:, :1], spans[:, 1:]
    on_target = (attention * ((first <= positions) & (positions < end))).sum(1)
    return -((on_target + 1e-4).log() * (end > first)[:, 0]).sum()


class _CrossEntropy(torch.autograd.Function):
    """The output layer and its loss. Gradients are found at once, so that the scores need not be kept."""

    @staticmethod
    def forward(
        context: Any, states: Tensor, table: Tensor, expected: Tensor, smoothing: float, learning: bool
    ) -> tuple[Tensor, Tensor]:
        at_once = (_SCORES_ON_A_CPU if table.is_cpu else _SCORES_ELSEWHERE) // len(table)
        at_once = 256 * max(1, at_once // 256)
        of_states, of_table, found = [], torch.zeros_like(table[: len(table) * table.requires_grad]), []
        for start, stop in chunk_ranges(len(states), at_once):
            errors, chances = cross_entropy_gradient(
                states[start:stop] @ table.T, expected[start:stop], smoothing
            )
            found.append(chances)
            if learning:
                of_states.append(errors @ table)
            if learning and table.requires_grad:
                of_table.addmm_(errors.T, states[start:stop])
        if learning:
            context.save_for_backward(torch.cat(of_states), of_table)
        right, best = torch.cat(found).T
        surprise = -right.clamp(min=1e-30).log().sum()
        totals = torch.stack([torch.full_like(surprise, len(expected)), surprise, (right >= best).sum()])
        context.mark_non_differentiable(totals)
        return surprise, totals

    @staticmethod
    def backward(context: Any, *given: Any) -> tuple[Tensor | None, ...]:
        of_states, of_table = context.saved_tensors
        return of_states * given[0], of_table * given[0] if len(of_table) else None, None, None, None


# From a network's scores for each token to the gradient of the label-smoothed cross-entropy.


def cross_entropy_gradient(scores: Tensor, expected: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
    """The gradient, and for each token the chances of the expected token and of the likeliest.

    The scores are used up. Rows past those of `expected` have no gradient.
    """
    if not scores.is_cpu:
        return cross_entropy_gradient_torch(scores, expected, smoothing)
    chances = torch.empty(len(expected), 2, dtype=torch.float32)
    line = torch.zeros(1, scores.shape[1] + TILE_COLUMNS, dtype=torch.float32)
    _compare(as_array(scores), expected.numpy(), smoothing, line.numpy(), chances.numpy())
    scores[len(expected) :] = 0
    return scores, chances


def cross_entropy_gradient_torch(scores: Tensor, expected: Tensor, smoothing: float) -> tuple[Tensor, Tensor]:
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
