"""Which phrase pairs can be trusted not to change a number, a symbol or where a sentence ends.

Word alignment is noisy, so a table learns pairs such as `231 ||| 232` and `dog ||| Hund .`.
"""

import unicodedata
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from dragoman.kernels.ragged import Array, Ragged, offsets_of
from dragoman.text.tokens import INDIVISIBLE

_SYMBOLS = regex.compile(r"[\p{S}()\[\]{}#*@\\_\"]+")
_DOUBLE_QUOTES = frozenset('"“”„«»「」')
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal}…]$")


class Marks(NamedTuple):
    """Of the tokens of one side of a corpus."""

    sums: Array  # int64: the running sum of a code for each token that must be kept, with a 0 in front
    ends_sentence: Array  # bool


def find_marks(sentences: Ragged, words: Sequence[str]) -> Marks:
    codes = np.array([0 if word.isalpha() else _code(word) for word in words])
    ends = np.array([not word[-1].isalnum() and bool(_SENTENCE_END.search(word)) for word in words])
    return Marks(offsets_of(codes[sentences.values]), ends[sentences.values])


def _code(word: str) -> int:
    if word in _DOUBLE_QUOTES:  # one kind may become another, but a pair of them must stay a pair
        word = '"'
    if INDIVISIBLE.fullmatch(word) or _SYMBOLS.fullmatch(word):
        return zlib.crc32(word.encode())
    # The digits alone, so that 1,000.5 may become 1.000,5 and 2nd may become 2.
    return zlib.crc32("".join(str(unicodedata.decimal(char)) for char in word if char.isdecimal()).encode())


def are_faithful(pairs: Array, source: Marks, target: Marks) -> Array:
    source_end, target_end = (
        pairs["source_at"] + pairs["source_length"],
        pairs["target_at"] + pairs["target_length"],
    )
    source_codes = source.sums[source_end] - source.sums[pairs["source_at"]]
    target_codes = target.sums[target_end] - target.sums[pairs["target_at"]]
    same_ending = source.ends_sentence[source_end - 1] == target.ends_sentence[target_end - 1]
    faithful: Array = (source_codes == target_codes) & same_ending
    return faithful
