"""Plain text through an engine: in sentences, in batches, on threads."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from dragoman.engine import Engine, Hypothesis, Request, Search
from dragoman.kernels.threads import ranges, spread
from dragoman.markup.projection import guessed_links
from dragoman.text.languages import base_language
from dragoman.translation import pieces
from dragoman.translation.memory import Memory


class SentenceTranslator:
    def __init__(self, engine: Engine, language: str | None, threads: int, memory: Memory | None) -> None:
        self._engine, self._threads, self._memory = engine, threads, memory
        self._language = base_language(language) if language and not engine.appetite.context else None

    def split(self, text: str) -> list[pieces.Piece]:
        """Cut a normalised text into the pieces that the engine is given."""
        return pieces.split(text, self._language, self._engine.appetite)

    def __call__(self, requests: Sequence[Request], search: Search) -> list[list[Hypothesis]]:
        """For normalised texts."""
        cut = [self.split(one.text) for one in requests]
        flat = [piece.text for line in cut for piece in line]
        wholes = [one for one, line in zip(requests, cut, strict=True) for _ in line]
        known = {at: [ready] for at, text in enumerate(flat) if (ready := self._without_engine(text))}
        # Sentences of like length share a batch, as a network pads them to the longest.
        order = sorted((at for at in range(len(flat)) if at not in known), key=lambda at: -len(flat[at]))

        def answer(part: tuple[int, int]) -> list[list[Hypothesis]]:
            batch_seed = zlib.crc32(f"{search.seed} {part[0]}".encode())
            batch = [_part(wholes[at], flat[at]) for at in order[slice(*part)]]
            return self._engine.translate(batch, replace(search, seed=batch_seed))

        batches = ranges(len(order), self._engine.appetite.requests)
        found = chain.from_iterable(spread(answer, batches, self._threads if len(batches) > 1 else 1))
        answers = map((known | dict(zip(order, found, strict=True))).__getitem__, range(len(flat)))
        return [pieces.join(line, list(islice(answers, len(line))), search.n_best) for line in cut]

    def _without_engine(self, text: str) -> Hypothesis | None:
        if not any(map(str.isalpha, text)):
            return Hypothesis(text, 0.0)
        found = self._memory.exact(text) if self._memory else None
        return found and replace(found, links=guessed_links(text, found.text))


def _part(whole: Request, text: str) -> Request:
    return whole if text == whole.text else replace(whole, text=text)
