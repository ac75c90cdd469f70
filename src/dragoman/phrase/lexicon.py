"""Word translation probabilities, counted from links (Koehn et al. 2003, section 4.4)."""

from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged, offsets_of

NULL = -1
_DECIMALS = 7  # Moses scores phrases with values rounded so


class Side(NamedTuple):
    """One language of a word-aligned corpus."""

    sentences: Ragged
    links: Ragged  # for each token of the corpus, the sorted positions that it is linked to in its pair
    positions: Array  # int16: each token's position in its sentence


class Lexicon(NamedTuple):
    """w(word | given), sorted by given word and then by word. Either may be NULL."""

    given: Array
    word: Array
    probability: Array


def sides(source: Ragged, target: Ragged, links: Ragged) -> tuple[Side, Side]:
    pair = links.row_of_each_value()

    def side(sentences: Ragged, own: Array, other: Array) -> Side:
        tokens = sentences.offsets[pair] + own
        counts = np.bincount(tokens, minlength=len(sentences.values))
        linked_to = Ragged(other[np.argsort(tokens << 16 | other)], offsets_of(counts))
        positions = np.arange(len(counts)) - np.repeat(sentences.offsets[:-1], sentences.lengths())
        return Side(sentences, linked_to, positions.astype(np.int16))

    source_positions, target_positions = links.values["source"], links.values["target"]
    return side(source, source_positions, target_positions), side(target, target_positions, source_positions)


def count_lexicon(predicted: Side, given: Side) -> tuple[Lexicon, Array]:
    """The lexicon, and for each predicted token the log of its mean w over the words it is linked to."""
    words, given_words = predicted.sentences.values, given.sentences.values
    link_counts = predicted.links.lengths()
    linked, unlinked = predicted.links.row_of_each_value(), np.flatnonzero(link_counts == 0)
    first_given = given.sentences.offsets[predicted.sentences.row_of_each_value()[linked]]
    left_out = given_words[given.links.lengths() == 0]
    tokens = np.concatenate([linked, unlinked])
    event_given = np.concatenate(
        [given_words[first_given + predicted.links.values], np.full(len(unlinked), NULL), left_out]
    )
    event_word = np.concatenate([words[tokens], np.full(len(left_out), NULL)])
    keys = (event_given - NULL) << 32 | (event_word - NULL)
    keys, entry_of_event, counts = np.unique(keys, return_inverse=True, return_counts=True)
    totals = np.bincount(keys >> 32, counts)
    probability = np.maximum(np.round(counts / totals[keys >> 32], _DECIMALS), 10.0**-_DECIMALS)
    sums = np.bincount(tokens, probability[entry_of_event[: len(tokens)]], len(words))
    lexicon = Lexicon((keys >> 32) + NULL, (keys & 0xFFFFFFFF) + NULL, probability)
    return lexicon, np.log(sums / np.maximum(link_counts, 1))
