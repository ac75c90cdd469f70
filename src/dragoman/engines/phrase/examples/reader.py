"""Each example is tokenised and aligned once, and then serves every request that it comes with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.engines.base import Example, Request
from dragoman.engines.phrase.decoding.overlay import TOKEN, Overlay
from dragoman.engines.phrase.decoding.translation_options import DecoderModel
from dragoman.engines.phrase.examples.alignment import align
from dragoman.engines.phrase.examples.extraction import ExampleBatch, build_overlay
from dragoman.engines.phrase.examples.tokens import TargetWords, pack_source, unpack
from dragoman.engines.phrase.text_processing import PhraseTextProcessor, SourceSentence
from dragoman.kernels.ragged import Ragged, lengths_to_offsets

# A pair in which fewer of the known words are translated as the model expects may be no translation at all.
_TRUSTED_SHARE = 0.3
_MAX_TOKENS = 150


class _AlignedExample(NamedTuple):
    source: bytes  # These are arrays of TOKEN.
    target: bytes
    trust: float  # from 0 to 1


class ExampleReader:
    """Turns the examples of requests into an overlay for one model. Threads may share one."""

    def __init__(self, model: DecoderModel, processor: PhraseTextProcessor, words: TargetWords) -> None:
        self._model = model
        self._processor = processor
        self._words = words

    def prepare(self, example: Example) -> _AlignedExample:
        """Return an example's aligned tokens, which are kept with it."""
        aligned: _AlignedExample | None = example.prepared.get(self)
        if aligned is None:
            aligned = example.prepared[self] = self._align(example)
        return aligned

    def _align(self, example: Example) -> _AlignedExample:
        sentence = self._processor.preprocess(example.source)
        tokens = self._words.truecase(self._processor.tokenise_target(example.target), sentence)
        if not tokens or max(len(tokens), len(sentence.tokens)) > _MAX_TOKENS:
            return _AlignedExample(b"", b"", 0.0)
        source = unpack([pack_source(sentence)])
        target = unpack([self._words.pack(tokens, adds_words=True)])
        share = align(self._model.table, self._words.spelling_hashes, source, target)
        return _AlignedExample(source.tobytes(), target.tobytes(), min(1.0, share / _TRUSTED_SHARE) ** 3)

    def overlay(self, requests: Sequence[Request], sentences: Sequence[SourceSentence]) -> Overlay:
        """Return the phrase pairs and n-grams of each request's examples."""
        aligned = [self.prepare(example) for request in requests for example in request.examples]
        weights = np.array([weight for request in requests for weight in request.example_weights], float)
        batch = ExampleBatch(
            sentences=_join(list(map(pack_source, sentences))),
            first_examples=lengths_to_offsets([len(request.examples) for request in requests]),
            sources=_join([example.source for example in aligned]),
            targets=_join([example.target for example in aligned]),
            weights=weights * [example.trust for example in aligned],
        )
        return build_overlay(self._model, batch)


def _join(rows: list[bytes]) -> Ragged:
    return Ragged(unpack(rows), lengths_to_offsets(list(map(len, rows))) // TOKEN.itemsize)
