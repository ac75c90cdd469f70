"""The word alignments of the training pairs, which guide a network's attention."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from dragoman.alignment.word_aligner import align_words
from dragoman.engines.neural.text.symbols import WORD
from dragoman.kernels.ragged import Array, Ragged, from_lists, lengths_to_offsets
from dragoman.text.vocabulary import Vocabulary

_ALIGNER_EFFORT = 0.3
_MAX_SOURCE_SPAN = 3  # A target word whose links spread over more source words is left unaligned.


class WordAlignedPair(NamedTuple):
    """A sentence pair with its word alignment."""

    source: str
    target: str
    links: Sequence[tuple[int, int]]  # Each has the indices of two words, as `WORD` finds them.


def align_pairs(pairs: Sequence[tuple[str, str]], seed: int, threads: int) -> list[WordAlignedPair]:
    """Run the word aligner on the pairs, with less effort than a phrase table needs."""
    vocabulary = Vocabulary()
    sources = from_lists([vocabulary.add(WORD.findall(source)) for source, _ in pairs])
    targets = from_lists([vocabulary.add(WORD.findall(target)) for _, target in pairs])
    words = vocabulary.words
    alignments = align_words(sources, targets, words, words, seed, threads, _ALIGNER_EFFORT)
    return [WordAlignedPair(*pair, links) for pair, links in zip(pairs, alignments.to_lists(), strict=True)]


class _CharacterOffsets:
    """Where words and tokens lie in some texts that are joined, each between a space and a full stop.

    The space is a part of the first token, and the full stop stands for the end-of-sentence token.
    """

    def __init__(self, texts: Sequence[str], tokens: Sequence[Sequence[str]]) -> None:
        joined = "".join(f" {text}." for text in texts)
        token_lengths = chain.from_iterable([*map(len, sentence), 1] for sentence in tokens)
        self.token_ends = Ragged(
            np.cumsum(np.fromiter(token_lengths, np.int64)),
            lengths_to_offsets([len(sentence) + 1 for sentence in tokens]),
        )
        spans = np.fromiter(chain.from_iterable(word.span() for word in WORD.finditer(joined)), np.int64)
        self.word_starts = spans[0::2]
        self.word_ends = spans[1::2]
        text_ends = self.token_ends.values[self.token_ends.offsets[1:] - 1]
        self.first_word = np.concatenate([[0], np.searchsorted(self.word_starts, text_ends)])  # (texts + 1,)

    def token_at(self, characters: Array) -> Array:
        return np.searchsorted(self.token_ends.values, characters, side="right")


def project_links(
    pairs: Sequence[WordAlignedPair],
    source_tokens: Sequence[Sequence[str]],
    target_tokens: Sequence[Sequence[str]],
) -> Array:
    """Turn word links into `Examples.links`: each subword of a word gets all subwords of its source words."""
    source = _CharacterOffsets([pair.source for pair in pairs], source_tokens)
    target = _CharacterOffsets([pair.target for pair in pairs], target_tokens)
    links = np.array([link for pair in pairs for link in pair.links], np.int64).reshape(-1, 2)
    pair_of_link = np.repeat(np.arange(len(pairs)), [len(pair.links) for pair in pairs])
    source_words = links[:, 0] + source.first_word[pair_of_link]  # (links,)
    target_words = links[:, 1] + target.first_word[pair_of_link]

    # Find the first and the last source word that each target word is linked to.
    first = np.full(len(target.word_starts), len(source.word_starts) - 1)  # (target words,)
    last = np.full(len(target.word_starts), -1)
    np.minimum.at(first, target_words, source_words)
    np.maximum.at(last, target_words, source_words)
    is_aligned = (last >= first) & (last - first < _MAX_SOURCE_SPAN)
    span_starts = source.token_at(source.word_starts[first])
    span_ends = source.token_at(source.word_ends[last] - 1) + 1
    spans = np.stack([span_starts, span_ends], 1)  # (target words, 2)

    word_of_token = np.searchsorted(target.word_ends, target.token_ends.values - 1, side="right")
    sentence_starts = source.token_ends.offsets[target.token_ends.row_indices()]
    token_spans: Array = spans[word_of_token] - sentence_starts[:, None]  # (target tokens, 2)
    token_spans[~is_aligned[word_of_token]] = 0
    return token_spans.astype(np.int16)
