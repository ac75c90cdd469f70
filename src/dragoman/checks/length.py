"""Translations that are far too short, far too long, or caught in a loop."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from operator import eq

import regex

from dragoman.checks.base import AnalysedText, Finding, format_word_list
from dragoman.text.script import HAN, KANA, has_unspaced_script

# A character of these scripts says about as much as this many letters.
_WIDTHS = [
    (regex.compile(f"[{HAN}]+"), 3.0),
    (regex.compile(f"[{KANA}]+"), 1.6),
    (regex.compile(r"\p{Hangul}+"), 2.3),
]
_MAY_BE_WIDE = re.compile("[^\\0-\u10ff\u2000-\u20ff]")
# As in Gale and Church (1993), the variance of a translation's length grows with the length.
_VARIANCE, _DEVIATIONS = 2.0, 3.0
# Translators add more readily than they leave out.
_SHORTEST, _LONGEST = 0.66, 1.75
_LONGEST_PERIOD = 40
_LONGEST_NATURAL_DOUBLE = 4  # letters, as in the German "die die"
_LOOP = 4  # times in a row


def weighted_length(text: str) -> float:
    """Measure a text in letters, whatever its script."""
    if text.isascii() or not _MAY_BE_WIDE.search(text):
        return len(text)
    return len(text) + sum((weight - 1) * sum(map(len, script.findall(text))) for script, weight in _WIDTHS)


def check_length(
    source: AnalysedText, translation: AnalysedText, ratio: float, references: Sequence[AnalysedText]
) -> Finding | None:
    """Report a length that is far from `ratio` times the source's, and from each reference's."""
    expected, length = ratio * weighted_length(source.text), weighted_length(translation.text)
    if _is_near(length, expected) or any(
        _is_near(length, weighted_length(other.text)) for other in references
    ):
        return None
    return Finding(
        "omission" if length < expected else "insertion", f"{length / expected:.0%} of the usual length"
    )


def _is_near(length: float, expected: float) -> bool:
    if _SHORTEST * expected < length < _LONGEST * expected:
        return True
    return abs(length - expected) <= _DEVIATIONS * math.sqrt(_VARIANCE * max(length, expected))


def check_repetition(
    source: AnalysedText, translation: AnalysedText, references: Sequence[AnalysedText]
) -> Finding | None:
    """Report a word or phrase that comes more often in a row than any does in the source or a reference."""
    times, words = _most_repeated(translation)
    if times < 2 or _is_natural(times, words, translation):
        return None
    most_elsewhere = max(_most_repeated(other)[0] for other in (source, *references))
    if most_elsewhere >= times:
        return None
    phrase = ("" if has_unspaced_script(words[0]) else " ").join(words)
    is_loop = times >= max(_LOOP, 2 * most_elsewhere + 1)
    return Finding("repetition", f"“{format_word_list([phrase])}” {times} times", is_loop)


def _is_natural(times: int, words: list[str], translation: AnalysedText) -> bool:
    if has_unspaced_script(words[0]):
        return times * len(words) <= 2 * _LONGEST_NATURAL_DOUBLE and times < _LOOP
    if times > 2:
        return False
    # People double words for stress, as in "bad, bad", and a clause may open with the end of the last one.
    phrase = " ".join(words)
    is_unbroken = f"{phrase} {phrase}" in translation.folded
    return len(phrase) <= _LONGEST_NATURAL_DOUBLE or (len(words) <= 2 and not is_unbroken)


def _most_repeated(text: AnalysedText) -> tuple[int, list[str]]:
    """Return the phrase that comes most times in a row, with that count."""
    words = text.lowered
    best: tuple[int, list[str]] = 1, []
    if len(text.vocabulary) == len(words):
        return best
    for period in _periods(words):
        run = 0
        for index in range(period, len(words)):
            run = run + 1 if words[index] == words[index - period] else 0
            if run // period + 1 > best[0]:
                best = run // period + 1, words[index - period + 1 : index + 1]
    return best


def _periods(words: list[str]) -> list[int]:
    """Return the distances at which a word or a pair of words comes again. Most texts have none."""
    periods = {1} if any(map(eq, words, words[1:])) else set()
    pairs = list(pairwise(words))
    if len(set(pairs)) < len(pairs):
        last_seen: dict[tuple[str, str], int] = {}
        for index, pair in enumerate(pairs):
            periods.add(index - last_seen.get(pair, index))
            last_seen[pair] = index
    return sorted(period for period in periods if 0 < period <= _LONGEST_PERIOD)
