"""Cutting a line into the pieces that an engine is given, and joining their translations."""

import heapq
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import sentencex

from dragoman.engine import Appetite, Hypothesis, Link

_UNSPACED_ENDS = ("。", "！", "？")
_MAY_HOLD_SENTENCES = re.compile(r"[^\w\s,]\s.|[。！？].")
_LAST_PAUSE = re.compile(r".*[,;:.!?] ")
_LAST_MARK = re.compile(r".*\W")
_WINDOW = 20_000
_RUN_ON = 3


class Piece(NamedTuple):
    text: str
    start: int  # in the line
    joined: bool  # whether it was cut from the one before where there is no space


def split(line: str, language: str | None, most: Appetite) -> list[Piece]:
    """The sentences of a normalised line, if its language is known, with overlong ones in parts."""
    bounds = [0, *(_sentence_starts(line, language) if language else ()), len(line)]
    return [piece for start, end in pairwise(bounds) for piece in _shorten(line, start, end, most)]


def _sentence_starts(line: str, language: str) -> Iterator[int]:
    if not _MAY_HOLD_SENTENCES.search(line):
        return
    # In windows, so that the time for a very long line stays linear.
    for offset in range(0, len(line), _WINDOW):
        for found in sentencex.get_sentence_boundaries(language, line[offset : offset + _WINDOW])[1:]:
            start = offset + found["start_index"]
            if line[start - 1] == " " or line[start - 1] in _UNSPACED_ENDS:
                yield start


def _shorten(line: str, start: int, end: int, most: Appetite) -> Iterator[Piece]:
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
    if len(pieces) == 1:
        return translations[0]
    results = []
    for parts in best_combinations(translations, n_best):
        gaps = [
            " " * bool(number and not piece.joined and not parts[number - 1].text.endswith(_UNSPACED_ENDS))
            for number, piece in enumerate(pieces)
        ]
        results.append(concatenate([*gaps, ""], [piece.start for piece in pieces], parts))
    return results


def best_combinations(translations: Sequence[list[Hypothesis]], n_best: int) -> list[list[Hypothesis]]:
    """The best ways to choose one hypothesis for each piece."""
    if len(translations) == 1:
        return [[option] for option in translations[0][:n_best]]
    # A choice is its score and the pieces that do not take their best, of which there are under `n_best`.
    choices: list[tuple[float, dict[int, int]]] = [(0.0, {})]
    for number, options in enumerate(translations):
        longer = (
            (score + option.score, ranks | {number: rank} if rank else ranks)
            for place, (score, ranks) in enumerate(choices, 1)
            for rank, option in enumerate(options[: n_best // place])
        )
        choices = heapq.nlargest(n_best, longer, key=lambda choice: choice[0])
    return [
        [options[ranks.get(number, 0)] for number, options in enumerate(translations)] for _, ranks in choices
    ]


def concatenate(frame: Sequence[str], starts: Sequence[int], parts: Sequence[Hypothesis]) -> Hypothesis:
    """`frame` goes before, between and after the parts, and `starts` says where their sources are."""
    links: list[Link] = []
    features: Counter[str] = Counter()
    length = 0
    for gap, start, part in zip(frame, starts, parts, strict=False):
        length += len(gap)
        links += [
            Link((start + source[0], start + source[1]), (length + target[0], length + target[1]))
            for source, target in part.links
        ]
        features.update(part.features)
        length += len(part.text)
    worded = [part for part in parts if any(map(str.isalpha, part.text))]
    return Hypothesis(
        "".join(map(str.__add__, frame, [*(part.text for part in parts), ""])),
        sum(part.score for part in parts),
        links,
        [phrase for part in parts for phrase in part.phrases],
        dict(features),
        [doubt for part in parts for doubt in part.doubts],
        bool(worded) and all(part.from_memory for part in worded),
    )
