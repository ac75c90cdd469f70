"""Word links of the training pairs, which guide a network's attention."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.alignment.word_aligner import align_words
from dragoman.engines.neural.text.symbols import WORD
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.vocabulary import Vocabulary

_EFFORT = 0.3
_WIDEST_SPAN = 3  # source words for one target word


class WordAlignedPair(NamedTuple):
    source: str
    target: str
    links: Sequence[tuple[int, int]]  # between words as `WORD` finds them


def align_pairs(pairs: Sequence[tuple[str, str]], seed: int, threads: int) -> list[WordAlignedPair]:
    words = Vocabulary()
    source, target = (from_lists([words.add(WORD.findall(pair[side])) for pair in pairs]) for side in (0, 1))
    links = align_words(source, target, words.words, words.words, seed, threads, _EFFORT)
    return [WordAlignedPair(*pair, row) for pair, row in zip(pairs, links.to_lists(), strict=True)]


class _Side:
    """Where the words and the tokens of some texts lie, with each text between a space and an end marker."""

    def __init__(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> None:
        joined = "".join(f" {text}." for text in texts)
        self.tokens = Ragged(
            np.cumsum(np.fromiter(chain.from_iterable([*map(len, row), 1] for row in tokens), np.int64)),
            lengths_to_offsets([len(row) + 1 for row in tokens]),
        )
        spans = np.fromiter(chain.from_iterable(word.span() for word in WORD.finditer(joined)), np.int64)
        self.starts, self.ends = spans[0::2], spans[1::2]
        text_ends = self.tokens.values[self.tokens.offsets[1:] - 1]
        self.first_word = np.concatenate([[0], np.searchsorted(self.starts, text_ends)])

    def token_at(self, characters: Array) -> Array:
        return np.searchsorted(self.tokens.values, characters, side="right")


def project_links(
    pairs: Sequence[WordAlignedPair],
    source_tokens: Sequence[Sequence[str]],
    target_tokens: Sequence[Sequence[str]],
) -> Array:
    """As `Examples.links`: all pieces of a target word are linked to all pieces of its source words."""
    source = _Side([pair.source for pair in pairs], source_tokens)
    target = _Side([pair.target for pair in pairs], target_tokens)
    sentences = np.repeat(np.arange(len(pairs)), [len(pair.links) for pair in pairs])
    links = np.array([link for pair in pairs for link in pair.links], np.int64).reshape(-1, 2)
    left, right = links[:, 0] + source.first_word[sentences], links[:, 1] + target.first_word[sentences]
    first, last = np.full(len(target.starts), len(source.starts) - 1), np.full(len(target.starts), -1)
    np.minimum.at(first, right, left)
    np.maximum.at(last, right, left)
    linked = (last >= first) & (last - first < _WIDEST_SPAN)
    spans = np.stack([source.token_at(source.starts[first]), source.token_at(source.ends[last] - 1) + 1], 1)
    words = np.searchsorted(target.ends, target.tokens.values - 1, side="right")
    sentence_starts = source.tokens.offsets[target.tokens.row_indices()]
    found: Array = ((spans[words] - sentence_starts[:, None]) * linked[words, None]).astype(np.int16)
    return found
