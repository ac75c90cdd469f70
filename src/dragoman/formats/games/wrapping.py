"""Breaking text into rows between words, for engines that would cut a word in two."""

import re
from collections.abc import Callable, Iterable, Iterator

from dragoman.formats.games.fonts import is_wide
from dragoman.formats.inline import NativeCode

WRAP = "\r"  # a break made here, as opposed to the text's own line feed
_VARIABLE_WIDTH = 8
_WORD = re.compile(r"[^ \n]+|[ \n]")


def display_width(text: str) -> float:
    return len(text) if text.isascii() else len(text) + sum(map(is_wide, text))


def needs_spaces(text: str) -> bool:
    return not is_wide(text[-1:] or "　")


class WordWrapper:
    def __init__(self, width: float, measure: Callable[[str], float] = display_width) -> None:
        self.width, self._measure = width, measure
        self.column = 0.0

    def wrap(self, parts: Iterable[str | NativeCode]) -> Iterator[str | NativeCode]:
        """With WRAP after each space that ends a row. Text without spaces is left to the engine."""
        word: list[str | NativeCode] = []
        for piece in (
            *(one for part in parts for one in (_WORD.findall(part) if isinstance(part, str) else [part])),
            "",
        ):
            if piece not in (" ", "\n", ""):
                word.append(piece)
                continue
            size = sum(
                self._measure(one) if isinstance(one, str) else _VARIABLE_WIDTH * (one.name == "v")
                for one in word
            )
            if self.column and size and self.column + size > self.width >= size:
                yield WRAP
                self.column = 0
            yield from (*word, piece)
            self.column = (
                0
                if piece == "\n"
                else (self.column + size) % self.width
                if size > self.width
                else self.column + size
            )
            self.column += self._measure(" ") * (piece == " ")
            word = []
