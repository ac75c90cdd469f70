"""The loss of a batch: label-smoothed cross-entropy, and attention that strays from the word links."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.data.examples import Examples
from dragoman.engines.neural.learning.entropy import compare
from dragoman.engines.neural.networks.base import Learning
from dragoman.engines.neural.networks.rows import Rows, to_device
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import SENTENCE_START
from dragoman.util.threads import ranges

# How many scores are computed at once. On a CPU, they then stay in its cache while they are used.
_SCORES_ON_A_CPU, _SCORES_ELSEWHERE = 4_200_000, 500_000_000


class Measured(NamedTuple):
    objective: Tensor  # only its gradient means anything
    totals: Tensor  # over the batch: tokens, their negative log-probability, those guessed right, sentences


def measure(
    network: Learning, batch: Examples, smoothing: float, guidance: float, sight: Array | None = None
) -> Measured:
    table = network.table("output")
    target = batch.target
    shifted = target.values.take(range(-1, len(target.values) - 1))
    shifted[target.offsets[:-1]] = SENTENCE_START
    written = Rows(target._replace(values=shifted), table.device, sight)
    output = network(Rows(batch.source, table.device), written)
    expected = to_device(target.values, table.device).long()
    learning = torch.is_grad_enabled()
    objective, totals = _CrossEntropy.apply(output.states, table, expected, smoothing, learning)  # type: ignore[no-untyped-call]
    if guidance and learning:
        spans = to_device(batch.links, table.device)
        objective = objective + guidance * _straying(output.attention[: len(spans)], spans)
    return Measured(objective, torch.cat([totals, totals.new_full((1,), target.rows)]))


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
        for start, stop in ranges(len(states), at_once):
            errors, chances = compare(states[start:stop] @ table.T, expected[start:stop], smoothing)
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
