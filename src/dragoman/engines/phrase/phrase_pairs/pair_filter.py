"""Which phrase pairs can be trusted not to change a number, a symbol or the way a sentence ends.

Word alignment is noisy, so a table learns pairs such as `231 ||| 232`, `? ||| .` and `dog ||| Hund .`.
"""

import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from dragoman.engines.phrase.phrase_pairs.extraction import sum_phrases
from dragoman.kernels.ragged import Array, Ragged
from dragoman.text.numbers import ascii_digits
from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.script import ends_sentence

_SYMBOLS = regex.compile(r"[\p{S}()\[\]{}#*@\\_\"]+")
_DOUBLE_QUOTES = frozenset('"“”„«»「」')
_ANY_ENDING = -1


class _Side(NamedTuple):
    tokens: Array
    codes: Array  # uint32, by token: not 0 for those that must be kept
    ends_sentence: Array  # bool, by word
    is_number: Array  # bool, by word


class PairFilter:
    def __init__(
        self, source: Ragged, target: Ragged, source_words: Sequence[str], target_words: Sequence[str]
    ) -> None:
        self._source, self._target = _side(source, source_words), _side(target, target_words)
        # What a final mark becomes is learnt, since Greek asks with a semicolon and Thai ends with nothing.
        self._ending = np.full(len(source_words), _ANY_ENDING)
        source_last, target_last = (
            source.values[source.offsets[1:] - 1],
            target.values[target.offsets[1:] - 1],
        )
        for mark in np.unique(source_last[self._source.ends_sentence[source_last]]):
            endings, counts = np.unique(target_last[source_last == mark], return_counts=True)
            ending = endings[counts.argmax()]
            if 2 * counts.max() > counts.sum() and not any(
                map(str.isalnum, source_words[mark] + target_words[ending])
            ):
                self._ending[mark] = ending

    def holds(self, pairs: Array) -> Array:
        source, target = self._source, self._target
        source_end, target_end = (
            pairs["source_at"] + pairs["source_length"],
            pairs["target_at"] + pairs["target_length"],
        )
        source_codes = sum_phrases(source.codes, pairs["source_at"], pairs["source_length"])
        target_codes = sum_phrases(target.codes, pairs["target_at"], pairs["target_length"])
        source_last, target_last = source.tokens[source_end - 1], target.tokens[target_end - 1]
        ending = self._ending[source_last]
        ends_alike = np.where(
            source.ends_sentence[source_last],
            (ending == _ANY_ENDING) | (ending == target_last),
            ~target.ends_sentence[target_last],
        )
        is_number = (pairs["source_length"] == 1) & source.is_number[source_last]
        stays_number = (pairs["target_length"] == 1) & target.is_number[target_last]
        faithful: Array = (source_codes == target_codes) & ends_alike & (stays_number | ~is_number)
        return faithful


def _side(sentences: Ragged, words: Sequence[str]) -> _Side:
    codes = np.array([0 if word.isalpha() else _code(word) for word in words], np.uint32)
    ends = np.array([ends_sentence(word[-1]) for word in words])
    numbers = np.array([word[0].isdecimal() and not any(map(str.isalpha, word)) for word in words])
    return _Side(sentences.values, codes[sentences.values], ends, numbers)


def _code(word: str) -> int:
    # One kind of bracket or quotation mark may become another, but a pair of them must stay a pair.
    word = '"' if word in _DOUBLE_QUOTES else unicodedata.normalize("NFKC", word)
    if _SYMBOLS.fullmatch(word) or (not word[0].isdecimal() and PROTECTED_TOKEN.fullmatch(word)):
        return zlib.crc32(word.encode())
    # The digits alone, so that 1,000.5 may become 1.000,5 and 2nd may become 2.
    return zlib.crc32(ascii_digits("".join(filter(str.isdecimal, word))).encode())
