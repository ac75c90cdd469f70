"""A Transformer that reads and writes by turns, with the states of both sides kept."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.engines.neural.networks.base import DecoderCache, DecoderOutput
from dragoman.engines.neural.networks.packing import PackedBatch
from dragoman.engines.neural.networks.transformer import EncoderCache, Transformer
from dragoman.engines.neural.search import TokenHypothesis
from dragoman.kernels.ragged import Array
from dragoman.text.vocabulary import SENTENCE_END, SENTENCE_START

_BEAM = 4
_LONGEST_WORD = 32  # tokens


class Continuation(NamedTuple):
    """Tokens that could come next."""

    found: TokenHypothesis
    past: list[Tensor]  # the decoder's states, up to the one that chose the last token
    ends_sentence: bool = False


class IncrementalDecoder:
    def __init__(self, network: Transformer, opens: Array, forbidden: Sequence[int]) -> None:
        self._network, self._forbidden = network, list(forbidden)
        self._after_word = torch.tensor(opens)
        self._after_word[SENTENCE_END] = True
        self._reading: EncoderCache | None = None
        self._past: list[Tensor] = []
        self._latest, self.written = SENTENCE_START, 0

    def read(self, tokens: Sequence[int]) -> None:
        self._reading = self._network.read(torch.tensor(tokens), self._reading)
        self._past = self._past or [memory[:, :, :0] for memory in self._reading.memories]

    def accept(self, draft: Continuation) -> None:
        self._past, self._latest = draft.past, draft.found.tokens[-1]
        self.written += len(draft.found.tokens)

    def next_word(self, barred: Sequence[int]) -> Continuation | None:
        """None where the network would end the sentence, with this word or before it."""
        draft = self._search(barred, min(_LONGEST_WORD, MAX_TOKENS // 2 - self.written), None)
        return None if draft is None or draft.ends_sentence else draft

    def rest(self, barred: Sequence[int], longest: int, rewards: tuple[float, float]) -> TokenHypothesis:
        """`rewards` are that of a token, and how many tokens earn it."""
        draft = self._search(barred, min(longest, MAX_TOKENS - 1) - self.written, rewards)
        return draft.found if draft else TokenHypothesis([], 0.0, [])

    def _search(
        self, barred: Sequence[int], most: int, rewards: tuple[float, float] | None
    ) -> Continuation | None:
        """A beam search to the end of the sentence or, without `rewards`, of a word."""

        def merit(found: TokenHypothesis) -> float:
            reward, earning = rewards or (0.0, 0.0)
            return found.log_probability + reward * min(len(found.tokens), earning - self.written)

        alive, past, best = [TokenHypothesis([], 0.0, [])], self._past, None
        for length in range(most + 1):
            latest = [found.tokens[-1] if length else self._latest for found in alive]
            scores, looked_at, longer = self._step(latest, past, barred)
            if not length:  # What has been written was a whole word.
                scores[:, ~self._after_word] = -math.inf
                scores[:, SENTENCE_END] += 0 if self.written else -math.inf
            stops = self._after_word if length and not rewards else _only(SENTENCE_END, scores.shape[1])
            stopping, ends = scores[:, stops].logsumexp(1).tolist(), scores[:, SENTENCE_END].tolist()
            for row, found in enumerate(alive):
                whole = found._replace(log_probability=found.log_probability + stopping[row])
                if whole.log_probability > -math.inf and (best is None or merit(whole) > merit(best.found)):
                    is_end = ends[row] > stopping[row] - math.log(2)
                    best = Continuation(whole, [part[row : row + 1] for part in past], is_end)
            scores[:, stops] = -math.inf
            totals = scores + torch.tensor([[found.log_probability] for found in alive])
            top, places = totals.flatten().topk(_BEAM)
            candidates = [
                (
                    row,
                    TokenHypothesis(
                        [*alive[row].tokens, token], total, [*alive[row].looked_at, looked_at[row]]
                    ),
                )
                for total, (row, token) in zip(
                    top.tolist(), (divmod(place, scores.shape[1]) for place in places.tolist()), strict=True
                )
                if total > -math.inf
            ]
            candidates = [one for one in candidates if best is None or merit(one[1]) > merit(best.found)]
            if not candidates:
                break
            rows, alive = [row for row, _ in candidates], [found for _, found in candidates]
            past = [part[rows] for part in longer]
        return best

    def _step(
        self, tokens: list[int], past: list[Tensor], barred: Sequence[int]
    ) -> tuple[Tensor, list[int], list[Tensor]]:
        assert self._reading is not None
        memories = self._reading.memories
        hidden = torch.zeros(1, 1, memories[0].shape[2], dtype=torch.bool)
        cache = DecoderCache([*memories, hidden], past)
        output, cache = self._network.step(cache, torch.tensor(tokens), past[0].shape[2])
        scores = output.states @ self._network.table("output").T
        scores[:, self._forbidden] = -math.inf
        scores = scores.log_softmax(1)
        scores[:, list(barred)] = -math.inf
        return scores, output.attention.argmax(1).tolist(), cache.by_hypothesis


def _only(token: int, size: int) -> Tensor:
    return torch.arange(size) == token


class FixedWaitNetwork:
    """For whole sentences, a network that was never shown more than one wait's worth of them."""

    def __init__(self, network: Transformer, wait: int, opens: tuple[Array, Array]) -> None:
        self._network, self._wait = network, wait
        self._source_opens, self._target_opens = (torch.tensor(side).long() for side in opens)

    def table(self, name: str) -> Tensor:
        return self._network.table(name)

    def start(self, source: PackedBatch) -> DecoderCache:
        cache = self._network.start(source)
        words = source.pad(self._source_opens[source.tokens][:, None]).cumsum(1).mT
        begun = torch.zeros(source.count, dtype=torch.int64)
        return DecoderCache([*cache.by_sentence, words], [*cache.by_hypothesis, begun])

    def step(self, cache: DecoderCache, tokens: Tensor, position: int) -> tuple[DecoderOutput, DecoderCache]:
        (*memories, padding, words), (*past, begun) = cache
        begun = begun + self._target_opens[tokens]
        hidden = padding | (words > self._wait + begun.view(len(words), -1, 1))
        output, inner = self._network.step(DecoderCache([*memories, hidden], past), tokens, position)
        return output, DecoderCache(cache.by_sentence, [*inner.by_hypothesis, begun])
