"""Pairs that are untranslated, differ in their numbers, or damaged by a program."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.checks.numbers import NumberCheck
from dragoman.checks.prose import Prose
from dragoman.corpus.reading import Pair
from dragoman.text.numbers import has_digits

WRONG_LANGUAGE = "wrong language"
NUMBERS = "numbers differ"
LEFTOVERS = "leftovers of another tool"

_ALWAYS_LEFT_OVER = re.compile(r"&apos;|&#(?:91|93|124);|\w@@(?: |$)| @[-,.]@ |(?:^| )▁\w")
_ENTITY = re.compile(r"&(?:amp|quot|lt|gt|nbsp|#\d+);")
_WORD = re.compile(r"[^\W\d_]{2,}")


def has_leftovers(pair: Pair) -> bool:
    """A text about HTML has entities on both sides."""
    return any(map(_ALWAYS_LEFT_OVER.search, pair)) or bool(_ENTITY.search(pair.source)) != bool(
        _ENTITY.search(pair.target)
    )


def numbers_differ(pair: Pair, check: NumberCheck) -> bool:
    """Tell whether each side has a number in digits that the other lacks."""
    if not all(map(has_digits, pair)):
        return False
    difference = check.difference(Prose(pair.source), Prose(pair.target))
    return all(any(number.in_digits for number in side) for side in difference)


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
