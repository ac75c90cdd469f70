"""Sets pairs aside, and keeps the sets apart."""

import random
import unicodedata
from collections.abc import Sequence
from typing import TypeVar

from dragoman.corpus.reading import Pair

MIN_SOURCES_TO_SPLIT = 200
_SHARE_SET_ASIDE = 0.05
_MAX_SET_ASIDE = 1000

Item = TypeVar("Item")


class _LettersAndDigits(dict[int, int | None]):
    """A table for `str.translate`, filled as characters come up. Vowel marks stay, unlike with `\\w`."""

    def __missing__(self, code: int) -> int | None:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else None
        return self[code]


_LETTERS_AND_DIGITS = _LettersAndDigits()


def sentence_key(text: str) -> str:
    """Equal for sentences that differ only in case, punctuation and spacing."""
    return text.casefold().translate(_LETTERS_AND_DIGITS) or text


def sample(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """A random choice, in the order of the whole."""
    return [items[index] for index in sorted(random.Random(seed).sample(range(len(items)), size))]


def usual_size(pairs: int) -> int:
    return min(round(_SHARE_SET_ASIDE * pairs), _MAX_SET_ASIDE)


def set_aside(pairs: Sequence[Pair], keys: Sequence[str], sets: int, seed: int) -> list[list[Pair]]:
    """Sets in which no source occurs twice. They are empty if the corpus is too small to spare them."""
    first_with_key: dict[str, int] = {}
    for index, key in enumerate(keys):
        first_with_key.setdefault(key, index)
    sources = len(first_with_key)
    size = usual_size(sources) if sources >= MIN_SOURCES_TO_SPLIT else 0
    chosen = random.Random(seed).sample(list(first_with_key.values()), sets * size)
    return [[pairs[index] for index in sorted(chosen[part::sets])] for part in range(sets)]
