"""One side of a segment as the checks read it: its words, without tags, variables or code."""

import html
import re

import regex

from dragoman.markup.grammar import Placeholder, find_placeholders
from dragoman.text.script import LETTER_WORD, UNSPACED

# This character stands where a placeholder was, so that the words around it do not run together.
GAP = "\ufffc"
_SPACED = rf"[\w--[{UNSPACED}]]"
# Words that are joined by a point or a slash are a name in code. A decimal such as 2.5bn is not.
_CODE = regex.compile(rf"(?<!{_SPACED}|\d\.)(?!\d++\.\d){_SPACED}++(?:[._/\\]{_SPACED}++)+", regex.V1)
_NUMERAL = re.compile(r"[0-9.]+")
_APOSTROPHE_AS_LETTER = regex.compile(r"(?<=\p{Cyrillic})'(?=\p{Cyrillic})")
_MAY_HOLD_CODE = re.compile(r"[._/\\]\w")
# For Latin, Greek and Cyrillic without combining marks, this gives the same words several times faster.
_PLAIN_WORD = re.compile(r"[^\W\d_]+")
_BEYOND_PLAIN_LETTERS = re.compile(r"[^\0-\xb1\xbb\xbf-\u02af\u0386-\u0481\u2010-\u2027\u202f\u20ac\ufffc]")


class Prose:
    """A text that is cut into words once, for all of the checks."""

    __slots__ = ("folded", "lowered", "placeholders", "text", "typed", "vocabulary", "words")

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.placeholders = find_placeholders(typed)
        text = _without(self.placeholders, typed) if self.placeholders else typed
        text = text.replace("’", "'")
        self.text = _APOSTROPHE_AS_LETTER.sub("ʼ", text) if "'" in text and not text.isascii() else text
        self.folded = lowered(self.text)
        self.words = _words(self.text)
        self.lowered = list(map(str.lower, self.words)) if "İ" not in text else list(map(lowered, self.words))
        self.vocabulary = set(self.lowered)


def lowered(text: str) -> str:
    """Lower a text with every character in its place. Python alone makes two of the Turkish İ."""
    return text.replace("İ", "i").lower()


def _without(placeholders: list[Placeholder], text: str) -> str:
    parts = []
    end = 0
    for placeholder in placeholders:
        if _NUMERAL.fullmatch(placeholder.text):
            continue  # A version stays, as its translation may lack the word that gave it away.
        character = html.unescape(placeholder.text)
        is_entity = placeholder.text.startswith("&") and len(character) == 1
        parts += [text[end : placeholder.start], character if is_entity else f" {GAP} "]
        end = placeholder.end
    return "".join(parts) + text[end:]


def _words(text: str) -> list[str]:
    if _MAY_HOLD_CODE.search(text):
        text = _CODE.sub(" ", text)
    return (LETTER_WORD if _BEYOND_PLAIN_LETTERS.search(text) else _PLAIN_WORD).findall(text)
