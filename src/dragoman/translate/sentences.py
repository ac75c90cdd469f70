"""Plain text through an engine: in sentences, with a glossary's terms, in batches, on threads."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from dragoman.engines.base import DecodeOptions, Engine, Request
from dragoman.hypothesis import Hypothesis
from dragoman.text.languages import base_language
from dragoman.translate import pieces
from dragoman.translate.glossary import Glossary
from dragoman.util.threads import parallel_map, ranges


class SentenceTranslator:
    def __init__(
        self, engine: Engine, language: str | None, threads: int, glossary: Glossary | None = None
    ) -> None:
        self._engine, self._threads, self._glossary = engine, threads, glossary
        if glossary and not language:  # Terms are enforced sentence by sentence.
            language = glossary.source or "und"
        self._language = base_language(language) if language and not engine.appetite.context else None

    def split(self, text: str) -> list[pieces.Piece]:
        """Cut a normalised text into the pieces that the engine is given."""
        cut = pieces.split(text, self._language, self._engine.appetite)
        if self._glossary is None or len(cut) < 2:
            return cut
        # A term such as `St. Mary` may look like the end of a sentence.
        inside_terms = {
            index for start, end in self._glossary.term_spans(text) for index in range(start + 1, end)
        }
        joined = cut[:1]
        for piece in cut[1:]:
            both = text[joined[-1].start : piece.start + len(piece.text)]
            if piece.start in inside_terms and len(pieces.split(both, None, self._engine.appetite)) == 1:
                joined[-1] = joined[-1]._replace(text=both)
            else:
                joined.append(piece)
        return joined

    def __call__(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        """Translate normalised texts."""
        cuts = [self.split(request.text) for request in requests]
        sentences = [
            request if piece.text == request.text else replace(request, text=piece.text)
            for request, cut in zip(requests, cuts, strict=True)
            for piece in cut
        ]
        if self._glossary:
            answers = iter(self._glossary.translate(sentences, search, self._in_batches))
        else:
            answers = iter(self._in_batches(sentences, search))
        return [pieces.join(cut, list(islice(answers, len(cut))), search.n_best) for cut in cuts]

    def _in_batches(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        worded = [index for index, request in enumerate(requests) if any(map(str.isalpha, request.text))]
        # Sentences of like length share a batch, as a network pads them to the longest.
        worded.sort(key=lambda index: -len(requests[index].text))

        def answer(part: tuple[int, int]) -> list[list[Hypothesis]]:
            batch_seed = zlib.crc32(f"{search.seed} {part[0]}".encode())
            batch = [requests[index] for index in worded[slice(*part)]]
            return self._engine.translate(batch, replace(search, seed=batch_seed))

        batches = ranges(len(worded), self._engine.appetite.requests)
        answers = chain.from_iterable(parallel_map(answer, batches, self._threads if len(batches) > 1 else 1))
        translated = dict(zip(worded, answers, strict=True))
        return [
            translated.get(index) or [Hypothesis(request.text, 0.0)] for index, request in enumerate(requests)
        ]
