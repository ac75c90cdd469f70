"""The check for source words that were left untranslated, and for a source that came back whole."""

import re
from collections.abc import Collection

from dragoman.checks.base import AnalysedText
from dragoman.checks.language_data import load_language_data
from dragoman.checks.language_id import BEYOND_LATIN, common_words, find_foreign_letters, similar_languages
from dragoman.text.languages import base_language
from dragoman.text.script import ends_sentence, has_unspaced_script

_MAX_NAME_WORDS = 2  # "New York" may well be the same in both languages.
_MIN_WORD_LENGTH = 4
_QUOTED = re.compile(
    r"""["“„«‘]([^"“„«”»]{1,200}+)["”“»]|(?<!\w)'([^']{1,200}+)'|\(([^()]{1,200}+)\)|\b\w++(?:-\w++)+"""
)


class CopyCheck:
    """Finds text that was copied from the source, where it should have been translated."""

    def __init__(self, source: str | None, target: str | None) -> None:
        self._target = target
        # Between two forms of one language, most words rightly stay.
        self._are_similar_languages = bool(
            source and target and base_language(target) in similar_languages(source)
        )
        self._source_words = (
            common_words(source) - common_words(target) if common_words(target) else frozenset()
        )
        spelling = load_language_data(target).foreign_spelling
        self._foreign_spelling = re.compile(spelling or "(?!)")

    def is_echo(self, source: AnalysedText, translation: AnalysedText) -> bool:
        """Tell whether the translation is its source, and more than a name, a code or a borrowed word."""
        if self._are_similar_languages or translation.lowered != source.lowered or not source.words:
            return False
        # An engine may give the first word a capital, even if it copies it.
        if translation.words[0] not in (source.words[0], source.words[0].capitalize()):
            return False
        if translation.words[1:] != source.words[1:]:
            return False
        if self._has_foreign_letters(source.text) and BEYOND_LATIN.search(source.text):
            return True
        return _is_more_than_a_name(source)

    def copied_words(
        self, source: AnalysedText, translation: AnalysedText, foreign: Collection[str] = ()
    ) -> list[str]:
        """Return the copied words that cannot be the target language's, and those known to be `foreign`."""
        shared = source.vocabulary & translation.vocabulary
        if self._are_similar_languages or not shared:
            return []
        copies = [
            letters
            for letters in self._find_foreign_script(source, translation)
            if _is_from_source(letters, source)
        ]
        # Only words that are in lower case on both sides are suspected, since the others may be names.
        ordinary = set(filter(str.islower, shared.intersection(translation.words)))
        if ordinary:
            ordinary.intersection_update(source.words)
            copies += self._find_ordinary_copies(source, translation, ordinary)
        return [*copies, *foreign]

    def _find_ordinary_copies(
        self, source: AnalysedText, translation: AnalysedText, ordinary: set[str]
    ) -> list[str]:
        suspects = {word for word in ordinary if len(word) >= _MIN_WORD_LENGTH and self._is_foreign(word)}
        suspects.update(self._find_copied_trigrams(source, translation, ordinary))
        if not suspects:
            return []
        # What the source quotes, brackets or joins with hyphens is often meant to stay.
        quoted = AnalysedText(" ".join(match[0] for match in _QUOTED.finditer(source.text)))
        suspects -= quoted.vocabulary
        return [word for word in translation.words if word in suspects]

    def _find_foreign_script(self, source: AnalysedText, translation: AnalysedText) -> list[str]:
        if self._target:
            return find_foreign_letters(translation.text, self._target)
        # The words that were not copied show the script of an unknown language.
        translated = "".join(translation.vocabulary - source.vocabulary)
        if not translated or BEYOND_LATIN.search(translated):
            return []
        return find_foreign_letters(translation.text, "en")

    def _is_foreign(self, word: str) -> bool:
        if word in self._source_words or self._foreign_spelling.search(word):
            return True
        return self._has_foreign_letters(word)

    def _find_copied_trigrams(
        self, source: AnalysedText, translation: AnalysedText, ordinary: set[str]
    ) -> list[str]:
        """Return words that were copied three in a row, among them a common one of the source language."""
        if len(ordinary) < 3 or ordinary.isdisjoint(self._source_words):
            return []
        copied: list[str] = []
        for trigram in _trigrams(source.words) & _trigrams(translation.words):
            if ordinary.issuperset(trigram) and not self._source_words.isdisjoint(trigram):
                copied += trigram
        return copied

    def _has_foreign_letters(self, text: str) -> bool:
        return bool(self._target and find_foreign_letters(text, self._target))


def _is_more_than_a_name(source: AnalysedText) -> bool:
    words = [word for word in source.words if len(word) > 1 and not word.isupper()]
    if len(words) > _MAX_NAME_WORDS or (source.text.isupper() and ends_sentence(source.text)):
        return True
    return len(words) == _MAX_NAME_WORDS and (words[1].islower() or ends_sentence(source.text))


def _is_from_source(letters: str, source: AnalysedText) -> bool:
    """Tell whether letters of another script are the source's own. Latin ones are often names or code."""
    if not BEYOND_LATIN.match(letters):
        return False
    return letters[0] in source.text and (len(letters) > 1 or has_unspaced_script(letters))


def _trigrams(words: list[str]) -> set[tuple[str, str, str]]:
    return set(zip(words, words[1:], words[2:], strict=False))
