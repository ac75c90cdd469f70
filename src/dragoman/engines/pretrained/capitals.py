"""Text that is all in capitals, of which a pretrained model has seen too little to translate it."""

from collections.abc import Iterator

import regex

from dragoman.text.editing import TextEdit
from dragoman.text.truecasing import is_all_caps

_LONG_WORD = regex.compile(r"\p{L}{4}")  # A text with only shorter ones is mostly acronyms.
# This is each capital after the first, but for the English pronoun.
_INNER_CAPITAL = regex.compile(r"(?<=\p{L}.*)(?!\bI\b)\p{Lu}")
_LOWER_CASE_LETTER = regex.compile(r"\p{Ll}")


def is_shouted(text: str) -> bool:
    """Tell whether a text is all in capitals, and has ordinary words."""
    return is_all_caps(text) and bool(_LONG_WORD.search(text))


def to_sentence_case(text: str) -> str:
    """Return a shouted text with only its first capital, at the same length, and any other as it is."""
    return _INNER_CAPITAL.sub(lambda letter: letter[0].lower()[0], text) if is_shouted(text) else text


def capitalising_edits(text: str, start: int) -> Iterator[TextEdit]:
    """Yield the edits that put a text in capitals from `start` on."""
    for letter in _LOWER_CASE_LETTER.finditer(text, start):
        yield TextEdit(*letter.span(), letter[0].upper())
