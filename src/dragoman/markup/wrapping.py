"""Sentences that run over lines: joining them, and cutting their translation up again."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from dragoman.markup.grammar import find_placeholders, strip_tags
from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.script import HAN, KANA, ends_clause, is_pause, takes_no_space

_LIST_ITEM = re.compile(r"\s*(?:[-–—•*♪]|\d{1,3}[.)]\s|>>|[A-Z][A-Z ]{1,20}:)")
# Chinese and Japanese may be cut between any two characters. Thai has spaces between its phrases.
_WIDE = rf"{HAN}{KANA}\u3000-\u303f\u30fb\uff00-\uffef"
_GAP = regex.compile(rf"(?<=\S) +(?=\S)|(?<=[{_WIDE}])(?<![「『（])(?=[{_WIDE}])(?![、。！？」』）ー])")
_WORTH_OF_A_PAUSE = 0.2  # of a part's length


def continues_sentence(line: str, following: str) -> bool:
    """Whether nothing shows that a sentence or a list item ends between two lines."""
    line, following = strip_tags(line).strip(), strip_tags(following).strip()
    return bool(line and following) and not ends_clause(line) and not starts_list_item(following)


def starts_list_item(line: str) -> bool:
    return bool(_LIST_ITEM.match(line))


class UnwrappedText(NamedTuple):
    text: str
    lengths: list[list[int]]  # for each of its lines, those of the lines that were joined into it

    def rewrap(self, translation: str) -> str:
        """A translation with other line breaks than the text keeps its own."""
        lines = translation.split("\n")
        if len(lines) != len(self.lengths):
            return translation
        return "\n".join(
            part
            for line, lengths in zip(lines, self.lengths, strict=True)
            for part in split_proportionally(line, lengths)
        )


def unwrap(text: str, is_wrapped: Callable[[str, str], bool]) -> UnwrappedText:
    groups: list[list[str]] = []
    for line in text.split("\n"):
        if not groups or not is_wrapped(groups[-1][-1], line):
            groups.append([])
        groups[-1].append(line)
    joined = "\n".join(join_lines(lines) if len(lines) > 1 else lines[0] for lines in groups)
    return UnwrappedText(joined, [[len(strip_tags(line)) for line in lines] for lines in groups])


def join_lines(lines: Sequence[str]) -> str:
    parts = [line.strip() for line in lines]
    return parts[0] + "".join(
        right if takes_no_space(left[-1:]) and takes_no_space(right[:1]) else f" {right}"
        for left, right in pairwise(parts)
    )


def split_proportionally(text: str, weights: Sequence[int], at_pauses: bool = True) -> list[str]:
    """Cut between words into parts with lengths like the weights. There are fewer if the words run out."""
    if len(weights) == 1:
        return [text]
    gaps, places, length = _gaps(text)
    parts, start, first = [], 0, 0
    for number, weight in enumerate(accumulate(weights[:-1])):
        # Leave a gap for each cut that is still to come.
        last = max(first, len(gaps) - (len(weights) - 1 - number))
        if first >= len(gaps):
            break
        wanted, bonus = (
            length * weight / max(sum(weights), 1),
            at_pauses * _WORTH_OF_A_PAUSE * length / len(weights),
        )
        near = min(max(bisect_left(places, wanted), first), last)
        best = min(
            range(max(first, near - 4), min(last, near + 4) + 1),
            key=lambda at: abs(places[at] - wanted) - 2 * bonus * is_pause(text[gaps[at][0] - 1]),
        )
        parts.append(text[start : gaps[best][0]])
        start, first = gaps[best][1], best + 1
    return [*parts, text[start:]]


def _gaps(text: str) -> tuple[list[tuple[int, int]], list[int], int]:
    """Where the text may be cut, how much is visible before each such place, and how much in all."""
    pieces = find_placeholders(text)
    solid = EditedText(
        text,
        (TextEdit(one.start, one.end, "" if one.kind == "tag" else "x" * len(one.text)) for one in pieces),
    )
    found = [gap.span() for gap in _GAP.finditer(solid.text)]
    gaps = [
        solid.map_backward((start, start + 1))
        if end > start
        else (solid.map_backward((start - 1, start))[1],) * 2
        for start, end in found
    ]
    return [(start, end) for start, end in gaps], [start for start, _ in found], len(solid.text)
