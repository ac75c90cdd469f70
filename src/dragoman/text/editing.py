"""Replacing stretches of a text, without losing track of places in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str


class EditedText:
    """Changes come in order, and do not overlap."""

    def __init__(self, old: str, changes: Iterable[TextEdit]) -> None:
        self._old: tuple[list[int], list[int]] = [], []
        self._new: tuple[list[int], list[int]] = [], []
        parts: list[str] = []
        at = length = 0
        for start, end, text in changes:
            parts += old[at:start], text
            length += start - at
            for (starts, ends), span in (
                (self._old, (start, end)),
                (self._new, (length, length + len(text))),
            ):
                starts.append(span[0])
                ends.append(span[1])
            at, length = end, length + len(text)
        self.text = "".join([*parts, old[at:]])

    def map_forward(self, span: Span) -> Span:
        """A span that reaches into a changed stretch takes in all of it."""
        return _moved(span, self._old, self._new)

    def map_backward(self, span: Span) -> Span:
        return _moved(span, self._new, self._old)


def _moved(span: Span, here: tuple[list[int], list[int]], there: tuple[list[int], list[int]]) -> Span:
    (start, end), (starts, ends) = span, here
    if (last := bisect_right(starts, start) - 1) >= 0:
        start = there[0][last] if start < ends[last] else start + there[1][last] - ends[last]
    if (last := bisect_left(starts, end) - 1) >= 0:
        end = there[1][last] + max(0, end - ends[last])
    return start, end


def overlapping_tokens(tokens: list[Span], span: Span) -> range:
    """Return the numbers of the tokens that a span reaches into."""
    if span[0] >= span[1]:
        return range(0)
    first = bisect_right(tokens, span[0], key=lambda token: token[1])
    return range(first, bisect_left(tokens, span[1], key=lambda token: token[0]))
