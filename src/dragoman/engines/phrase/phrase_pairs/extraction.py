"""Phrase pairs that are consistent with the word alignment (Koehn et al. 2003) are counted as in Moses.

A token is an index into all the words of one side of the corpus, and a position is an index into a sentence.
"""

from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.features import DISCONTINUOUS, MONOTONE, N_ORIENTATIONS, NEXT, SWAP
from dragoman.engines.phrase.phrase_pairs.lexical_table import AlignedCorpus, AlignedSide
from dragoman.kernels.hashing import extend_hash, hash_slice
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array

MAX_PHRASE_LENGTH = 8  # A word's links within a phrase then fit in a byte, and a phrase's in eight.

_EXPECTED_PAIRS_PER_TOKEN = 8
_BEYOND_ANY_SENTENCE = 1 << 20
_SPANS = [("source_start", "i4"), ("target_start", "i4"), ("source_length", "u1"), ("target_length", "u1")]
_OCCURRENCE = np.dtype([*_SPANS, ("previous_orientation", "u1"), ("next_orientation", "u1")], align=True)
_ALIGNMENT_COUNT = np.dtype([("key", "u8"), ("count", "i4"), ("first", "i4")])
PAIR = np.dtype(
    [
        ("source_hash", "i8"),
        ("target_hash", "i8"),
        ("count", "i4"),
        ("in_domain_count", "i4"),
        ("orientations", "i4", (2 * N_ORIENTATIONS,)),  # counts, in the order of the reordering features
        ("source_links_start", "i4"),  # the token where the source phrase occurs with its commonest links
        *_SPANS,  # the tokens where the pair occurs with the target phrase's commonest links
    ],
    align=True,
)


def _lexicographic_ranks() -> Array:
    """Return, for each set of positions as a bit mask, its rank when sets are compared as sorted lists."""
    by_positions = sorted(range(256), key=lambda mask: [bit for bit in range(8) if mask >> bit & 1])
    return np.argsort(by_positions).astype(np.uint64)


_MASK_RANKS = _lexicographic_ranks()


class PhraseSelection(NamedTuple):
    """The source phrases whose pairs are to be extracted."""

    starts: Array  # the tokens at which they begin, in order
    min_length: int
    max_length: int
    max_target_length: int


def count_pairs(corpus: AlignedCorpus, selection: PhraseSelection, in_domain_start: int = 0) -> Array:
    """Return the distinct pairs (PAIR) of some phrases. Tokens from `in_domain_start` are in-domain."""
    sentences = np.searchsorted(corpus.source.sentences.offsets, selection.starts, side="right") - 1
    capacity = 1 + _EXPECTED_PAIRS_PER_TOKEN * len(sentences)
    while True:
        occurrences = np.empty(capacity, _OCCURRENCE)
        keys = np.empty(capacity, np.int64)
        n_occurrences = _extract(corpus, selection, sentences, occurrences, keys)
        if n_occurrences <= capacity:
            break
        capacity = n_occurrences

    # Sorting by hash brings the occurrences of each pair together.
    keys = keys[:n_occurrences]
    order = np.argsort(keys)
    if n_occurrences:
        bounds = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-2))
    else:
        bounds = np.zeros(1, np.int64)
    pairs = np.zeros(len(bounds) - 1, PAIR)
    alignments = np.empty(int(np.diff(bounds).max(initial=0)), _ALIGNMENT_COUNT)
    _merge_occurrences(corpus, occurrences, order, bounds, alignments, in_domain_start, pairs)
    return pairs


@kernel
def _extract(
    corpus: AlignedCorpus, selection: PhraseSelection, sentences: Array, occurrences: Array, keys: Array
) -> int:
    """Return the number of occurrences, and record as many as there is room for."""
    n_occurrences = 0
    max_target_length = selection.max_target_length
    for index, start in enumerate(selection.starts):
        sentence = sentences[index]
        stop = min(start + selection.max_length, corpus.source.sentences.offsets[sentence + 1])
        # The source tokens from `start` to `last` are linked to target positions from `low` to `high`.
        low = _BEYOND_ANY_SENTENCE
        high = -1
        for last in range(start, stop):
            if _is_linked(corpus.source, last):
                first_link, last_link = _link_range(corpus.source, last)
                low = min(low, first_link)
                high = max(high, last_link)
            if high - low >= max_target_length:
                break
            is_selected = high >= 0 and last - start + 1 >= selection.min_length
            if is_selected and _is_consistent(corpus, sentence, start, last, low, high):
                tight_pair = (start, last, low, high)
                n_occurrences = _record_extensions(
                    corpus, sentence, tight_pair, max_target_length, occurrences, keys, n_occurrences
                )
    return n_occurrences


@subkernel
def _is_linked(side: AlignedSide, token: int) -> bool:
    return bool(side.links.offsets[token] < side.links.offsets[token + 1])


@subkernel
def _link_range(side: AlignedSide, token: int) -> tuple[int, int]:
    links = side.links
    return as_int(links.values[links.offsets[token]]), as_int(links.values[links.offsets[token + 1] - 1])


@subkernel
def _is_consistent(corpus: AlignedCorpus, sentence: int, start: int, last: int, low: int, high: int) -> bool:
    """Tell whether all links from the target positions low..high lead into the source tokens start..last."""
    source_offset = corpus.source.sentences.offsets[sentence]
    target_offset = corpus.target.sentences.offsets[sentence]
    for token in range(target_offset + low, target_offset + high + 1):
        if _is_linked(corpus.target, token):
            first_link, last_link = _link_range(corpus.target, token)
            if source_offset + first_link < start or source_offset + last_link > last:
                return False
    return True


@subkernel
def _record_extensions(
    corpus: AlignedCorpus,
    sentence: int,
    tight_pair: tuple[int, int, int, int],
    max_length: int,
    occurrences: Array,
    keys: Array,
    n_occurrences: int,
) -> int:
    """Record a pair once for each way of taking in unlinked target words at its edges."""
    start, last, low, high = tight_pair
    source_offset = corpus.source.sentences.offsets[sentence]
    target_offset = corpus.target.sentences.offsets[sentence]
    sentence_length = corpus.target.sentences.offsets[sentence + 1] - target_offset
    before = start - source_offset - 1  # These are the source positions next to the phrase.
    after = last - source_offset + 1
    for left in range(low, max(-1, high - max_length), -1):
        if left < low and _is_linked(corpus.target, target_offset + left):
            break
        for right in range(high, min(sentence_length, left + max_length)):
            if right > high and _is_linked(corpus.target, target_offset + right):
                break
            if n_occurrences < len(occurrences):
                occurrence = occurrences[n_occurrences]
                occurrence.source_start = start
                occurrence.source_length = last - start + 1
                occurrence.target_start = target_offset + left
                occurrence.target_length = right - left + 1
                occurrence.previous_orientation = _orientation(corpus, sentence, left - 1, before, after)
                occurrence.next_orientation = _orientation(corpus, sentence, right + 1, after, before)
                source_hash = _hash_phrase(corpus.source, start, occurrence.source_length)
                target_hash = _hash_phrase(corpus.target, occurrence.target_start, occurrence.target_length)
                keys[n_occurrences] = extend_hash(source_hash, target_hash >> 1)
            n_occurrences += 1
    return n_occurrences


@subkernel
def _hash_phrase(side: AlignedSide, start: int, length: int) -> int:
    return hash_slice(side.sentences.values, as_int(start), as_int(start + length))


@subkernel
def _orientation(
    corpus: AlignedCorpus, sentence: int, target_position: int, monotone_corner: int, swap_corner: int
) -> int:
    """Return the word-based orientation: which of two source positions a neighbouring word is linked to."""
    source_offsets = corpus.source.sentences.offsets
    target_offsets = corpus.target.sentences.offsets
    links = corpus.target.links
    token = target_offsets[sentence] + target_position
    is_monotone = False
    is_swap = False
    if target_position < 0:
        is_monotone = monotone_corner < 0
    elif token == target_offsets[sentence + 1]:
        is_monotone = source_offsets[sentence] + monotone_corner == source_offsets[sentence + 1]
    else:
        for link in range(links.offsets[token], links.offsets[token + 1]):
            is_monotone |= links.values[link] == monotone_corner
            is_swap |= links.values[link] == swap_corner
    if is_monotone == is_swap:
        return DISCONTINUOUS
    return MONOTONE if is_monotone else SWAP


@kernel
def _merge_occurrences(
    corpus: AlignedCorpus,
    occurrences: Array,
    order: Array,
    bounds: Array,
    alignments: Array,
    in_domain_start: int,
    pairs: Array,
) -> None:
    """Fill in each pair from its occurrences, which `order[bounds[pair] : bounds[pair + 1]]` lists."""
    for index in range(len(pairs)):
        pair = pairs[index]
        group = order[bounds[index] : bounds[index + 1]]
        pair.count = len(group)
        for member in group:
            occurrence = occurrences[member]
            if occurrence.source_start >= in_domain_start:
                pair.in_domain_count += 1
            pair.orientations[occurrence.previous_orientation] += 1
            pair.orientations[NEXT + occurrence.next_orientation] += 1
        typical = occurrences[group[0]]
        # The loop has the callee inlined once, which compiles faster than two calls.
        for by_target in (False, True):
            if len(group) > 1:
                typical = occurrences[
                    _find_commonest_alignment(corpus, occurrences, group, by_target, alignments)
                ]
            if not by_target:
                pair.source_links_start = typical.source_start
        pair.source_start = typical.source_start
        pair.source_length = typical.source_length
        pair.target_start = typical.target_start
        pair.target_length = typical.target_length
        pair.source_hash = _hash_phrase(corpus.source, typical.source_start, typical.source_length)
        pair.target_hash = _hash_phrase(corpus.target, typical.target_start, typical.target_length)


@subkernel
def _find_commonest_alignment(
    corpus: AlignedCorpus, occurrences: Array, group: Array, by_target: bool, alignments: Array
) -> int:
    """Return the first occurrence that has the pair's commonest word alignment.

    As in Moses, the greatest alignment wins a tie, so it matters from which side they are compared.
    """
    n_alignments = 0
    for member in group:
        occurrence = occurrences[member]
        source_start = occurrence.source_start
        target_start = occurrence.target_start
        if by_target:
            key = _alignment_key(
                corpus.target, target_start, occurrence.target_length, corpus.source, source_start
            )
        else:
            key = _alignment_key(
                corpus.source, source_start, occurrence.source_length, corpus.target, target_start
            )
        index = 0
        while index < n_alignments and alignments[index].key != key:
            index += 1
        alignment = alignments[index]
        if index == n_alignments:
            alignment.key = key
            alignment.count = 0
            alignment.first = member
            n_alignments += 1
        alignment.count += 1
        alignment.first = min(alignment.first, member)
    best = alignments[0]
    for index in range(1, n_alignments):
        other = alignments[index]
        if other.count > best.count or (other.count == best.count and other.key > best.key):
            best = other
    return as_int(best.first)


@subkernel
def _alignment_key(
    side: AlignedSide, start: int, length: int, other_side: AlignedSide, other_start: int
) -> np.uint64:
    """Pack the links of a phrase's words into a byte each, so that keys compare as lists of links do."""
    key = np.uint64(0)
    for token in range(start, start + length):
        key = key << np.uint64(8) | _MASK_RANKS[_link_mask(side, token, other_side.positions[other_start])]
    return key


@subkernel
def _link_mask(side: AlignedSide, token: int, other_position: int) -> int:
    """Return a token's links as bits, where bit 0 is `other_position` in the other sentence."""
    mask = 0
    for link in range(side.links.offsets[token], side.links.offsets[token + 1]):
        mask |= 1 << (side.links.values[link] - other_position)
    return mask


def sum_phrases(values: Array, starts: Array, lengths: Array) -> Array:
    """Sum `values` [token] over the tokens of each phrase."""
    sums = np.zeros(len(starts), values.dtype)
    _sum_phrases(values, np.ascontiguousarray(starts), np.ascontiguousarray(lengths), sums)
    return sums


@kernel
def _sum_phrases(values: Array, starts: Array, lengths: Array, sums: Array) -> None:
    for phrase in range(len(sums)):
        for token in range(starts[phrase], starts[phrase] + lengths[phrase]):
            sums[phrase] += values[token]


@kernel
def fill_link_masks(corpus: AlignedCorpus, pairs: Array, masks: Array) -> None:
    """Write the links of each target word of each pair in turn, as a bit mask over its source phrase."""
    n_filled = 0
    for index in range(len(pairs)):
        pair = pairs[index]
        for token in range(pair.target_start, pair.target_start + pair.target_length):
            masks[n_filled] = _link_mask(corpus.target, token, corpus.source.positions[pair.source_start])
            n_filled += 1
