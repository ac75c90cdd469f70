"""Pairing the lines of a game's passages with those of their translations."""

import math
import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from dragoman.formats.inline import NUMBERED_TAG
from dragoman.markup.grammar import strip_tags
from dragoman.text.script import SENTENCE_MARKS

_SENTENCE_END = regex.compile(rf"[{SENTENCE_MARKS}](?:\s|$)")
_SPREAD = 0.25  # of the logarithm of a translation's length over its source's
_PADDING = 8  # characters, as short lines vary most
_MOST_FOR_LENGTH, _PER_SIGN, _GAP = 6.0, 1.5, 1.5
_LONGEST_SHIFT = 3
_SURE = 0.95


class Line(NamedTuple):
    text: str
    speaker: str
    anchor: str  # the commands that lead to it


class _Outline(NamedTuple):
    """What a translation tends to share with its source, in any language."""

    size: float
    ending: str
    sentences: int
    names: set[str]  # their first letters, and numbers


Both = tuple[Sequence[Line], Sequence[Line]]


def paired_lines(scenes: Sequence[Both]) -> tuple[list[Both], int]:
    """In order, and how many passages match line for line. The others give the aligner's surest pairs."""
    matching = {id(ours) for ours, _ in _matching_scenes(scenes)}
    if len(matching) < len(scenes):
        from dragoman.alignment.sentences.aligner import AlignerSentence, align_sentences

        aligned = align_sentences(
            [
                (
                    [AlignerSentence(strip_tags(one.text)) for one in ours],
                    [AlignerSentence(strip_tags(one.text)) for one in theirs],
                )
                for ours, theirs in scenes
            ]
        )
    pairs: list[Both] = []
    for number, (ours, theirs) in enumerate(scenes):
        if id(ours) in matching:
            pairs += [([one], [other]) for one, other in zip(ours, theirs, strict=True)]
        else:
            sure = (bead for bead in aligned[number] if bead.confidence >= _SURE)
            pairs += filter(
                _may_pair,
                (([ours[at] for at in bead.source], [theirs[at] for at in bead.target]) for bead in sure),
            )
    return pairs, len(matching)


def _may_pair(lines: Both) -> bool:
    """Each line numbers its own tags, so those of joined lines would clash."""
    ours, theirs = lines
    is_plain = not any(NUMBERED_TAG.search(line.text) for line in (*ours, *theirs))
    return (
        bool(ours and theirs)
        and _shape(ours[0]) == _shape(theirs[0])
        and (is_plain or len(ours) == len(theirs) == 1)
    )


def _matching_scenes(scenes: Sequence[Both]) -> Iterator[Both]:
    alike = [
        (ours, theirs) for ours, theirs in scenes if list(map(_shape, ours)) == list(map(_shape, theirs))
    ]
    pairs = [pair for ours, theirs in alike for pair in zip(ours, theirs, strict=True)]
    ratio = statistics.median([_size(other) - _size(one) for one, other in pairs] or [0.0])
    seen = Counter((one.speaker, other.speaker) for one, other in pairs)
    speakers = dict(pair for pair, _ in reversed(seen.most_common()))
    for ours, theirs in alike:
        has_its_speakers = all(
            speakers[one.speaker] == other.speaker for one, other in zip(ours, theirs, strict=True)
        )
        if has_its_speakers and not _is_shifted(ours, theirs, ratio):
            yield ours, theirs


def _shape(line: Line) -> tuple[str, int]:
    return line.anchor, len(re.findall(r"<v\d+/>", line.text))


def _size(line: Line) -> float:
    return math.log(len(strip_tags(line.text)) + _PADDING)


def _outline(line: Line) -> _Outline:
    text = unicodedata.normalize("NFKC", strip_tags(line.text)).replace("。", ". ")
    ending = "".join(re.findall(r"[?!]|\.\.\.", text[-4:])[:1])
    return _Outline(
        _size(line),
        ending,
        len(_SENTENCE_END.findall(text)),
        set(re.findall(r"\b[A-Z][a-z]{3}|\d+", text)),
    )


def _is_shifted(ours: Sequence[Line], theirs: Sequence[Line], ratio: float) -> bool:
    """A line lost here and one added there leave the count as it was. The lines then fit better with gaps."""
    left, right = (list(map(_outline, side)) for side in (ours, theirs))

    def cost(at: int, other: int) -> float:
        one, its = left[at], right[other]
        distance = (its.size - one.size - ratio) / _SPREAD
        unlike = (
            (one.ending != its.ending) + (one.sentences != its.sentences) / 2 - bool(one.names & its.names)
        )
        return min(distance**2 / 2, _MOST_FOR_LENGTH) + _PER_SIGN * unlike

    shifts = range(-_LONGEST_SHIFT, _LONGEST_SHIFT + 1)
    best, straight = {shift: _GAP * shift if shift >= 0 else math.inf for shift in shifts}, 0.0
    for at in range(len(ours)):
        row: dict[int, float] = {}
        for shift in shifts:
            paired = best[shift] + cost(at, at + shift) if 0 <= at + shift < len(theirs) else math.inf
            row[shift] = min(
                paired, best.get(shift + 1, math.inf) + _GAP, row.get(shift - 1, math.inf) + _GAP
            )
        best, straight = row, straight + cost(at, at)
    return best[0] < straight - 1e-6
