"""Translating through another language: one engine after another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from dragoman.engines.base import DecodeOptions, Engine, Request
from dragoman.hypothesis import Hypothesis, Link
from dragoman.text.lines import normalise
from dragoman.translate.sentences import SentenceTranslator


class Stage(NamedTuple):
    engine: Engine
    source: str | None


class Pivot:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.appetite = stages[0].engine.appetite._replace(requests=64, escapes=False, one_language=False)
        self.engines = [stage.engine for stage in stages]
        self._stages = [SentenceTranslator(engine, source, 1, None) for engine, source in stages]

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        """Alternatives are the last engine's."""
        without_terms = [replace(request, terms=()) for request in requests]
        results = self._stages[0](without_terms, replace(search, n_best=1))
        for stage in self._stages[1:]:
            middle = [hypotheses[0] for hypotheses in results]
            # What one engine failed on is not in the language that the next one reads.
            asked = {
                index: Request(text, requests[index].speaker)
                for index, hypothesis in enumerate(middle)
                if (text := normalise(hypothesis.text)) and not _is_untranslated(hypothesis, requests[index])
            }
            answers = dict(zip(asked, stage(list(asked.values()), search), strict=True))
            results = [[hypothesis] for hypothesis in middle]
            for index, hypotheses in answers.items():
                results[index] = [
                    Hypothesis(requests[index].text, 0.0, doubts=second.doubts, failed=True)
                    if _is_untranslated(second, asked[index])
                    else _joined(middle[index], second)
                    for second in hypotheses
                ]
        return results


def _is_untranslated(hypothesis: Hypothesis, request: Request) -> bool:
    return hypothesis.failed and hypothesis.text == request.text


def _joined(first: Hypothesis, second: Hypothesis) -> Hypothesis:
    links = (
        Link(source, target)
        for (start, end), target in second.links
        for source, written in first.links
        if written[0] < end and start < written[1]
    )
    return replace(
        second,
        score=first.score + second.score,
        links=list(dict.fromkeys(links)),
        doubts=list(dict.fromkeys([*first.doubts, *second.doubts])),
        failed=first.failed or second.failed,
    )
