"""The checks over a whole test set. References, if any, rule out false alarms."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dragoman.checks.base import AnalysedText
from dragoman.checks.language_id import guess_language
from dragoman.checks.length import weighted_length
from dragoman.checks.suite import CheckSuite
from dragoman.markup.validation import find_placeholder_error

Words = Sequence[str]


class UntranslatedWordDetector:
    def __init__(
        self,
        source: Sequence[Words],
        references: Iterable[Sequence[Words]],
        outputs: Iterable[Sequence[Words]],
    ) -> None:
        self._ordinary = {word for words in source for word in words if word.islower()}
        self._native = {word.lower() for lines in references for words in lines for word in words}
        for lines in outputs:  # What was written without being in the source is no copy.
            for ours, theirs in zip(source, lines, strict=True):
                self._native |= set(map(str.lower, theirs)).difference(map(str.lower, ours))
        self._spellings = [Counter(_trigrams(words)) for words in (self._ordinary, self._native)]
        self._totals = [spelling.total() + 1 for spelling in self._spellings]

    def find(self, output: Words, source: Words) -> list[str]:
        shared = set(source)
        # A capital usually marks a name, but not on a first word that the source also has in lower case.
        return [
            word
            for place, word in enumerate(output)
            if word in shared
            and (word.islower() or (not place and word.istitle() and word.lower() in self._ordinary))
            and self._is_foreign(word.lower())
        ]

    def _is_foreign(self, word: str) -> bool:
        if len(word) < _SHORTEST or word in self._native:
            return False
        if len(self._native) < _FEWEST_TO_LEARN_SPELLING:
            return True
        foreign, native = (
            sum(math.log((spelling[trigram] + 0.5) / total) for trigram in _trigrams([word]))
            for spelling, total in zip(self._spellings, self._totals, strict=True)
        )
        return foreign - native > _LEAST_EVIDENCE * len(word)


CHECK_TITLES = {
    "untranslated": "Untranslated words",
    "omission": "Too short",
    "insertion": "Too long",
    "numbers": "Changed numbers",
    "placeholders": "Broken placeholders",
    "repetition": "Repetition",
    "negation": "Lost or added negation",
    "names": "Lost or changed names",
    "language": "Wrong language",
    "chatter": "Refusals and remarks",
}
_FEWEST_FOR_RATIO = 20

Lines = Sequence[str]


class LineFinding(NamedTuple):
    line: int  # from 1
    check: str
    detail: str


def run_checks(
    source: Lines, references: Sequence[Lines], outputs: Sequence[Lines], language: str | None = None
) -> list[list[LineFinding]]:
    """Return the findings for each output. A language that is not given is guessed."""
    sources, *others = (list(map(AnalysedText, lines)) for lines in (source, *references, *outputs))
    source_words, *words = ([line.words for line in lines] for lines in (sources, *others))
    copies = UntranslatedWordDetector(source_words, words[: len(references)], words[len(references) :])
    source_language = guess_language(source)
    target_language = language or _target_language(references or outputs, source_language)
    checks = CheckSuite(source_language, target_language, _usual_ratio(source, references or outputs))
    models = [
        [lines[index] for lines in others[: len(references)] if lines[index].typed]
        for index in range(len(source))
    ]
    return [
        [
            LineFinding(number, name, detail)
            for number, lines in enumerate(zip(sources, output, models, strict=True), 1)
            for name, detail in _faults(*lines, checks, copies)
        ]
        for output in others[len(references) :]
    ]


def _faults(
    source: AnalysedText,
    output: AnalysedText,
    references: list[AnalysedText],
    checks: CheckSuite,
    copies: UntranslatedWordDetector,
) -> Iterator[tuple[str, str]]:
    if any(output.typed == reference.typed for reference in references):
        return
    for finding in checks.check(source, output, references, copies.find(output.words, source.words)):
        yield finding.check, finding.detail
    if output.typed and source.typed and (fault := find_placeholder_error(source.typed, output.typed)):
        yield "placeholders", fault


def _target_language(translations: Sequence[Lines], source_language: str | None) -> str | None:
    """A system that copies its source does not make that the target language."""
    guesses = map(guess_language, translations)
    return next((guess for guess in guesses if guess and guess != source_language), None)


def _usual_ratio(source: Lines, translations: Sequence[Lines]) -> float | None:
    ratios = [
        weighted_length(translation) / weighted_length(text)
        for lines in translations
        for text, translation in zip(source, lines, strict=True)
        if text and translation
    ]
    return statistics.median(ratios) if len(ratios) >= _FEWEST_FOR_RATIO else None


# Telling a word that was left untranslated from one that both languages have, such as `question`.


_SHORTEST = 4
_FEWEST_TO_LEARN_SPELLING = 500
_LEAST_EVIDENCE = 0.5  # nats for each letter


def _trigrams(words: Iterable[str]) -> Iterator[str]:
    return (f" {word} "[at : at + 3] for word in words for at in range(len(word)))
