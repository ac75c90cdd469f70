"""A word alignment from a pretrained network's attention."""

from bisect import bisect_right

import numpy as np

from dragoman.engines.int8.corrections import writing_attention
from dragoman.engines.pretrained.processing import DecodedText, EncodedRequest
from dragoman.hypothesis import Link
from dragoman.kernels.ragged import Array
from dragoman.text.editing import Span, overlapping_tokens
from dragoman.text.script import token_spans

_SAME_SPELLING_BONUS = 0.3
_MIN_SCORE_FOR_UNLINKED = 0.3


def token_alignment(attention: Array) -> Array:
    """Turn a path's attention (tokens + 1, layers, source) into a weight for each (token, source token).

    The lower layers look at the source of the token that they read (Chen et al. 2020), and the upper layers
    at that of the token that they write next (Garg et al. 2019).
    """
    middle = max(1, attention.shape[1] // 2)
    while_reading = attention[1:, :middle].mean(axis=1)
    weights: Array = 2 * while_reading + writing_attention(attention[:-1])
    return weights


def link_words(source: str, encoded: EncodedRequest, decoded: DecodedText, weights: Array) -> list[Link]:
    """Link each word of a translation to a source word, given `token_alignment`'s weights."""
    source_words = token_spans(source)
    target_words = token_spans(decoded.spelling.text)
    if not source_words or not target_words:
        return []
    end = len(encoded.ids) - 1
    # The prompt and the end token draw much attention, and translate nothing.
    weights = weights[:, end - len(encoded.subwords) : end]
    weights = weights / (weights.sum(axis=1, keepdims=True) + 1e-9)
    scores = target_shares(target_words, decoded) @ weights @ _source_shares(source_words, encoded)
    # A source word that many target words look at counts for less with each of them.
    scores /= np.sqrt(scores.sum(axis=0) + 0.1)
    source_texts = np.array([source[slice(*span)].lower() for span in source_words])
    target_texts = np.array([decoded.text[slice(*span)].lower() for span in target_words])
    scores += _SAME_SPELLING_BONUS * (target_texts[:, None] == source_texts)

    pairs = set(enumerate(scores.argmax(axis=1).tolist()))
    linked = {column for _, column in pairs}
    for column, row in enumerate(scores.argmax(axis=0).tolist()):
        if column not in linked and scores[row, column] > _MIN_SCORE_FOR_UNLINKED:
            pairs.add((row, column))
    return [Link(source_words[column], target_words[row]) for row, column in sorted(pairs)]


def _source_shares(words: list[Span], encoded: EncodedRequest) -> Array:
    """Return (subwords, words), with each subword's weight shared among the words that it overlaps."""
    shares = np.zeros((len(encoded.subwords), len(words)))
    for subword, span in enumerate(encoded.source_spans()):
        overlapping = overlapping_tokens(words, span)
        shares[subword, overlapping.start : overlapping.stop] = 1 / max(1, len(overlapping))
    return shares


def target_shares(words: list[Span], decoded: DecodedText) -> Array:
    """Return (words, tokens), whose rows take the mean over each word's tokens."""
    shares = np.zeros((len(words), len(decoded.token_ends)))
    for word, span in enumerate(words):
        start, end = decoded.spelling.map_backward(span)
        first = bisect_right(decoded.token_ends, start)
        last = max(first, bisect_right(decoded.token_ends, end - 1))
        shares[word, first : last + 1] = 1 / (last + 1 - first)
    return shares
