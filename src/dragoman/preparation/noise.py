"""Pairs that are in another language, untranslated, or damaged by a program."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from dragoman.corpus.reading import Pair
from dragoman.text.languages import base_language

WRONG_LANGUAGE = "wrong language"
NUMBERS = "numbers differ"
LEFTOVERS = "leftovers of another tool"

_ALWAYS_LEFT_OVER = re.compile(r"&apos;|&#(?:91|93|124);|\w@@(?: |$)| @[-,.]@ |(?:^| )▁\w")
_ENTITY = re.compile(r"&(?:amp|quot|lt|gt|nbsp|#\d+);")
_NUMBER = re.compile(r"\d+(?:[.,:'’ \xa0\u202f]\d+)*")
_SAMPLE, _FEWEST_LETTERS, _MOSTLY = 300, 20, 0.6
_FOREIGN_MARGIN = 2.0  # in log odds, for the root of each byte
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


class LanguageCheck:
    """It trusts the detector only for a language that it finds in most of the sample."""

    def __init__(self, language: str, sample: Sequence[str]) -> None:
        import py3langid

        self._detector, self._language = py3langid, base_language(language)
        long = [text for text in sample if sum(map(str.isalpha, text)) >= _FEWEST_LETTERS]
        found = [py3langid.classify(text)[0] for text in long[:: len(long) // _SAMPLE + 1]]
        self.likeliest = max(sorted(set(found)), key=found.count, default=None)
        # Croatian often passes for Bosnian, and a small language for its neighbour.
        self._own = {self._language} | {one for one in found if found.count(one) > _MOSTLY / 3 * len(found)}
        self._is_trusted = found.count(self._language) > _MOSTLY / 3 * len(found)

    def is_foreign(self, text: str, other_side: str) -> bool:
        """Names and code that both sides have say nothing."""
        shared = set(other_side.split())
        own = " ".join(word for word in text.split() if word not in shared)
        if (
            not self._is_trusted
            or sum(map(str.isalpha, own)) < _FEWEST_LETTERS
            or self._detector.classify(own)[0] in self._own
        ):
            return False
        ranks = self._detector.rank(own)
        ours: float = next(score for language, score in ranks if language in self._own)
        return bool(ranks[0][1] - ours > _FOREIGN_MARGIN * math.sqrt(len(own.encode())))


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
