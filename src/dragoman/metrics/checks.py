"""Signs of a bad translation that need no reference. References, if any, rule out false alarms."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from dragoman.markup.grammar import placeholder_fault, without_placeholders
from dragoman.metrics.copies import Copies
from dragoman.text.numbers import number_values
from dragoman.text.script import HAN, KANA, LETTER_WORD

CHECKS = {
    "untranslated": "Untranslated words",
    "omission": "Too short",
    "insertion": "Too long",
    "numbers": "Changed numbers",
    "placeholders": "Broken placeholders",
    "repetition": "Repetition",
}

_CODE = regex.compile(r"(?<!\w)\w++(?:[._/\\]\w++)+")
_WIDE = regex.compile(rf"[{HAN}{KANA}\p{{Hangul}}]")
_WORDS_IN_A_NAME = 2
_LARGEST_SPELT_OUT = 12
_FEWEST_FOR_RATIO = 20
# As in Gale and Church (1993), the variance of a translation's length grows with the length.
_VARIANCE, _DEVIATIONS, _LEAST_FACTOR = 2.0, 3.0, 1.5
_LONGEST_LOOP = 8
_CHUNKS_REMEMBERED = 200_000

Lines = Sequence[str]


class Finding(NamedTuple):
    line: int  # from 1
    check: str
    detail: str


class _Line:
    def __init__(self, text: str) -> None:
        self.text = text
        self._prose = without_placeholders(text, " ; ")
        self.words = list(chain.from_iterable(map(_words_of_chunk, self._prose.split())))

    @property
    def numbers(self) -> Counter[str]:
        return number_values(self._prose)


@lru_cache(_CHUNKS_REMEMBERED)
def _words_of_chunk(chunk: str) -> list[str]:
    return LETTER_WORD.findall(_CODE.sub(" ", chunk))


def check(source: Lines, references: Sequence[Lines], outputs: Sequence[Lines]) -> list[list[Finding]]:
    """The findings for each output."""
    sources, *others = (list(map(_Line, lines)) for lines in (source, *references, *outputs))
    source_words, *words = ([line.words for line in lines] for lines in (sources, *others))
    copies = Copies(source_words, words[: len(references)], words[len(references) :])
    ratio = _usual_ratio(source, references or outputs)
    models = [
        [lines[at] for lines in others[: len(references)] if lines[at].text] for at in range(len(source))
    ]
    return [
        [
            Finding(number, name, detail)
            for number, lines in enumerate(zip(sources, output, models, strict=True), 1)
            for name, detail in _faults(*lines, copies, ratio)
            if detail
        ]
        for output in others[len(references) :]
    ]


def _faults(
    source: _Line, output: _Line, references: list[_Line], copies: Copies, ratio: float
) -> Iterator[tuple[str, str | None]]:
    if any(output.text == reference.text for reference in references):
        return
    if not output.text or not source.text:
        yield "omission", source.text and "nothing was written"
        yield "insertion", output.text and "the source is empty"
        return
    if output.words == source.words and len(source.words) > _WORDS_IN_A_NAME:
        yield "untranslated", "the whole segment"
    else:
        yield "untranslated", ", ".join(dict.fromkeys(copies.among(output.words, source.words)))
    expected, length = ratio * _width(source.text), _width(output.text)
    if not any(_is_near(length, other) for other in (expected, *(_width(line.text) for line in references))):
        yield "omission" if length < expected else "insertion", f"{length / expected:.0%} of the usual length"
    yield "numbers", _changed_numbers(source, output, references)
    yield "placeholders", placeholder_fault(source.text, output.text)
    yield "repetition", _repetition(output, [source, *references])


def _changed_numbers(source: _Line, output: _Line, references: list[_Line]) -> str | None:
    wanted, found = source.numbers, output.numbers
    if wanted == found or (_digit_groups(wanted) == _digit_groups(found) and wanted.total() != found.total()):
        return None  # The second is 10:30 written as 10.30.
    lost, added = wanted - found, found - wanted
    for reference in references:
        lost -= wanted - reference.numbers
        added -= reference.numbers - wanted
    if not lost:  # "three" may well become 3, and so may a month
        added = Counter(value for value in added if float(value) > _LARGEST_SPELT_OUT)
    return "; ".join(
        f"{what} {', '.join(values)}" for what, values in (("lost", lost), ("added", added)) if values
    )


def _digit_groups(numbers: Counter[str]) -> list[str]:
    return sorted(part.lstrip("0") for value in numbers.elements() for part in value.split("."))


def _repetition(output: _Line, others: list[_Line]) -> str | None:
    times, phrase = _most_repeated(output.words)
    # Languages double short words, as in "die die", and people double any, as in "bad, bad".
    is_natural = times == 2 and (len(phrase) <= 4 or f"{phrase} {phrase}".lower() not in output.text.lower())
    if (
        times < 2
        or (is_natural and " " not in phrase)
        or any(_most_repeated(other.words)[0] >= times for other in others)
    ):
        return None
    return f"“{phrase}” {times} times"


def _most_repeated(words: list[str]) -> tuple[int, str]:
    """The phrase that comes most times in a row."""
    lowered = [word.lower() for word in words]
    best = 1, ""
    if len(set(lowered)) == len(lowered):
        return best
    for period in range(1, min(_LONGEST_LOOP, len(words) // 2) + 1):
        if not any(map(str.__eq__, lowered, lowered[period:])):
            continue
        run = 0
        for at in range(period, len(words)):
            run = run + 1 if lowered[at] == lowered[at - period] else 0
            if run // period + 1 > best[0]:
                best = run // period + 1, " ".join(words[at - period + 1 : at + 1])
    return best


def _width(text: str) -> int:
    """A Chinese, Japanese or Korean character says about as much as three letters."""
    return len(text) if text.isascii() else len(text) + 2 * len(_WIDE.findall(text))


def _usual_ratio(source: Sequence[str], translations: Sequence[Sequence[str]]) -> float:
    ratios = [
        _width(theirs) / _width(ours)
        for lines in translations
        for ours, theirs in zip(source, lines, strict=True)
        if ours and theirs
    ]
    return statistics.median(ratios) if len(ratios) >= _FEWEST_FOR_RATIO else 1.0


def _is_near(length: float, expected: float) -> bool:
    shorter, longer = sorted((length, expected))
    return longer < _LEAST_FACTOR * shorter or longer - shorter < _DEVIATIONS * math.sqrt(_VARIANCE * longer)
