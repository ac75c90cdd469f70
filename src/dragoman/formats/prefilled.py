"""Telling a target that an exporter filled with its source from a translation that equals its source."""

from collections.abc import Iterable
from typing import NamedTuple

from dragoman.markup.grammar import strip_placeholders
from dragoman.text.languages import base_language
from dragoman.text.script import LETTER_WORD, count_words

STILL_A_COPY = "its translation is a copy of its source"
_FEWEST_WORDS = 3
_FEWEST_BYTES = 12  # Bytes weigh a Chinese character as three letters.
_MOSTLY, _OFTEN = 0.8, 0.1


class Prefilling(NamedTuple):
    """Which copies in a file count as untranslated."""

    labels: bool = False
    sentences: bool = False
    is_variant: bool = False  # From en-US to en-GB, most sentences rightly stay as they are.

    def covers(self, text: str) -> bool:
        """Tell whether a copy of this text is no translation."""
        return self.labels or (self.sentences and is_sentence(text))

    def doubts(self, text: str) -> bool:
        """Tell whether a copy that stays is worth the user's look."""
        return not self.is_variant and _has_letters(text) and (self.sentences or is_sentence(text))


def find_prefilling(targets: Iterable[tuple[str, bool]], languages: Iterable[str | None]) -> Prefilling:
    """Judge by the source of each filled target, and whether the target is an unconfirmed copy of it."""
    targets = list(targets)
    if not any(is_copy for _, is_copy in targets):
        return Prefilling()
    worded = [(text, is_copy) for text, is_copy in targets if _has_letters(text)]
    copies = [text for text, is_copy in worded if is_copy]
    if not copies:
        return Prefilling()
    source, target = (language and base_language(language) for language in languages)
    if source and source == target:
        return Prefilling(labels=len(copies) == len(worded), is_variant=True)
    sentences = sum(is_sentence(text) for text, _ in worded)
    copied_sentences = sum(map(is_sentence, copies))
    return Prefilling(len(copies) >= _MOSTLY * len(worded), copied_sentences >= max(1, _OFTEN * sentences))


def is_sentence(text: str) -> bool:
    """Tell whether a text has too many ordinary words to be a name, or the same in two languages."""
    wording = _wording(text).strip()
    lettered = LETTER_WORD.findall(wording)
    ordinary = [word for word in lettered if not word[0].isupper()]
    is_long = (
        min(count_words(wording), len(lettered)) >= _FEWEST_WORDS and len(wording.encode()) >= _FEWEST_BYTES
    )
    return is_long and 2 * len(ordinary) >= len(lettered)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, _wording(text)))


def _wording(text: str) -> str:
    return strip_placeholders(text, " ")
