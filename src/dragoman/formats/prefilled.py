"""Telling a target that an exporter filled with its source from a translation that equals its source."""

from collections.abc import Iterable
from typing import NamedTuple

from dragoman.markup.grammar import strip_placeholders
from dragoman.text.languages import base_language
from dragoman.text.script import LETTER_WORD, count_words

STILL_A_COPY = "its translation is a copy of its source"
_MIN_SENTENCE_WORDS = 3
_MIN_SENTENCE_BYTES = 12  # Bytes weigh a Chinese character as three letters.
_MIN_COPIED_TARGET_SHARE = 0.8
_MIN_COPIED_SENTENCE_SHARE = 0.1


class Prefilling(NamedTuple):
    """Which of a file's targets that equal their sources count as untranslated."""

    all_copies: bool = False
    sentence_copies: bool = False
    is_variant: bool = False  # From en-US to en-GB, most sentences rightly stay as they are.

    def covers(self, text: str) -> bool:
        """Tell whether a copy of this text is no translation."""
        return self.all_copies or (self.sentence_copies and is_sentence(text))

    def is_suspicious(self, text: str) -> bool:
        """Tell whether a copy of this text should be reported to the user, if it stays."""
        return not self.is_variant and _has_letters(text) and (self.sentence_copies or is_sentence(text))


def find_prefilling(targets: Iterable[tuple[str, bool]], languages: Iterable[str | None]) -> Prefilling:
    """Judge from a whole file which of its copies are untranslated.

    For each filled target, `targets` has its source, and whether the target is an unconfirmed copy of that.
    """
    targets = list(targets)
    if not any(is_copy for _, is_copy in targets):
        return Prefilling()
    worded_targets = [(text, is_copy) for text, is_copy in targets if _has_letters(text)]
    copies = [text for text, is_copy in worded_targets if is_copy]
    if not copies:
        return Prefilling()
    source, target = (base_language(language) if language else None for language in languages)
    if source and source == target:
        return Prefilling(all_copies=len(copies) == len(worded_targets), is_variant=True)
    sentences = sum(is_sentence(text) for text, _ in worded_targets)
    copied_sentences = sum(map(is_sentence, copies))
    return Prefilling(
        all_copies=len(copies) >= _MIN_COPIED_TARGET_SHARE * len(worded_targets),
        sentence_copies=copied_sentences >= max(1, _MIN_COPIED_SENTENCE_SHARE * sentences),
    )


def is_sentence(text: str) -> bool:
    """Tell whether a text has too many ordinary words to be a name, or the same in two languages."""
    prose = strip_placeholders(text, " ").strip()
    words = LETTER_WORD.findall(prose)
    ordinary_words = [word for word in words if not word[0].isupper()]
    return (
        min(count_words(prose), len(words)) >= _MIN_SENTENCE_WORDS
        and len(prose.encode()) >= _MIN_SENTENCE_BYTES
        and 2 * len(ordinary_words) >= len(words)
    )


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, strip_placeholders(text, " ")))
