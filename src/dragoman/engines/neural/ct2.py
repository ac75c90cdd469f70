"""Searching and scoring with a Transformer in CTranslate2."""

import threading
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import ctranslate2

from dragoman.engines.neural.search import SearchOptions, TokenHypothesis
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.errors import DamagedModelError
from dragoman.text.vocabulary import MARKERS, SENTENCE_END

_SPECIAL_TOKEN_IDS = {token: token_id for token_id, token in enumerate(MARKERS)}
_SCORING_BATCH_SIZE = 32
_SEED_LOCK = threading.Lock()  # CTranslate2 has one seed for the whole process.


class CT2Searcher:
    """Searches and scores with a Transformer that CTranslate2 runs."""

    def __init__(self, folder: Path, tokeniser: NetworkTokeniser, threads: int) -> None:
        self._folder = folder
        self._tokeniser = tokeniser
        self._files = {path.name: path.read_bytes() for path in folder.iterdir()}
        self._target_ids = tokeniser.target | _SPECIAL_TOKEN_IDS
        self._translator = self._open(threads)

    def _open(self, threads: int) -> Any:
        try:
            return ctranslate2.Translator(
                "model", files=dict(self._files), inter_threads=threads, intra_threads=1
            )
        except (RuntimeError, ValueError):
            raise DamagedModelError(self._folder) from None

    def search(self, sources: Sequence[Sequence[int]], options: SearchOptions) -> list[list[TokenHypothesis]]:
        """Return the hypotheses for each source, best first."""
        if not options.temperature:
            return self._translate(self._translator, sources, options)
        with _SEED_LOCK:
            ctranslate2.set_random_seed(options.seed)
            translator = self._open(1)  # Only a new translator's thread reads the seed.
            return self._translate(
                translator, sources, options, sampling_topk=0, sampling_temperature=options.temperature
            )

    def score(self, sources: Sequence[Sequence[int]], targets: Sequence[Sequence[int]]) -> list[list[float]]:
        """Return the log-probability of each target's tokens, and of its end."""
        results = self._translator.score_batch(
            _to_tokens(sources, self._tokeniser.source.words),
            _to_tokens(targets, self._tokeniser.target.words),
            max_batch_size=_SCORING_BATCH_SIZE,
        )
        return [result.log_probs for result in results]

    def _translate(
        self, translator: Any, sources: Sequence[Sequence[int]], options: SearchOptions, **sampling: object
    ) -> list[list[TokenHypothesis]]:
        batch = _to_tokens(sources, self._tokeniser.source.words)
        prefixes = _to_tokens([options.prefix] * len(batch), self._tokeniser.target.words)
        results = translator.translate_batch(
            batch,
            target_prefix=prefixes if options.prefix else None,
            beam_size=options.beam_size,
            num_hypotheses=options.beam_size,
            max_decoding_length=options.max_length,
            length_penalty=0,  # With any other, poor hypotheses that end early can stop the search.
            return_scores=True,
            return_attention=options.return_attention,
            return_end_token=True,
            **sampling,
        )
        n_best_lists = []
        for result in results:
            outputs = zip_longest(result.hypotheses, result.scores, result.attention)
            n_best_lists.append([self._hypothesis(*output) for output in outputs])
        if options.return_attention and options.beam_size > 1 and len(batch) > 1:
            # In a batch, CTranslate2's beam search gives each first token another sentence's attention.
            first_steps = translator.translate_batch(
                batch, beam_size=1, max_decoding_length=1, return_attention=True
            )
            for hypotheses, first_step in zip(n_best_lists, first_steps, strict=True):
                for hypothesis in hypotheses:
                    hypothesis.alignment[0] = _argmax(first_step.attention[0][0])
        return n_best_lists

    def _hypothesis(
        self, tokens: list[str], log_probability: float, attention: list[list[float]] | None
    ) -> TokenHypothesis:
        ids = [self._target_ids[token] for token in tokens]
        if ids[-1] == SENTENCE_END:
            ids.pop()
        alignment = list(map(_argmax, attention[: len(ids)])) if attention else [0] * len(ids)
        return TokenHypothesis(ids, log_probability, alignment)


def _to_tokens(sentences: Sequence[Sequence[int]], vocabulary: Sequence[str]) -> list[list[str]]:
    return [[vocabulary[token_id] for token_id in ids] for ids in sentences]


def _argmax(weights: list[float]) -> int:
    return weights.index(max(weights))
