"""Beam search, greedy search and sampling for every architecture, in batches and with cached states.

The beam follows CTranslate2's rules, so that a Transformer translates alike in both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.kernels.ragged import from_lists
from dragoman.neural.found import Found, Orders
from dragoman.neural.networks.base import Cache, Network
from dragoman.neural.networks.rows import Rows
from dragoman.neural.networks.threads import one_torch_thread
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START


class _Trail(NamedTuple):
    """A hypothesis, as a list linked backwards."""

    before: "_Trail | None"
    token: int
    looked_at: int

    def found(self, log_probability: float) -> Found:
        steps, trail = [], self
        while trail.before is not None:
            steps += [trail] * (trail.token != SENTENCE_END)
            trail = trail.before
        steps.reverse()
        return Found([step.token for step in steps], log_probability, [step.looked_at for step in steps])


class _Candidates(NamedTuple):
    """Each is [sentence, candidate], with the best first."""

    scores: Tensor
    parents: Tensor  # rows of the cache
    tokens: Tensor


class NetworkSearcher:
    def __init__(self, network: Network, forbidden: Sequence[int]) -> None:
        self._network, self._forbidden = network, list(forbidden)

    def search(self, sources: Sequence[Sequence[int]], orders: Orders) -> list[list[Found]]:
        with one_torch_thread(), torch.inference_mode():
            return self._search(sources, orders)

    def _search(self, sources: Sequence[Sequence[int]], orders: Orders) -> list[list[Found]]:
        source = Rows(from_lists([[*tokens, SENTENCE_END] for tokens in sources]), torch.device("cpu"))
        cache, chance = self._network.start(source), torch.Generator().manual_seed(orders.seed)
        finished: list[list[Found]] = [[] for _ in sources]
        active, trails = list(range(len(sources))), [_Trail(None, SENTENCE_START, 0)] * len(sources)
        scores = torch.zeros(len(sources))
        words = ~source.padding.roll(-1, 1)[:, :-1]  # the end marker is never looked at
        for position in range(orders.longest):
            tokens = torch.tensor([trail.token for trail in trails])
            output, cache = self._network.step(cache, tokens, position)
            totals = self._log_probabilities(output.states, position) + scores[:, None]
            attention = output.attention[:, :-1].view(len(active), -1, words.shape[1])
            looked_at = attention.masked_fill(~words[active, None], -1).argmax(2).flatten().tolist()
            best = (
                _draw(totals, orders, chance)
                if orders.temperature
                else _best(totals, len(active), orders.beam)
            )
            going_on, rows = [], []
            for place, candidates in enumerate(zip(*(part.tolist() for part in best), strict=True)):
                longer = [
                    (score, parent, _Trail(trails[parent], token, looked_at[parent]))
                    for score, parent, token in zip(*candidates, strict=True)
                ]
                if beam := _settle(longer, finished[active[place]], orders, position + 1 == orders.longest):
                    going_on.append(place)
                    rows += beam
            if not rows:
                break
            cache = self._keep(
                cache, going_on if len(going_on) < len(active) else None, [row[1] for row in rows]
            )
            active, trails = [active[place] for place in going_on], [row[2] for row in rows]
            scores = torch.tensor([row[0] for row in rows])
        return [sorted(found, key=_per_token, reverse=True)[: orders.beam] for found in finished]

    def _log_probabilities(self, states: Tensor, position: int) -> Tensor:
        scores = (states @ self._network.table("output").T).float()
        scores[:, self._forbidden + [SENTENCE_END] * (position == 0)] = -math.inf
        return scores.log_softmax(1)

    def _keep(self, cache: Cache, sentences: list[int] | None, hypotheses: list[int]) -> Cache:
        def select(parts: list[Tensor], rows: list[int]) -> list[Tensor]:
            index = torch.tensor(rows)
            return [part.index_select(0, index) for part in parts]

        by_sentence = cache.by_sentence if sentences is None else select(cache.by_sentence, sentences)
        return Cache(by_sentence, select(cache.by_hypothesis, hypotheses))


def _best(totals: Tensor, sentences: int, beam: int) -> _Candidates:
    """Twice the beam, so that a full one is left after those that end."""
    each, vocabulary = len(totals) // sentences, totals.shape[1]
    scores, places = totals.view(sentences, -1).topk(2 * beam)
    return _Candidates(
        scores, places // vocabulary + each * torch.arange(sentences)[:, None], places % vocabulary
    )


def _draw(totals: Tensor, orders: Orders, chance: torch.Generator) -> _Candidates:
    tokens = torch.multinomial((totals / orders.temperature).softmax(1), 1, generator=chance)
    return _Candidates(totals.gather(1, tokens), torch.arange(len(totals))[:, None], tokens)


def _settle(
    candidates: list[tuple[float, int, _Trail]], finished: list[Found], orders: Orders, is_last: bool
) -> list[tuple[float, int, _Trail]]:
    """Move the ended ones among the best to `finished`. Returns the next beam, if the search goes on."""
    for score, _, trail in candidates[: orders.beam]:
        if is_last or trail.token == SENTENCE_END:
            finished.append(trail.found(score))
    if len(finished) >= orders.beam:
        return []
    return [candidate for candidate in candidates if candidate[2].token != SENTENCE_END][: orders.beam]


def _per_token(found: Found) -> float:
    return found.log_probability / len(found.tokens)
