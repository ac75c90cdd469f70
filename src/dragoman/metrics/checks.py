"""The checks over a whole test set. References, if any, rule out false alarms."""

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dragoman.checks.identification import guess_language
from dragoman.checks.prose import Prose
from dragoman.checks.shape import width
from dragoman.checks.suite import Checks
from dragoman.markup.grammar import placeholder_fault
from dragoman.metrics.copies import Copies

CHECKS = {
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


class Finding(NamedTuple):
    line: int  # from 1
    check: str
    detail: str


def check(
    source: Lines, references: Sequence[Lines], outputs: Sequence[Lines], language: str | None = None
) -> list[list[Finding]]:
    """Return the findings for each output. A language that is not given is guessed."""
    sources, *others = (list(map(Prose, lines)) for lines in (source, *references, *outputs))
    source_words, *words = ([line.words for line in lines] for lines in (sources, *others))
    copies = Copies(source_words, words[: len(references)], words[len(references) :])
    source_language = guess_language(source)
    target_language = language or _target_language(references or outputs, source_language)
    checks = Checks(source_language, target_language, _usual_ratio(source, references or outputs))
    models = [
        [lines[index] for lines in others[: len(references)] if lines[index].typed]
        for index in range(len(source))
    ]
    return [
        [
            Finding(number, name, detail)
            for number, lines in enumerate(zip(sources, output, models, strict=True), 1)
            for name, detail in _faults(*lines, checks, copies)
        ]
        for output in others[len(references) :]
    ]


def _faults(
    source: Prose, output: Prose, references: list[Prose], checks: Checks, copies: Copies
) -> Iterator[tuple[str, str]]:
    if any(output.typed == reference.typed for reference in references):
        return
    for finding in checks.findings(source, output, references, copies.among(output.words, source.words)):
        yield finding.check, finding.detail
    if output.typed and source.typed and (fault := placeholder_fault(source.typed, output.typed)):
        yield "placeholders", fault


def _target_language(translations: Sequence[Lines], source_language: str | None) -> str | None:
    """A system that copies its source does not make that the target language."""
    guesses = map(guess_language, translations)
    return next((guess for guess in guesses if guess and guess != source_language), None)


def _usual_ratio(source: Lines, translations: Sequence[Lines]) -> float | None:
    ratios = [
        width(translation) / width(text)
        for lines in translations
        for text, translation in zip(source, lines, strict=True)
        if text and translation
    ]
    return statistics.median(ratios) if len(ratios) >= _FEWEST_FOR_RATIO else None
