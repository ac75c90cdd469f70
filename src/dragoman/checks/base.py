"""What every check reads, an `AnalysedText`, and what it reports, a `Finding`."""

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
_MESSAGE_PREFIXES = {
    "untranslated": f"{NOT_TRANSLATED}: ",
    "omission": "too short: ",
    "insertion": "too long: ",
    "numbers": "numbers differ: ",
    "repetition": "repeats ",
    "negation": "a negation may be ",
    "names": "a name is lost or changed: ",
}
_MAX_LISTED_WORDS = 8
_MAX_QUOTED_LENGTH = 40

# This character stands where a placeholder was, so that the words around it do not run together.
GAP = "\ufffc"
_SPACED_LETTER = rf"[\w--[{UNSPACED}]]"
# Words that are joined by a point or a slash are a name in code. A decimal such as 2.5bn is not.
_CODE = regex.compile(
    rf"(?<!{_SPACED_LETTER}|\d\.)(?!\d++\.\d){_SPACED_LETTER}++(?:[._/\\]{_SPACED_LETTER}++)+", regex.V1
)
_NUMERAL = re.compile(r"[0-9.]+")
_APOSTROPHE_AS_LETTER = regex.compile(r"(?<=\p{Cyrillic})'(?=\p{Cyrillic})")
_MAY_HOLD_CODE = re.compile(r"[._/\\]\w")
# For Latin, Greek and Cyrillic without combining marks, this gives the same words several times faster.
_PLAIN_WORD = re.compile(r"[^\W\d_]+")
_BEYOND_PLAIN_LETTERS = re.compile(r"[^\0-\xb1\xbb\xbf-\u02af\u0386-\u0481\u2010-\u2027\u202f\u20ac\ufffc]")


class Finding(NamedTuple):
    """A fault that one check found in a translation."""

    check: CheckName
    detail: str
    is_hard: bool = False  # A hard fault is wrong however freely a person translates.
    words: Sequence[str] = ()  # These are set if the detail is only a list of them.

    @classmethod
    def from_words(cls, check: CheckName, words: Sequence[str]) -> "Finding | None":
        """Return a finding that lists some words, if there are any."""
        return cls(check, format_word_list(words), words=words) if words else None

    @property
    def doubt(self) -> str:
        """Return the message for a person, which says what kind of fault it is."""
        return _MESSAGE_PREFIXES.get(self.check, "") + self.detail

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
            characters = set("".join(reported))
            unreported = [
                word for word in unreported if not (has_unspaced_script(word) and characters >= set(word))
            ]
        return Finding.from_words(self.check, unreported)


def format_word_list(words: Iterable[str]) -> str:
    """List each word once, and only the first few of very many."""
    distinct = list(dict.fromkeys(word[:_MAX_QUOTED_LENGTH] for word in words))
    return ", ".join(distinct[:_MAX_LISTED_WORDS]) + (", …" if len(distinct) > _MAX_LISTED_WORDS else "")


def excerpt(text: str) -> str:
    """Return the start of a text, on one line."""
    text = " ".join(text.split())
    return text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH].rstrip()}…"


class AnalysedText:
    """One side of a segment, cut into words once for all of the checks.

    `typed` is the text as it was given. `text` has a gap for each placeholder, and `folded` is that in lower
    case. `words` are its words without code, `lowered` the same in lower case, and `vocabulary` their set.
    """

    __slots__ = ("folded", "lowered", "placeholders", "text", "typed", "vocabulary", "words")

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.placeholders = find_placeholders(typed)
        text = _remove_placeholders(self.placeholders, typed) if self.placeholders else typed
        text = text.replace("’", "'")
        if "'" in text and not text.isascii():
            text = _APOSTROPHE_AS_LETTER.sub("ʼ", text)
        self.text = text
        self.folded = lower_keeping_offsets(text)
        self.words = _split_prose_words(text)
        lower = lower_keeping_offsets if "İ" in text else str.lower
        self.lowered = list(map(lower, self.words))
        self.vocabulary = set(self.lowered)


def lower_keeping_offsets(text: str) -> str:
    """Return a text in lower case at the same length. `str.lower` makes two characters of the Turkish İ."""
    return text.replace("İ", "i").lower()


def _remove_placeholders(placeholders: list[Placeholder], text: str) -> str:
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


def _split_prose_words(text: str) -> list[str]:
    if _MAY_HOLD_CODE.search(text):
        text = _CODE.sub(" ", text)
    word = LETTER_WORD if _BEYOND_PLAIN_LETTERS.search(text) else _PLAIN_WORD
    return word.findall(text)
