"""The QA checks over a whole test set. References, if there are any, rule out false alarms."""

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
from dragoman.metrics.base import Words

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
_MIN_PAIRS_FOR_LENGTH_RATIO = 20
_MIN_UNTRANSLATED_LETTERS = 4
_MIN_WORDS_FOR_SPELLING_MODEL = 500
_MIN_LOG_ODDS_PER_LETTER = 0.5  # nats


class LineFinding(NamedTuple):
    """What one check found in one hypothesis."""

    line: int  # from 1
    check: str
    detail: str


class UntranslatedWordDetector:
    """Tells a word that was left untranslated from one that both languages have, such as `question`.

    It learns both vocabularies, and a character trigram model of each, from the test set itself.
    """

    def __init__(
        self,
        source: Sequence[Words],
        references: Iterable[Sequence[Words]],
        systems: Iterable[Sequence[Words]],
    ) -> None:
        self._source_words = {word for words in source for word in words if word.islower()}
        self._target_words: set[str] = set()
        for reference_set in references:
            self._target_words.update(word.lower() for words in reference_set for word in words)
        for hypotheses in systems:
            for source_words, hypothesis in zip(source, hypotheses, strict=True):
                # A word that a system wrote without its being in the source cannot be a copy.
                self._target_words |= set(map(str.lower, hypothesis)).difference(map(str.lower, source_words))
        self._source_spelling = _TrigramModel(self._source_words)
        self._target_spelling = _TrigramModel(self._target_words)

    def find(self, hypothesis: Words, source: Words) -> list[str]:
        """Return the words of a hypothesis that were copied from its source, and should not have been."""
        source_words = set(source)
        untranslated = []
        for position, word in enumerate(hypothesis):
            if word not in source_words:
                continue
            # A capital usually marks a name, but not on a first word that the source also has in lower case.
            is_common_word = word.islower() or (
                position == 0 and word.istitle() and word.lower() in self._source_words
            )
            if is_common_word and self._is_source_language(word.lower()):
                untranslated.append(word)
        return untranslated

    def _is_source_language(self, word: str) -> bool:
        if len(word) < _MIN_UNTRANSLATED_LETTERS or word in self._target_words:
            return False
        if len(self._target_words) < _MIN_WORDS_FOR_SPELLING_MODEL:
            return True
        log_odds = self._source_spelling.log_probability(word) - self._target_spelling.log_probability(word)
        return log_odds > _MIN_LOG_ODDS_PER_LETTER * len(word)


class _TrigramModel:
    """The frequencies of character trigrams in a vocabulary, with half a count added to each."""

    def __init__(self, words: Iterable[str]) -> None:
        self._counts = Counter(_character_trigrams(words))
        self._total = self._counts.total() + 1

    def log_probability(self, word: str) -> float:
        trigrams = _character_trigrams([word])
        return sum(math.log((self._counts[trigram] + 0.5) / self._total) for trigram in trigrams)


def _character_trigrams(words: Iterable[str]) -> Iterator[str]:
    return (f" {word} "[start : start + 3] for word in words for start in range(len(word)))


def run_checks(
    source: Sequence[str],
    references: Sequence[Sequence[str]],
    systems: Sequence[Sequence[str]],
    language: str | None = None,
) -> list[list[LineFinding]]:
    """Return the findings in each system's hypotheses. The target language is guessed if it is not given."""
    detector = UntranslatedWordDetector(
        _words_of(source), map(_words_of, references), map(_words_of, systems)
    )
    translations = references or systems
    source_language = guess_language(source)
    target_language = language or _guess_target_language(translations, source_language)
    suite = CheckSuite(source_language, target_language, _median_length_ratio(source, translations))

    findings_by_system: list[list[LineFinding]] = [[] for _ in systems]
    # An analysed text takes kilobytes, so only one segment's are kept at a time.
    for index, source_line in enumerate(source):
        source_text = AnalysedText(source_line)
        reference_texts = [AnalysedText(lines[index]) for lines in references if lines[index]]
        for findings, lines in zip(findings_by_system, systems, strict=True):
            hypothesis = AnalysedText(lines[index])
            for check, detail in _check_segment(source_text, hypothesis, reference_texts, suite, detector):
                findings.append(LineFinding(index + 1, check, detail))
    return findings_by_system


def _words_of(lines: Sequence[str]) -> list[Words]:
    return [AnalysedText(line).words for line in lines]


def _check_segment(
    source: AnalysedText,
    hypothesis: AnalysedText,
    references: list[AnalysedText],
    suite: CheckSuite,
    detector: UntranslatedWordDetector,
) -> Iterator[tuple[str, str]]:
    """Yield the name and the detail of each check that flags a hypothesis."""
    if any(hypothesis.typed == reference.typed for reference in references):
        return
    untranslated = detector.find(hypothesis.words, source.words)
    for finding in suite.check(source, hypothesis, references, untranslated):
        yield finding.check, finding.detail
    if hypothesis.typed and source.typed:
        problem = find_placeholder_error(source.typed, hypothesis.typed)
        if problem:
            yield "placeholders", problem


def _guess_target_language(translations: Sequence[Sequence[str]], source_language: str | None) -> str | None:
    """Guess the language of the first text that is not in the source's, since a system may only copy."""
    guesses = map(guess_language, translations)
    return next((guess for guess in guesses if guess and guess != source_language), None)


def _median_length_ratio(source: Sequence[str], translations: Sequence[Sequence[str]]) -> float | None:
    ratios = []
    for lines in translations:
        for source_line, translation in zip(source, lines, strict=True):
            if source_line and translation:
                ratios.append(weighted_length(translation) / weighted_length(source_line))
    return statistics.median(ratios) if len(ratios) >= _MIN_PAIRS_FOR_LENGTH_RATIO else None
