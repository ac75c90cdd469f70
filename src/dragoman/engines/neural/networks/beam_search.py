"""Beam search, greedy search and sampling for every architecture, in batches and with cached states.

The beam follows CTranslate2's rules, so that a Transformer translates alike in both.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.networks.threads import one_torch_thread
from dragoman.engines.neural.search import SearchOptions, TokenHypothesis
from dragoman.kernels.ragged import from_lists
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START


class _Trail(NamedTuple):
    """A hypothesis, as a list linked backwards."""

    before: "_Trail | None"
    token: int
    score: float = 0.0
    looked_at: int = 0
    row: int = 0  # of the cache, in which the hypothesis before it lies

    def found(self) -> TokenHypothesis:
        steps, trail = [], self
        while trail.before is not None:
            steps += [trail] * (trail.token != SENTENCE_END)
            trail = trail.before
        steps.reverse()
        return TokenHypothesis([step.token for step in steps], self.score, [step.looked_at for step in steps])


class _Beam:
    """One sentence's search. It is over once a leading hypothesis has ended, and enough others have."""

    def __init__(self, width: int) -> None:
        self._width, self._leader_ended = width, False
        self._ended: list[_Trail] = []

    def advance(self, candidates: list[_Trail], is_last: bool) -> list[_Trail]:
        """From the candidates, best first, to the hypotheses that go on."""
        self._ended += [
            trail for trail in candidates[: self._width] if is_last or trail.token == SENTENCE_END
        ]
        self._leader_ended |= is_last or candidates[0].token == SENTENCE_END
        if self._leader_ended and len(self._ended) >= self._width:
            return []
        return [trail for trail in candidates if trail.token != SENTENCE_END][: self._width]

    def best(self) -> list[TokenHypothesis]:
        return [trail.found() for trail in sorted(self._ended, key=lambda trail: -trail.score)[: self._width]]


class _Candidates(NamedTuple):
    """Each is [sentence, candidate], with the best first."""

    scores: Tensor
    parents: Tensor  # rows of the cache
    tokens: Tensor


class StepwiseNetwork(Protocol):
    """The part of a `Network` that a search needs."""

    def table(self, name: str) -> Tensor: ...

    def start(self, source: PackedBatch) -> DecoderCache: ...

    def step(
        self, cache: DecoderCache, tokens: Tensor, position: int
    ) -> tuple[DecoderOutput, DecoderCache]: ...


class TorchSearcher:
    def __init__(self, network: StepwiseNetwork, forbidden: Sequence[int]) -> None:
        self._network, self._forbidden = network, list(forbidden)

    def search(self, sources: Sequence[Sequence[int]], orders: SearchOptions) -> list[list[TokenHypothesis]]:
        with one_torch_thread(), torch.inference_mode():
            return self._search(sources, orders)

    def _search(self, sources: Sequence[Sequence[int]], orders: SearchOptions) -> list[list[TokenHypothesis]]:
        source = PackedBatch(from_lists([[*tokens, SENTENCE_END] for tokens in sources]), torch.device("cpu"))
        cache, chance = self._network.start(source), torch.Generator().manual_seed(orders.seed)
        beams = [_Beam(orders.beam_size) for _ in sources]
        active, trails = list(range(len(sources))), [_Trail(None, SENTENCE_START)] * len(sources)
        words = ~source.padding[:, 1:]  # the end marker is never looked at
        for position in range(orders.max_length):
            output, cache = self._network.step(
                cache, torch.tensor([trail.token for trail in trails]), position
            )
            totals = self._log_probabilities(output.states, position) + torch.tensor(
                [[trail.score] for trail in trails]
            )
            attention = output.attention[:, :-1].view(len(active), -1, words.shape[1])
            looked_at = attention.masked_fill(~words[active, None], -1).argmax(2).flatten().tolist()
            best = (
                _draw(totals, orders, chance)
                if orders.temperature
                else _best(totals, len(active), orders.beam_size)
            )
            going_on, next_trails = [], []
            for place, candidates in enumerate(zip(*(part.tolist() for part in best), strict=True)):
                longer = [
                    _Trail(trails[row], token, score, looked_at[row], row)
                    for score, row, token in zip(*candidates, strict=True)
                ]
                if alive := beams[active[place]].advance(longer, is_last=position + 1 == orders.max_length):
                    going_on.append(place)
                    next_trails += alive
            if not going_on:
                break
            by_sentence = (
                cache.by_sentence if len(going_on) == len(active) else _select(cache.by_sentence, going_on)
            )
            cache = DecoderCache(
                by_sentence, _select(cache.by_hypothesis, [trail.row for trail in next_trails])
            )
            active, trails = [active[place] for place in going_on], next_trails
        return [beam.best() for beam in beams]

    def _log_probabilities(self, states: Tensor, position: int) -> Tensor:
        scores = (states @ self._network.table("output").T).float()
        scores[:, self._forbidden + [SENTENCE_END] * (position == 0)] = -math.inf
        return scores.log_softmax(1)


def _select(parts: list[Tensor], rows: list[int]) -> list[Tensor]:
    index = torch.tensor(rows)
    return [part.index_select(0, index) for part in parts]


def _best(totals: Tensor, sentences: int, beam: int) -> _Candidates:
    """Twice the beam, so that a full one is left after those that end."""
    each, vocabulary = len(totals) // sentences, totals.shape[1]
    scores, places = totals.view(sentences, -1).topk(2 * beam)
    return _Candidates(
        scores, places // vocabulary + each * torch.arange(sentences)[:, None], places % vocabulary
    )


def _draw(totals: Tensor, orders: SearchOptions, chance: torch.Generator) -> _Candidates:
    tokens = torch.multinomial((totals / orders.temperature).softmax(1), 1, generator=chance)
    return _Candidates(totals.gather(1, tokens), torch.arange(len(totals))[:, None], tokens)
