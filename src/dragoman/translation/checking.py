"""The checks that every translation gets, whatever made it."""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.checks.identification import document_language
from dragoman.engine import Engine, Hypothesis
from dragoman.markup.grammar import without_placeholders
from dragoman.text.numbers import number_values
from dragoman.translation.pseudo import PseudoEngine


class Checker:
    def __init__(self, engine: Engine, source: str | None, target: str | None) -> None:
        self._engine, self._source, self._target = engine, source, target

    def foreign_language(self, texts: Sequence[str]) -> str | None:
        """Return the code of the language that a whole document clearly is in, if not the source's."""
        if not self._source or isinstance(self._engine, PseudoEngine):
            return None
        return document_language(texts, self._source)

    def checked(self, texts: Sequence[str], results: Sequence[list[Hypothesis]]) -> list[list[Hypothesis]]:
        """Add what the checks find to the doubts of each text's translations."""
        return [
            [self._check(text, hypothesis) for hypothesis in hypotheses]
            for text, hypotheses in zip(texts, results, strict=True)
        ]

    def _check(self, text: str, hypothesis: Hypothesis) -> Hypothesis:
        wanted, found = (number_values(without_placeholders(side, " ")) for side in (text, hypothesis.text))
        if not wanted - found:
            return hypothesis
        return replace(hypothesis, doubts=[*hypothesis.doubts, f"lost {', '.join(wanted - found)}"])
