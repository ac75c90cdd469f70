"""What the words of one text say about those of its translation, by spelling and by what was learnt."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

from dragoman.alignment.word_aligner import MAX_SENTENCE_TOKENS, align_words
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.numbers import ascii_digits
from dragoman.text.script import HAN, LETTER_WORD, UNSPACED
from dragoman.util.progress import hide_progress

# Katakana spells whole words. Two letters of the other unspaced scripts stand for one.
_TOKEN = regex.compile(
    rf"\d+|[{HAN}]|[\p{{Katakana}}ー]+|[[{UNSPACED}]--[{HAN}\p{{Katakana}}]]{{1,2}}|{LETTER_WORD.pattern}|[?!(:\"«»„“”%]",
    regex.V1,
)
_ALIKE = str.maketrans(
    dict(zip("kzyjwабвгдезиклмнопрстуфхцчшэ«»„“”", 'cciivabvgdeciclmnoprstufhccse"""""', strict=True))
)
_STEM = 5
_EFFORT = 0.15
# The chance that a word's look-alike in the other text is its translation, and in the matching sentence.
_ALIKE_SHARE = 0.6
_UNSEEN = 1.0  # links that a word has not shown yet
_MOST_SURE, _RAREST = 0.9, 0.005  # of all a word's translations; of one


class Table(NamedTuple):
    """For each word, its translations, and how many times likelier it makes each."""

    translations: Ragged
    gains: Array
    unknown: Array  # the share of the word's translations that these do not cover


class Stems:
    """Both languages share one numbering, so names, numbers and cognates are equal."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def of(self, texts: Iterable[str]) -> Ragged:
        numbers = self.numbers
        return from_lists(
            [
                [numbers.setdefault(_stem(token), len(numbers)) for token in _TOKEN.findall(text)]
                for text in texts
            ]
        )


@lru_cache(1 << 17)
def _stem(token: str) -> str:
    if token.isdecimal():
        return ascii_digits(token[:20])
    plain = unicodedata.normalize("NFKD", token.casefold())
    return (
        regex.sub(r"[\u0300-\u036f]|(.)(?=\1)", "", plain)
        .replace("ph", "f")
        .replace("th", "t")
        .translate(_ALIKE)[:_STEM]
    )


def linked_words(source: Ragged, target: Ragged, size: int, threads: int) -> tuple[Array, Array]:
    """The two words of each link in these sentence pairs. A pair counts once for any two words."""
    if not source.n_rows or max(source.lengths().max(), target.lengths().max()) > MAX_SENTENCE_TOKENS:
        short = np.flatnonzero(np.maximum(source.lengths(), target.lengths()) <= MAX_SENTENCE_TOKENS)
        source, target = source.take(short), target.take(short)
    if not source.n_rows:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    names = list(map(str, range(size)))
    with hide_progress():
        links = align_words(source, target, names, names, 1, threads, _EFFORT)
    rows = links.row_indices().astype(np.int64)
    ours, theirs = (
        side.values[side.offsets[rows] + links.values[name]].astype(np.int64)
        for side, name in ((source, "source"), (target, "target"))
    )
    return np.divmod(np.unique(rows * size**2 + ours * size + theirs) % size**2, size)


def table(own: Array, other: Array, linked: tuple[Array, Array], seen: Array) -> Table:
    """From each word's count in its own text, in the other, and in the pairs that the links come from."""
    size = len(own)
    keys, counts = np.unique(linked[0] * size + linked[1], return_counts=True)
    # One link is discounted, or a pair would vouch for itself.
    words, translations = np.divmod(keys[counts > 1], size)
    shares = (counts[counts > 1] - 1) / (seen[words] - 1 + _UNSEEN)
    words, translations, shares = (column[shares >= _RAREST] for column in (words, translations, shares))
    learnt = np.bincount(words, shares, size)
    shares *= _MOST_SURE / np.maximum(learnt, 1)[words]
    known = np.bincount(words, shares, size)
    alike = np.flatnonzero((own > 0) & (other > 0))
    balance = np.minimum(own, other)[alike] / np.maximum(own, other)[alike]
    shares = np.concatenate([shares, _ALIKE_SHARE * np.sqrt(balance) * (_MOST_SURE - known[alike])])
    words, translations = np.concatenate([words, alike]), np.concatenate([translations, alike])
    order = np.argsort(words, kind="stable")
    gains = shares * other.sum() / np.maximum(other[translations], 1)
    rows = Ragged(
        translations[order].astype(np.int32), lengths_to_offsets(np.bincount(words, minlength=size))
    )
    return Table(rows, gains[order], 1 - np.bincount(words, shares, size))


def tables(
    source: Ragged, target: Ragged, pairs: tuple[Ragged, Ragged] | None, size: int, threads: int
) -> tuple[Table, Table]:
    """In both directions, for these texts, with what the sentence pairs teach."""
    ours, theirs = (np.bincount(side.values, minlength=size) for side in (source, target))
    linked = linked_words(*pairs, size, threads) if pairs else (np.empty(0, np.int64), np.empty(0, np.int64))
    seen = [np.bincount(side.values, minlength=size) for side in pairs or (source, target)]
    return table(ours, theirs, linked, seen[0]), table(theirs, ours, (linked[1], linked[0]), seen[1])
