"""Translating through another language: one engine after another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.engine import Engine, Hypothesis, Link, Request, Search
from dragoman.text.lines import normalise
from dragoman.translation.sentences import SentenceTranslator


class Stage(NamedTuple):
    engine: Engine
    source: str | None


class Pivot:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.appetite = stages[0].engine.appetite._replace(requests=64, escapes=False)
        self._stages = [SentenceTranslator(engine, source, 1, None) for engine, source in stages]

    def translate(self, requests: Sequence[Request], search: Search) -> list[list[Hypothesis]]:
        """Alternatives are the last engine's."""
        found = self._stages[0]([replace(one, terms=()) for one in requests], replace(search, n_best=1))
        for stage in self._stages[1:]:
            middle = [some[0] for some in found]
            asked = [
                Request(normalise(one.text), own.speaker) for one, own in zip(middle, requests, strict=True)
            ]
            answers = iter(stage([one for one in asked if one.text], search))
            found = [
                [_joined(first, second) for second in next(answers)] if request.text else [first]
                for first, request in zip(middle, asked, strict=True)
            ]
        return found


def _joined(first: Hypothesis, second: Hypothesis) -> Hypothesis:
    links = (
        Link(source, target)
        for (start, end), target in second.links
        for source, written in first.links
        if written[0] < end and start < written[1]
    )
    doubts = [*first.doubts, *second.doubts]
    return replace(second, score=first.score + second.score, links=list(dict.fromkeys(links)), doubts=doubts)
