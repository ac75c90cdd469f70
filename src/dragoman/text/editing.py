"""Replacing spans of a text, and mapping offsets between the old text and the new one."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]  # The offsets of a start and an end, counted in characters. The end is excluded.
_Boundaries = tuple[list[int], list[int]]  # The start of each edit, and the end of each.


class TextEdit(NamedTuple):
    """A replacement of `[start:end]` by `text`. It is an insertion if the span is empty."""

    start: int
    end: int
    text: str


class EditedText:
    """The result of applying edits to a text. The edits must come in order, and must not overlap."""

    def __init__(self, old: str, edits: Iterable[TextEdit]) -> None:
        old_starts: list[int] = []
        old_ends: list[int] = []
        new_starts: list[int] = []
        new_ends: list[int] = []
        parts: list[str] = []
        old_position = new_position = 0
        for start, end, replacement in edits:
            parts += old[old_position:start], replacement
            old_starts.append(start)
            old_ends.append(end)
            new_position += start - old_position
            new_starts.append(new_position)
            new_position += len(replacement)
            new_ends.append(new_position)
            old_position = end
        parts.append(old[old_position:])
        self.text = "".join(parts)
        self._old = (old_starts, old_ends)
        self._new = (new_starts, new_ends)

    def map_forward(self, span: Span) -> Span:
        """Map a span of the old text to the new one. A span that reaches into an edit covers all of it."""
        return _map_span(span, self._old, self._new)

    def map_backward(self, span: Span) -> Span:
        """Map a span of the new text to the old one. A span that reaches into an edit covers all of it."""
        return _map_span(span, self._new, self._old)


def overlapping_tokens(tokens: list[Span], span: Span) -> range:
    """Return the indices of the tokens that a span overlaps. The tokens must be in order."""
    start, end = span
    if start >= end:
        return range(0)
    first = bisect_right(tokens, start, key=lambda token: token[1])
    stop = bisect_left(tokens, end, key=lambda token: token[0])
    return range(first, stop)


def _map_span(span: Span, origin: _Boundaries, destination: _Boundaries) -> Span:
    """Move each end of a span by the last edit that starts before it."""
    start, end = span
    starts, ends = origin
    mapped_starts, mapped_ends = destination
    edit = bisect_right(starts, start) - 1
    if edit >= 0:
        start = mapped_starts[edit] if start < ends[edit] else start + mapped_ends[edit] - ends[edit]
    edit = bisect_left(starts, end) - 1
    if edit >= 0:
        end = mapped_ends[edit] + max(0, end - ends[edit])
    return start, end
