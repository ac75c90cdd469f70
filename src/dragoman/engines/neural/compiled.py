"""Searching with a Transformer that CTranslate2 runs."""

import threading
from collections.abc import Sequence
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any

import ctranslate2

from dragoman.engines.neural.found import Found, Orders
from dragoman.engines.neural.text.tokens import Tokens
from dragoman.errors import DamagedModelError
from dragoman.text.vocabulary import MARKERS, SENTENCE_END

_NUMBERS = {marker: number for number, marker in enumerate(MARKERS)}
_SCORED_AT_ONCE = 32
_SEED_LOCK = threading.Lock()  # the library has one seed for the whole process


class CompiledSearcher:
    def __init__(self, folder: Path, tokens: Tokens, threads: int) -> None:
        self._folder, self._tokens = folder, tokens
        self._files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self._numbers = tokens.target | _NUMBERS
        self._translator = self._open(threads)

    def _open(self, threads: int) -> Any:
        try:
            return ctranslate2.Translator(
                "model", files=dict(self._files), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise DamagedModelError(self._folder) from None

    def search(self, sources: Sequence[Sequence[int]], orders: Orders) -> list[list[Found]]:
        if not orders.temperature:
            return self._run(self._translator, sources, orders)
        with _SEED_LOCK:  # only a new translator's thread reads the seed
            ctranslate2.set_random_seed(orders.seed)
            return self._run(
                self._open(1), sources, orders, sampling_topk=0, sampling_temperature=orders.temperature
            )

    def score(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[float]]:
        ours, theirs = (
            [[words[token] for token in tokens] for tokens in side]
            for side, words in ((sources, self._tokens.source.words), (targets, self._tokens.target.words))
        )
        return [
            one.log_probs
            for one in self._translator.score_batch(ours, theirs, max_batch_size=_SCORED_AT_ONCE)
        ]

    def _run(
        self, translator: Any, sources: Sequence[Sequence[int]], orders: Orders, **options: object
    ) -> list[list[Found]]:
        spellings = self._tokens.source.words
        batch = [[spellings[token] for token in source] for source in sources]
        results = translator.translate_batch(
            batch,
            beam_size=orders.beam,
            num_hypotheses=orders.beam,
            max_decoding_length=orders.longest,
            length_penalty=0,  # with any other, poor hypotheses that end early can stop the search
            return_scores=True,
            return_attention=orders.attention,
            return_end_token=True,
            **options,
        )
        found = [
            list(starmap(self._found, zip_longest(result.hypotheses, result.scores, result.attention)))
            for result in results
        ]
        if orders.attention and orders.beam > 1 and len(batch) > 1:
            # In a batch, CTranslate2's beam search gives each first token another sentence's attention.
            firsts = translator.translate_batch(
                batch, beam_size=1, max_decoding_length=1, return_attention=True
            )
            for hypotheses, first in zip(found, firsts, strict=True):
                for hypothesis in hypotheses:
                    hypothesis.looked_at[0] = _highest(first.attention[0][0])
        return found

    def _found(
        self, written: list[str], log_probability: float, attention: list[list[float]] | None
    ) -> Found:
        tokens = [self._numbers[token] for token in written]
        length = len(tokens) - (tokens[-1] == SENTENCE_END)
        looked_at = list(map(_highest, attention[:length])) if attention else [0] * length
        return Found(tokens[:length], log_probability, looked_at)


def _highest(weights: list[float]) -> int:
    return weights.index(max(weights))
