"""Cutting a line into the pieces that an engine is given, and joining their translations."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from dragoman.engines.base import InputLimits
from dragoman.hypothesis import Hypothesis
from dragoman.markup.joining import best_combinations, concatenate
from dragoman.text.script import (
    CLAUSE_MARKS,
    COMMAS,
    SENTENCE_MARKS,
    sentence_spans,
    space_between,
    takes_no_space,
)

_LAST_PAUSE = regex.compile(f".*[{SENTENCE_MARKS}{CLAUSE_MARKS}{COMMAS}] ")
_LAST_MARK = re.compile(r".*\W")
_RUN_ON = 3


class Piece(NamedTuple):
    text: str
    start: int  # in the line
    joined: bool  # whether it was cut from the one before where there is no space


def split(line: str, language: str | None, most: InputLimits) -> list[Piece]:
    """The sentences of a normalised line, if its language is known, with overlong ones in parts."""
    spans = sentence_spans(line, language) if language else [(0, len(line))]
    return [piece for start, end in spans for piece in _shorten(line, start, end, most)]


def _shorten(line: str, start: int, end: int, most: InputLimits) -> Iterator[Piece]:
    joined = False
    if line.count(" ", start, end) > _RUN_ON * most.words:
        # That is no one sentence. Given a long run of unrelated words, a network would skip some.
        most = most._replace(words=max(1, most.words * 2 // 5))
    while start < end:
        text = line[start : min(end, start + most.characters)]
        if start + len(text) < end or text.count(" ") > most.words:
            # A sentence just over the limit is not left with a stub.
            count = min(most.words, max(1, text.count(" ") - most.words // 3))
            words = re.match(rf"(?:\S+ ){{1,{count}}}", text)
            text = (_LAST_PAUSE.match(words[0]) or words)[0] if words else _whole_words(text)
        if text.strip():
            yield Piece(text.strip(), start + text.startswith(" "), joined and not text.startswith(" "))
        start, joined = start + len(text), not text.endswith(" ")


def _whole_words(text: str) -> str:
    found = _LAST_MARK.match(text)
    return found[0] if found else text


def join(pieces: Sequence[Piece], translations: Sequence[list[Hypothesis]], n_best: int) -> list[Hypothesis]:
    """Return the best translations of a line from those of its pieces, spaced as the target's script is."""
    if len(pieces) == 1:
        return translations[0]
    results = []
    for parts in best_combinations(translations, n_best):
        gaps = [
            _gap(pieces[number - 1], pieces[number], parts[number - 1].text, parts[number].text)
            for number in range(1, len(pieces))
        ]
        results.append(concatenate(["", *gaps, ""], [piece.start for piece in pieces], parts))
    return results


def _gap(first: Piece, second: Piece, before: str, after: str) -> str:
    """What goes between the translations of two pieces."""
    if second.joined and not (takes_no_space(first.text[-1]) or takes_no_space(second.text[0])):
        return ""  # They are parts of one endless word.
    return space_between(before, after)
