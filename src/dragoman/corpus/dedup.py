"""Finding the pairs that repeat others, or nearly do."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from dragoman.corpus.reading import Pair

_FEWEST_WORDS, _MOST_WORDS = 6, 200  # between which one word more, less or other leaves a sentence the same
_DIGITS = re.compile(r"\d+")


class NearDuplicateIndex:
    """Pairs are alike if either side is, case, punctuation, numbers and one word aside."""

    def __init__(self, pairs: Iterable[Pair] = ()) -> None:
        self._keys: set[int] = set()
        self.add(pairs)

    def add(self, pairs: Iterable[Pair]) -> None:
        self._keys.update(key for pair in pairs for key in _keys(pair))

    def __contains__(self, pair: Pair) -> bool:
        return bool(self._keys) and not self._keys.isdisjoint(_keys(pair))


def _keys(pair: Pair) -> Iterator[int]:
    for side, text in enumerate(pair):
        words = [key for word in _DIGITS.sub("0", text).split() if (key := sentence_key(word))[0].isalnum()]
        yield hash((side, "".join(words) or text))
        if _FEWEST_WORDS <= len(words) <= _MOST_WORDS:
            yield from (hash((side, "".join(words[:at] + words[at + 1 :]))) for at in range(len(words)))


class _LettersAndDigits(dict[int, int | None]):
    """A table for `str.translate`, filled as characters come up. Vowel marks stay, unlike with `\\w`."""

    def __missing__(self, code: int) -> int | None:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else None
        return self[code]


_LETTERS_AND_DIGITS = _LettersAndDigits()


def sentence_key(text: str) -> str:
    """Equal for sentences that differ only in case, punctuation and spacing."""
    return text.casefold().translate(_LETTERS_AND_DIGITS) or text
