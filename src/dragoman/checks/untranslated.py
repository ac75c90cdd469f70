"""Words of the source that were left as they are, and a source that came back whole."""

import re
from collections.abc import Collection

from dragoman.checks.base import AnalysedText
from dragoman.checks.language_data import load_language_data
from dragoman.checks.language_id import BEYOND_LATIN, common_words, find_foreign_letters, similar_languages
from dragoman.text.languages import base_language
from dragoman.text.script import ends_sentence, has_unspaced_script

_WORDS_IN_A_NAME = 2  # "New York" may well be the same in both languages.
_SHORTEST = 4
_WORDS_IN_A_RUN = 3
_QUOTED = re.compile(
    r"""["“„«‘]([^"“„«”»]{1,200}+)["”“»]|(?<!\w)'([^']{1,200}+)'|\(([^()]{1,200}+)\)|\b\w++(?:-\w++)+"""
)


class CopyCheck:
    def __init__(self, source: str | None, target: str | None) -> None:
        self._target = target
        # Between two forms of one language, most words rightly stay.
        self._is_off = bool(source and target and base_language(target) in similar_languages(source))
        self._source_words = (
            common_words(source) - common_words(target) if common_words(target) else frozenset()
        )
        spelling = load_language_data(target).foreign_spelling
        self._foreign_spelling = re.compile(spelling or "(?!)")

    def is_echo(self, source: AnalysedText, translation: AnalysedText) -> bool:
        """Tell whether the translation is its source, and more than a name, a code or a borrowed word."""
        if self._is_off or translation.lowered != source.lowered or not source.words:
            return False
        # An engine may give the first word a capital, even if it copies it.
        if translation.words[0] not in (source.words[0], source.words[0].capitalize()):
            return False
        if translation.words[1:] != source.words[1:]:
            return False
        words = [word for word in source.words if len(word) > 1 and not word.isupper()]
        if self._in_another_script(source.text) and BEYOND_LATIN.search(source.text):
            return True
        if len(words) > _WORDS_IN_A_NAME or (source.text.isupper() and ends_sentence(source.text)):
            return True
        return len(words) == _WORDS_IN_A_NAME and (words[1].islower() or ends_sentence(source.text))

    def copied_words(
        self, source: AnalysedText, translation: AnalysedText, foreign: Collection[str] = ()
    ) -> list[str]:
        """Return the copied words that cannot be the target language's, and those known to be `foreign`."""
        shared = source.vocabulary & translation.vocabulary
        if self._is_off or not shared:
            return []
        copies = [run for run in self._foreign_runs(source, translation) if _is_left_over(run, source)]
        ordinary = set(filter(str.islower, shared.intersection(translation.words)))
        if ordinary:
            ordinary.intersection_update(source.words)
            suspects = {word for word in ordinary if len(word) >= _SHORTEST and self._is_foreign(word)}
            suspects.update(self._in_runs(source, translation, ordinary))
            if suspects:
                # What the source quotes, brackets or joins with hyphens is often meant to stay.
                quoted = AnalysedText(" ".join(match[0] for match in _QUOTED.finditer(source.text)))
                suspects -= quoted.vocabulary
                copies += [word for word in translation.words if word in suspects]
        return [*copies, *foreign]

    def _foreign_runs(self, source: AnalysedText, translation: AnalysedText) -> list[str]:
        if self._target:
            return find_foreign_letters(translation.text, self._target)
        # The words that were not copied show the script of an unknown language.
        written = "".join(translation.vocabulary - source.vocabulary)
        return (
            find_foreign_letters(translation.text, "en")
            if written and not BEYOND_LATIN.search(written)
            else []
        )

    def _is_foreign(self, word: str) -> bool:
        return word in self._source_words or bool(
            self._foreign_spelling.search(word) or self._in_another_script(word)
        )

    def _in_runs(self, source: AnalysedText, translation: AnalysedText, ordinary: set[str]) -> list[str]:
        """Return words that were copied three in a row, among them a common one of the source language."""
        if len(ordinary) < _WORDS_IN_A_RUN or ordinary.isdisjoint(self._source_words):
            return []
        runs = _triples(source.words) & _triples(translation.words)
        copied = (run for run in runs if ordinary.issuperset(run) and not self._source_words.isdisjoint(run))
        return [word for run in copied for word in run]

    def _in_another_script(self, text: str) -> list[str]:
        return find_foreign_letters(text, self._target) if self._target else []


def _is_left_over(run: str, source: AnalysedText) -> bool:
    """Tell whether letters of another script are the source's own. Latin ones are often names or code."""
    if not BEYOND_LATIN.match(run):
        return False
    return run[0] in source.text and (len(run) > 1 or has_unspaced_script(run))


def _triples(words: list[str]) -> set[tuple[str, str, str]]:
    return set(zip(words, words[1:], words[2:], strict=False))
