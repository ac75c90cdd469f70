"""What a check reports."""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

import regex

from dragoman.checks.unknown_words import NOT_TRANSLATED
from dragoman.hypothesis import Flag
from dragoman.markup.grammar import Placeholder, find_placeholders
from dragoman.text.script import LETTER_WORD, UNSPACED, has_unspaced_script

CheckName = Literal[
    "untranslated",
    "omission",
    "insertion",
    "numbers",
    "repetition",
    "negation",
    "names",
    "language",
    "chatter",
]
_OPENINGS = {
    "untranslated": f"{NOT_TRANSLATED}: ",
    "omission": "too short: ",
    "insertion": "too long: ",
    "numbers": "numbers differ: ",
    "repetition": "repeats ",
    "negation": "a negation may be ",
    "names": "a name is lost or changed: ",
}
_MOST_LISTED = 8
_LONGEST_LISTED = 40


class Finding(NamedTuple):
    check: CheckName
    detail: str
    is_hard: bool = False  # whether it is wrong however freely a person translates
    words: Sequence[str] = ()  # if the detail is only a list of these

    @classmethod
    def from_words(cls, check: CheckName, words: Sequence[str]) -> "Finding | None":
        """Return a finding that lists some words, if there are any."""
        return cls(check, format_word_list(words), words=words) if words else None

    @property
    def doubt(self) -> str:
        """The finding as a flag, which says what kind of fault it is."""
        return _OPENINGS.get(self.check, "") + self.detail

    @property
    def flag(self) -> Flag:
        """Return the finding as an annotation, whose code is the name of its check."""
        return Flag(self.check, self.doubt)

    def drop_reported(self, reported: Collection[str]) -> "Finding | None":
        """Leave out the words that are reported already, which are given in lower case."""
        if not self.words:
            return self
        unreported = [word for word in self.words if word.lower() not in reported]
        if self.check == "untranslated" and reported:
            # An engine and a check may cut a script without spaces into different words.
            pieces = set("".join(reported))
            unreported = [
                word for word in unreported if not (has_unspaced_script(word) and pieces >= set(word))
            ]
        return Finding.from_words(self.check, unreported)


def format_word_list(words: Iterable[str]) -> str:
    """Name each word once, and only the first few of very many."""
    distinct = list(dict.fromkeys(word[:_LONGEST_LISTED] for word in words))
    return ", ".join(distinct[:_MOST_LISTED]) + (", …" if len(distinct) > _MOST_LISTED else "")


def excerpt(text: str) -> str:
    """Give the start of a text, on one line."""
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_LISTED else f"{text[:_LONGEST_LISTED].rstrip()}…"


# One side of a segment as the checks read it: its words, without tags, variables or code.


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


class AnalysedText:
    """A text that is cut into words once, for all of the checks."""

    __slots__ = ("folded", "lowered", "placeholders", "text", "typed", "vocabulary", "words")

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.placeholders = find_placeholders(typed)
        text = _without(self.placeholders, typed) if self.placeholders else typed
        text = text.replace("’", "'")
        self.text = _APOSTROPHE_AS_LETTER.sub("ʼ", text) if "'" in text and not text.isascii() else text
        self.folded = lower_keeping_offsets(self.text)
        self.words = _words(self.text)
        self.lowered = (
            list(map(str.lower, self.words))
            if "İ" not in text
            else list(map(lower_keeping_offsets, self.words))
        )
        self.vocabulary = set(self.lowered)


def lower_keeping_offsets(text: str) -> str:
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
