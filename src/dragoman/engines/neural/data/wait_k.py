"""The wait-k policy (Ma et al. 2019), counted in words: how much of its source each target token may see.

A word is known to be whole only when the token after it starts another. In a stream, that token is therefore
predicted twice: first from what the word before it may see, and then from what its own word may. Training
tosses a coin between the two at every token, so that the visible source never gives away where a word ends.
"""

import random
from collections.abc import Sequence

import numpy as np

from dragoman.engines.neural.config import MAX_TOKENS
from dragoman.engines.neural.data.dataset import Examples
from dragoman.engines.neural.text.symbols import SPACE
from dragoman.engines.neural.text.tokenisers import NetworkTokeniser
from dragoman.kernels.ragged import Array, Ragged

# Multi-path training (Elbayad et al. 2020) draws one k for each batch. The last ones show the whole sentence.
_WAITS = (1, 2, 3, 3, 4, 4, 5, 5, 6, 7, 9, 12, MAX_TOKENS, MAX_TOKENS)
_SIMILAR_LENGTH_RATIO = 1.15
_SENTENCE_STRIDE = np.int64(MAX_TOKENS + 1)


def find_word_starts(tokens: Sequence[str]) -> Array:
    """Tell for each token of a vocabulary whether it starts a word."""
    return np.array([token.startswith(SPACE) for token in tokens])


def estimate_pace(pairs: Sequence[tuple[str, str]]) -> float:
    """Return how many source words to read for each word written.

    Word for word, a terser language would run ahead of the speaker, and a wordier one would fall behind.
    """
    source_words = sum(source.count(" ") + 1 for source, _ in pairs)
    target_words = sum(target.count(" ") + 1 for _, target in pairs)
    ratio = source_words / target_words
    return 1.0 if 1 / _SIMILAR_LENGTH_RATIO < ratio < _SIMILAR_LENGTH_RATIO else round(ratio, 2)


class WaitKPolicy:
    """Makes the attention masks for training with one k, or with every k if `wait` is None."""

    def __init__(self, tokeniser: NetworkTokeniser, wait: int | None, pace: float = 1.0) -> None:
        self._source_word_starts = find_word_starts(tokeniser.source.words)
        self._target_word_starts = find_word_starts(tokeniser.target.words)
        self._waits = (wait,) if wait else _WAITS
        self._pace = pace

    def sample_wait(self, seed: str) -> int:
        """Draw the k for one batch."""
        return random.Random(seed).choice(self._waits)

    def wait_k_mask(self, batch: Examples, wait: int, seed: str | None) -> Array:
        """Return how many source tokens each target token may see. Without a seed, no coin is tossed."""
        source = batch.source
        target = batch.target
        sentences = target.row_indices()  # (target tokens,)
        starts_word = self._target_word_starts[target.values]
        if seed:
            rng = np.random.default_rng(random.Random(seed).getrandbits(63))
            counts_as_new_word = rng.random(len(starts_word)) < 0.5
        else:
            ends_sentence = np.arange(1, len(starts_word) + 1) == target.offsets[sentences + 1]
            counts_as_new_word = starts_word | ends_sentence
        words_before = _count_words_started(target, starts_word) - starts_word
        words_written = np.maximum(words_before - 1 + counts_as_new_word, 0)
        words_read = np.minimum(wait + (words_written * self._pace).astype(np.int64), MAX_TOKENS)

        # The stride makes word numbers rise through the whole batch, so that one binary search serves all.
        # The end-of-sentence token starts no word, and so is read with the last word.
        word_numbers = _count_words_started(source, self._source_word_starts[source.values])
        keys = word_numbers + source.row_indices() * _SENTENCE_STRIDE  # (source tokens,)
        ends = np.searchsorted(keys, words_read + sentences * _SENTENCE_STRIDE, "right")
        visible: Array = np.maximum(ends - source.offsets[sentences], 1)
        return visible


def _count_words_started(sentences: Ragged, starts_word: Array) -> Array:
    """Count for each token the words that its sentence has started, up to and including that token."""
    totals = np.concatenate([[0], np.cumsum(starts_word)])
    counts: Array = totals[1:] - totals[sentences.offsets[sentences.row_indices()]]
    return counts
