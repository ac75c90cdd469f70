"""Recognising duplicate and near-duplicate sentences."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from dragoman.corpus.pairs import Pair

# Within these lengths, adding, removing or replacing one word leaves a sentence a near duplicate.
_MIN_FUZZY_WORDS = 6
_MAX_FUZZY_WORDS = 200
_DIGITS = re.compile(r"\d+")


class _AlphanumericTable(dict[int, int | None]):
    """A lazy table for `str.translate` that keeps letters and digits. Unlike `\\w`, it keeps vowel marks."""

    def __missing__(self, code: int) -> int | None:
        is_alphanumeric = unicodedata.category(chr(code)).startswith(("L", "M", "N"))
        self[code] = code if is_alphanumeric else None
        return self[code]


_KEEP_ALPHANUMERIC = _AlphanumericTable()


def sentence_key(text: str) -> str:
    """Return a key that is equal for sentences that differ only in case, punctuation and spacing."""
    return text.casefold().translate(_KEEP_ALPHANUMERIC) or text


class NearDuplicateIndex:
    """A set of pairs in which `in` also finds near duplicates.

    Two pairs are near duplicates if their sources or their targets are equal but for case, punctuation,
    numbers and one word. Only hashes are stored.
    """

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._hashes: set[int] = set()
        self.add(pairs)

    def __contains__(self, pair: Pair) -> bool:
        return bool(self._hashes) and not self._hashes.isdisjoint(_hash_variants(pair))

    def add(self, pairs: Iterable[Pair]) -> None:
        """Add pairs to the index."""
        for pair in pairs:
            self._hashes.update(_hash_variants(pair))


def _hash_variants(pair: Pair) -> Iterator[int]:
    """Hash each side whole, and with each of its words left out in turn."""
    for side, text in enumerate(pair):
        keys = map(sentence_key, _DIGITS.sub("0", text).split())
        words = [key for key in keys if key[0].isalnum()]
        yield hash((side, "".join(words) or text))
        if _MIN_FUZZY_WORDS <= len(words) <= _MAX_FUZZY_WORDS:
            for index in range(len(words)):
                yield hash((side, "".join(words[:index] + words[index + 1 :])))
