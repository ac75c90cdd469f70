"""Word wrapping, for engines that would cut a word in two at the end of a row.

A row is a line of the game's text window, as opposed to a line of the script.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from dragoman.formats.games.fonts import is_wide
from dragoman.formats.inline import NativeCode
from dragoman.markup.wrapping import join_lines

SOFT_BREAK = "\r"  # a break made by wrapping, as opposed to the text's own line feed
_VARIABLE_WIDTH = 8  # A variable's value is not known until the game runs.
_WORD_OR_SEPARATOR = re.compile(r"[^ \n]+|[ \n]")


def display_width(text: str) -> float:
    """Return the number of columns that a text takes, in which a wide character counts twice."""
    return len(text) if text.isascii() else len(text) + sum(map(is_wide, text))


def needs_space_after(text: str) -> bool:
    """Tell whether a text ends in a script that puts spaces between words."""
    return bool(text) and not is_wide(text[-1])


def row_separator(previous: str, following: str) -> str:
    """Return the space, or nothing, that joins two rows of one sentence."""
    return " " if " " in join_lines([previous[-1:], following[:1]]).strip() else ""


class WordWrapper:
    """A greedy word wrapper. It remembers its column, since a text may continue the row of the last one."""

    def __init__(self, width: float, measure: Callable[[str], float] = display_width) -> None:
        self.width = width
        self.column = 0.0
        self._measure = measure

    def wrap(self, parts: Iterable[str | NativeCode]) -> Iterator[str | NativeCode]:
        """Yield the parts, with `SOFT_BREAK` after each space that ends a row.

        A word that is wider than a row, such as text without spaces, is left to the engine.
        """
        for word, separator in _split_words(parts):
            word_width = sum(map(self._measure_part, word))
            if self.column and word_width and self.column + word_width > self.width >= word_width:
                yield SOFT_BREAK
                self.column = 0
            yield from word
            yield separator
            self._advance(word_width, separator)

    def _measure_part(self, part: str | NativeCode) -> float:
        if isinstance(part, str):
            return self._measure(part)
        return _VARIABLE_WIDTH if part.name == "v" else 0

    def _advance(self, word_width: float, separator: str) -> None:
        if separator == "\n":
            self.column = 0
            return
        self.column += word_width
        if word_width > self.width:
            self.column %= self.width
        if separator == " ":
            self.column += self._measure(" ")


def _split_words(parts: Iterable[str | NativeCode]) -> Iterator[tuple[list[str | NativeCode], str]]:
    """Yield each word with its inline codes, and the space or line feed after it. The last word has none."""
    word: list[str | NativeCode] = []
    for part in parts:
        if not isinstance(part, str):
            word.append(part)
            continue
        for token in _WORD_OR_SEPARATOR.findall(part):
            if token in (" ", "\n"):
                yield word, token
                word = []
            else:
                word.append(token)
    yield word, ""
