"""The checks that every translation gets, whatever made it."""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.checks.finding import Finding
from dragoman.checks.identification import document_language
from dragoman.checks.prose import Prose
from dragoman.checks.separators import separator_changes, unconverted_finding
from dragoman.checks.suite import Checks
from dragoman.engines.base import Engine
from dragoman.engines.pivot import Pivot
from dragoman.engines.pseudo import PseudoEngine
from dragoman.hypothesis import Hypothesis
from dragoman.markup.repair import rewritten
from dragoman.text.unknown import GUESSED, NOT_TRANSLATED

_WORD_LISTS = (f"{NOT_TRANSLATED}: ", f"{GUESSED}: ")


class Checker:
    """Flags what may be wrong in an engine's translations. Threads may share one."""

    def __init__(self, engine: Engine, source: str | None, target: str | None) -> None:
        self._source, self._target = source, target
        engines = engine.engines if isinstance(engine, Pivot) else [engine]
        self._is_pseudo = any(isinstance(stage, PseudoEngine) for stage in engines)
        self._checks = Checks(source, target, may_be_foreign=not engine.appetite.one_language)

    def foreign_language(self, texts: Sequence[str]) -> str | None:
        """Return the code of the language that a whole document clearly is in, if not the source's."""
        if not self._source or self._is_pseudo:
            return None
        return document_language(texts, self._source)

    def checked(self, texts: Sequence[str], results: Sequence[list[Hypothesis]]) -> list[list[Hypothesis]]:
        """Repair the separators in each text's translations, and add what the checks find to their doubts."""
        return [self._checked(text, hypotheses) for text, hypotheses in zip(texts, results, strict=True)]

    def _checked(self, text: str, hypotheses: list[Hypothesis]) -> list[Hypothesis]:
        # Pseudo-localisation keeps every word and digit, so only the memory's matches can be wrong.
        if self._is_pseudo and not hypotheses[0].from_memory:
            return hypotheses
        source = Prose(text)
        source_finding = None if hypotheses[0].from_memory else self._checks.source_finding(source)
        distinct: dict[str, Hypothesis] = {}
        for hypothesis in hypotheses:
            checked = self._check(source, hypothesis, source_finding)
            distinct.setdefault(checked.text, checked)  # Two may have differed only in their separators.
        return list(distinct.values())

    def _check(self, source: Prose, hypothesis: Hypothesis, source_finding: Finding | None) -> Hypothesis:
        if hypothesis.failed and hypothesis.doubts and hypothesis.text == source.typed:
            return hypothesis
        translation = Prose(hypothesis.text)
        if hypothesis.from_memory:
            # A person may translate freely, but not change a number.
            finding = self._checks.numbers.finding(source, translation)
            return _flagged(hypothesis, [finding] if finding and finding.is_hard else [])
        languages = self._source, self._target
        if not source.words and hypothesis.text == source.typed:
            # With no word beside it, 1.500 may be a code or a program's data, so it is not rewritten.
            finding = unconverted_finding(source, languages)
            return _flagged(hypothesis, [finding] if finding else [])
        if changes := separator_changes(source, translation, languages):
            hypothesis = rewritten(hypothesis, changes)
            translation = Prose(hypothesis.text)
        findings = self._checks.findings(source, translation)
        return _flagged(hypothesis, [source_finding, *findings] if source_finding else findings)


def _flagged(hypothesis: Hypothesis, findings: list[Finding]) -> Hypothesis:
    if not findings:
        return hypothesis
    # An engine names the words that it does not know, and each word is reported once.
    reported = {
        word.lower()
        for doubt in hypothesis.doubts
        if doubt.startswith(_WORD_LISTS)
        for word in doubt.partition(": ")[2].split(", ")
    }
    doubts = list(hypothesis.doubts)
    for finding in findings:
        unreported = finding.without(reported)
        if unreported and unreported.doubt not in doubts:
            doubts.append(unreported.doubt)
    return replace(hypothesis, doubts=doubts)
