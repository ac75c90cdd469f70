"""Pairs that are in another language, untranslated, or damaged by a program."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.corpus.reading import Pair

WRONG_LANGUAGE = "wrong language"
NUMBERS = "numbers differ"
LEFTOVERS = "leftovers of another tool"

_ALWAYS_LEFT_OVER = re.compile(r"&apos;|&#(?:91|93|124);|\w@@(?: |$)| @[-,.]@ |(?:^| )▁\w")
_ENTITY = re.compile(r"&(?:amp|quot|lt|gt|nbsp|#\d+);")
_NUMBER = re.compile(r"\d+(?:[.,:'’ \xa0\u202f]\d+)*")
_WORD = re.compile(r"[^\W\d_]{2,}")


def has_leftovers(pair: Pair) -> bool:
    """A text about HTML has entities on both sides."""
    return any(map(_ALWAYS_LEFT_OVER.search, pair)) or bool(_ENTITY.search(pair.source)) != bool(
        _ENTITY.search(pair.target)
    )


def numbers_differ(pair: Pair) -> bool:
    """Only where each side has one that the other lacks, as a number may be spelt out."""
    found = [_NUMBER.findall(text) for text in pair]
    if not all(found):
        return False
    ours, theirs = ([_readings(number) for number in numbers] for numbers in found)
    return all(
        any(not one & set().union(*others) for one in own) for own, others in ((ours, theirs), (theirs, ours))
    )


def _readings(number: str) -> set[str]:
    """Whole, in its parts, and as an hour of the other clock."""
    parts = ["".join(str(int(digit)) for digit in part) for part in re.findall(r"\d+", number)]
    hours = (str(int(part) % 12) for part in parts[:1] if len(parts) == 2 and len(part) <= 2)
    return {one.strip("0") for one in ("".join(parts), *parts, *hours)}


def untranslated_labels(pairs: Sequence[Pair]) -> set[str]:
    """Copies that are too short to tell from names, but have a word that the corpus otherwise translates."""
    ours, theirs = (
        Counter(
            word for pair in pairs if pair.source != pair.target for word in _WORD.findall(pair[side].lower())
        )
        for side in (0, 1)
    )
    copies = (source for source, target in pairs if source == target)
    return {
        text
        for text in copies
        if any(ours[word] > 2 + 10 * theirs[word] for word in _WORD.findall(text.lower()))
    }
