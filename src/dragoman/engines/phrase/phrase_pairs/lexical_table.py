"""A corpus with its word links, and the word translation probabilities in it (Koehn et al. 2003)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array, Ragged, lengths_to_offsets
from dragoman.kernels.spilling import SpillFolder, count_keys, save_parts
from dragoman.util.storage import load_arrays
from dragoman.util.threads import chunk_ranges

NULL = -1
_DECIMALS = 7  # Moses scores phrases with values rounded so
_PAIRS_AT_ONCE = 50_000
_WORTH_OF_ALL_TEXT = 8.0  # in occurrences on topic


class LinkedText(NamedTuple):
    source: Ragged
    target: Ragged
    links: Ragged  # LINK
    words: tuple[Sequence[str], Sequence[str]]


class AlignedSide(NamedTuple):
    """One language of a word-aligned corpus."""

    sentences: Ragged
    links: Ragged  # for each token of the corpus, the sorted positions that it is linked to in its pair
    positions: Array  # int16: each token's position in its sentence

    def part(self, start: int, stop: int) -> "AlignedSide":
        first, end = self.sentences.offsets[[start, stop]]
        return AlignedSide(
            self.sentences.slice_rows(start, stop),
            self.links.slice_rows(first, end),
            self.positions[first:end],
        )


class AlignedCorpus(NamedTuple):
    source: AlignedSide
    target: AlignedSide


class LexicalTable(NamedTuple):
    """w(word | given), sorted by given word and then by word. Either may be NULL."""

    given: Array
    word: Array
    probability: Array
    weights: Array  # float32, for each predicted token: the log of its mean w over the words it is linked to


def index_links(source: Ragged, target: Ragged, links: Ragged, spill: SpillFolder) -> AlignedCorpus:
    def side(sentences: Ragged, pair: Array, own: Array, other: Array) -> AlignedSide:
        tokens = sentences.offsets[pair] + own
        counts = np.bincount(tokens, minlength=len(sentences.values))
        linked_to = Ragged(other[np.argsort(tokens << 16 | other)], lengths_to_offsets(counts))
        positions = np.arange(len(counts)) - np.repeat(sentences.offsets[:-1], sentences.lengths())
        return AlignedSide(sentences, linked_to, positions.astype(np.int16))

    def part(rows: tuple[int, int]) -> AlignedCorpus:
        own = links.slice_rows(*rows)
        pair, left, right = own.row_indices(), own.values["source"], own.values["target"]
        return AlignedCorpus(
            side(source.slice_rows(*rows), pair, left, right),
            side(target.slice_rows(*rows), pair, right, left),
        )

    save_parts(map(part, chunk_ranges(links.n_rows, _PAIRS_AT_ONCE)), folder := spill.folder())
    return load_arrays(AlignedCorpus, folder)


def favour_topic(on_topic: Array, all_on_topic: Array, in_all_text: Array) -> Array:
    """A probability from counts on topic, with that in all the text as its prior (Bacchiani et al. 2004)."""
    chances: Array = (on_topic + _WORTH_OF_ALL_TEXT * in_all_text) / (all_on_topic + _WORTH_OF_ALL_TEXT)
    return chances


def estimate_lexical_table(
    predicted: AlignedSide, given: AlignedSide, in_domain: range | None = None
) -> LexicalTable:
    """Estimate word translation probabilities. In a mixed corpus, the `in_domain` rows count for more."""
    keys, counts = count_keys(events for events, _, _ in _events(predicted, given))
    probability = counts / np.bincount(keys >> 32, counts)[keys >> 32]
    if in_domain is not None:
        own_sides = (side.part(in_domain.start, in_domain.stop) for side in (predicted, given))
        own_keys, own_counts = count_keys(events for events, _, _ in _events(*own_sides))
        counts = np.bincount(np.searchsorted(keys, own_keys), own_counts, len(keys))
        probability = favour_topic(counts, np.bincount(keys >> 32, counts)[keys >> 32], probability)
    probability = np.maximum(np.round(probability, _DECIMALS), 10.0**-_DECIMALS)
    weights = []
    for events, tokens, link_counts in _events(predicted, given):
        sums = np.bincount(tokens, probability[np.searchsorted(keys, events[: len(tokens)])])
        weights.append(np.log(sums / np.maximum(link_counts, 1)).astype(np.float32))
    return LexicalTable((keys >> 32) + NULL, (keys & 0xFFFFFFFF) + NULL, probability, np.concatenate(weights))


def _events(whole: AlignedSide, whole_given: AlignedSide) -> Iterator[tuple[Array, Array, Array]]:
    """By parts: a key for each link or lack of one, the token of those that have one, each token's links."""
    for rows in chunk_ranges(whole.sentences.n_rows, _PAIRS_AT_ONCE):
        predicted, given = whole.part(*rows), whole_given.part(*rows)
        words, given_words = predicted.sentences.values, given.sentences.values
        link_counts = predicted.links.lengths()
        linked, unlinked = predicted.links.row_indices(), np.flatnonzero(link_counts == 0)
        first_given = given.sentences.offsets[predicted.sentences.row_indices()[linked]]
        left_out = given_words[given.links.lengths() == 0]
        tokens = np.concatenate([linked, unlinked])
        event_given = np.concatenate(
            [given_words[first_given + predicted.links.values], np.full(len(unlinked), NULL), left_out]
        )
        event_word = np.concatenate([words[tokens], np.full(len(left_out), NULL)])
        yield (event_given - NULL) << 32 | (event_word - NULL), tokens, link_counts
