"""The checks for translations that are far too short, far too long, or caught in a loop."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from operator import eq

import regex

from dragoman.checks.base import AnalysedText, Finding, format_word_list
from dragoman.text.script import HAN, KANA, has_unspaced_script

# A character of these scripts says about as much as this many letters.
_SCRIPT_WEIGHTS = [
    (regex.compile(f"[{HAN}]+"), 3.0),
    (regex.compile(f"[{KANA}]+"), 1.6),
    (regex.compile(r"\p{Hangul}+"), 2.3),
]
_MAY_BE_WIDE = re.compile("[^\\0-\u10ff\u2000-\u20ff]")
# As in Gale and Church (1993), the variance of a translation's length grows with the length.
_VARIANCE_PER_LETTER = 2.0
_MAX_DEVIATIONS = 3.0
# Translators add more readily than they leave out.
_MIN_RATIO = 0.66
_MAX_RATIO = 1.75
_MAX_PERIOD = 40  # A loop of more words than this is not looked for.
_MAX_NATURAL_DOUBLE = 4  # A word of up to this many letters may rightly come twice, as German "die die" does.
_MIN_LOOP_REPEATS = 4


def weighted_length(text: str) -> float:
    """Measure a text in letters, whatever its script."""
    if text.isascii() or not _MAY_BE_WIDE.search(text):
        return len(text)
    extra = sum((weight - 1) * sum(map(len, script.findall(text))) for script, weight in _SCRIPT_WEIGHTS)
    return len(text) + extra


def check_length(
    source: AnalysedText, translation: AnalysedText, ratio: float, references: Sequence[AnalysedText]
) -> Finding | None:
    """Report a length that is far from `ratio` times the source's, and from each reference's."""
    expected = ratio * weighted_length(source.text)
    length = weighted_length(translation.text)
    if _is_near(length, expected):
        return None
    if any(_is_near(length, weighted_length(reference.text)) for reference in references):
        return None
    detail = f"{length / expected:.0%} of the usual length"
    return Finding("omission" if length < expected else "insertion", detail)


def _is_near(length: float, expected: float) -> bool:
    if _MIN_RATIO * expected < length < _MAX_RATIO * expected:
        return True
    return abs(length - expected) <= _MAX_DEVIATIONS * math.sqrt(_VARIANCE_PER_LETTER * max(length, expected))


def check_repetition(
    source: AnalysedText, translation: AnalysedText, references: Sequence[AnalysedText]
) -> Finding | None:
    """Report a word or phrase that comes more often in a row than any does in the source or a reference."""
    times, words = _find_most_repeated(translation)
    if times < 2 or _is_natural_repetition(times, words, translation):
        return None
    most_elsewhere = max(_find_most_repeated(other)[0] for other in (source, *references))
    if most_elsewhere >= times:
        return None
    separator = "" if has_unspaced_script(words[0]) else " "
    phrase = separator.join(words)
    is_loop = times >= max(_MIN_LOOP_REPEATS, 2 * most_elsewhere + 1)
    return Finding("repetition", f"“{format_word_list([phrase])}” {times} times", is_hard=is_loop)


def _is_natural_repetition(times: int, words: list[str], translation: AnalysedText) -> bool:
    if has_unspaced_script(words[0]):
        return times * len(words) <= 2 * _MAX_NATURAL_DOUBLE and times < _MIN_LOOP_REPEATS
    if times > 2:
        return False
    # People double words for stress, as in "bad, bad", and a clause may open with the end of the last one.
    phrase = " ".join(words)
    is_unbroken = f"{phrase} {phrase}" in translation.folded
    return len(phrase) <= _MAX_NATURAL_DOUBLE or (len(words) <= 2 and not is_unbroken)


def _find_most_repeated(text: AnalysedText) -> tuple[int, list[str]]:
    """Return the highest number of times that a phrase comes in a row, and that phrase's words."""
    words = text.lowered
    if len(text.vocabulary) == len(words):
        return 1, []
    most_times = 1
    phrase: list[str] = []
    for period in _find_periods(words):
        matching = 0  # This many words in a row are the same as the word one period earlier.
        for index in range(period, len(words)):
            matching = matching + 1 if words[index] == words[index - period] else 0
            times = matching // period + 1
            if times > most_times:
                most_times = times
                phrase = words[index - period + 1 : index + 1]
    return most_times, phrase


def _find_periods(words: list[str]) -> list[int]:
    """Return the distances at which a word or a pair of words comes again. Most texts have none."""
    periods = {1} if any(map(eq, words, words[1:])) else set()
    pairs = list(pairwise(words))
    if len(set(pairs)) < len(pairs):
        last_seen: dict[tuple[str, str], int] = {}
        for index, pair in enumerate(pairs):
            periods.add(index - last_seen.get(pair, index))
            last_seen[pair] = index
    return sorted(period for period in periods if 0 < period <= _MAX_PERIOD)
