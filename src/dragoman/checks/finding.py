"""What a check reports."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from dragoman.checks.unknown_words import NOT_TRANSLATED
from dragoman.hypothesis import Flag
from dragoman.text.script import has_unspaced_script

Check = Literal[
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
    check: Check
    detail: str
    is_hard: bool = False  # whether it is wrong however freely a person translates
    words: Sequence[str] = ()  # if the detail is only a list of these

    @classmethod
    def of_words(cls, check: Check, words: Sequence[str]) -> "Finding | None":
        """Return a finding that lists some words, if there are any."""
        return cls(check, listed(words), words=words) if words else None

    @property
    def doubt(self) -> str:
        """The finding as a flag, which says what kind of fault it is."""
        return _OPENINGS.get(self.check, "") + self.detail

    @property
    def flag(self) -> Flag:
        """Return the finding as an annotation, whose code is the name of its check."""
        return Flag(self.check, self.doubt)

    def without(self, reported: Collection[str]) -> "Finding | None":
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
        return Finding.of_words(self.check, unreported)


def listed(words: Iterable[str]) -> str:
    """Name each word once, and only the first few of very many."""
    distinct = list(dict.fromkeys(word[:_LONGEST_LISTED] for word in words))
    return ", ".join(distinct[:_MOST_LISTED]) + (", …" if len(distinct) > _MOST_LISTED else "")


def excerpt(text: str) -> str:
    """Give the start of a text, on one line."""
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_LISTED else f"{text[:_LONGEST_LISTED].rstrip()}…"
