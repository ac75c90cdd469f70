"""Finding and counting the phrase pairs that word links allow (Koehn et al. 2003), as Moses does."""

from typing import NamedTuple

import numpy as np

from dragoman.engines.phrase.features import DISCONTINUOUS, MONOTONE, NEXT, SWAP
from dragoman.engines.phrase.phrase_pairs.lexical_table import AlignedCorpus, AlignedSide
from dragoman.kernels.hashing import extend_hash, hash_slice
from dragoman.kernels.jit import as_int, kernel, subkernel
from dragoman.kernels.ragged import Array

MAX_PHRASE_LENGTH = 8  # a word's links within a phrase fit in a byte, and a phrase's in eight

_USUAL_PAIRS_AT_A_TOKEN = 8
_PLACE = [("source_at", "i4"), ("target_at", "i4"), ("source_length", "u1"), ("target_length", "u1")]
_OCCURRENCE = np.dtype([*_PLACE, ("previous", "u1"), ("next", "u1")], align=True)
PAIR = np.dtype(
    [
        ("source_hash", "i8"),
        ("target_hash", "i8"),
        ("count", "i4"),
        ("on_topic", "i4"),  # of those, in text like that which is to be translated
        ("orientations", "i4", (6,)),
        ("source_links_at", "i4"),  # where the source phrase occurs with its commonest links
        *_PLACE,  # where the pair occurs with the target phrase's commonest links
    ],
    align=True,
)


def _lexicographic_ranks() -> Array:
    """For each set of positions as a bit mask, its rank when sets are compared as sorted lists."""
    by_positions = sorted(range(256), key=lambda mask: [bit for bit in range(8) if mask >> bit & 1])
    return np.argsort(by_positions).astype(np.uint64)


_RANK = _lexicographic_ranks()


class PhraseSelection(NamedTuple):
    """Some source phrases."""

    starts: Array  # the tokens at which they begin, in order
    shortest: int
    longest: int
    longest_target: int


def count_pairs(corpus: AlignedCorpus, wanted: PhraseSelection, first_on_topic: int = 0) -> Array:
    """Their distinct pairs (PAIR). Source tokens from `first_on_topic` on are on topic."""
    rows = np.searchsorted(corpus.source.sentences.offsets, wanted.starts, side="right") - 1
    count = room = 0
    while not room or count > room:
        room = count or 1 + _USUAL_PAIRS_AT_A_TOKEN * len(rows)
        occurrences, keys = np.empty(room, _OCCURRENCE), np.empty(room, np.int64)
        count = _extract(corpus, wanted, rows, occurrences, keys)
    keys = keys[:count]
    by_key = np.argsort(keys)
    bounds = np.flatnonzero(np.diff(keys[by_key], prepend=-1, append=-2)) if count else np.zeros(1, np.int64)
    pairs = np.zeros(len(bounds) - 1, PAIR)
    patterns = np.empty(
        int(np.diff(bounds).max(initial=0)), [("key", "u8"), ("count", "i4"), ("first", "i4")]
    )
    _merge(corpus, occurrences, by_key, bounds, patterns, first_on_topic, pairs)
    return pairs


@kernel
def _extract(corpus: AlignedCorpus, wanted: PhraseSelection, rows: Array, found: Array, keys: Array) -> int:
    """Return the number of occurrences, and record as many as there is room for."""
    count, limit = 0, wanted.longest_target
    for number, start in enumerate(wanted.starts):
        pair, low, high = rows[number], 1 << 20, -1
        for end in range(start, min(start + wanted.longest, corpus.source.sentences.offsets[pair + 1])):
            if _is_linked(corpus.source, end):
                first, last = _link_range(corpus.source, end)
                low, high = min(low, first), max(high, last)
            if high - low >= limit:
                break
            is_wanted = high >= 0 and end - start + 1 >= wanted.shortest
            if is_wanted and _is_closed(corpus, pair, start, end, low, high):
                count = _widen(corpus, pair, (start, end, low, high), limit, found, keys, count)
    return count


@subkernel
def _is_linked(side: AlignedSide, token: int) -> bool:
    return bool(side.links.offsets[token] < side.links.offsets[token + 1])


@subkernel
def _link_range(side: AlignedSide, token: int) -> tuple[int, int]:
    links = side.links
    return as_int(links.values[links.offsets[token]]), as_int(links.values[links.offsets[token + 1] - 1])


@subkernel
def _is_closed(corpus: AlignedCorpus, pair: int, start: int, end: int, low: int, high: int) -> bool:
    """Whether no link leads from the target words low..high out of the source tokens start..end."""
    source_first, target_first = corpus.source.sentences.offsets[pair], corpus.target.sentences.offsets[pair]
    for token in range(target_first + low, target_first + high + 1):
        if _is_linked(corpus.target, token):
            first, last = _link_range(corpus.target, token)
            if source_first + first < start or source_first + last > end:
                return False
    return True


@subkernel
def _widen(
    corpus: AlignedCorpus,
    pair: int,
    core: tuple[int, int, int, int],
    max_length: int,
    found: Array,
    keys: Array,
    count: int,
) -> int:
    """Record the pair once for each way of taking in unlinked target words at its edges."""
    start, end, low, high = core
    source_first, target_first = corpus.source.sentences.offsets[pair], corpus.target.sentences.offsets[pair]
    target_length = corpus.target.sentences.offsets[pair + 1] - target_first
    before, after = start - source_first - 1, end - source_first + 1
    for left in range(low, max(-1, high - max_length), -1):
        if left < low and _is_linked(corpus.target, target_first + left):
            break
        for right in range(high, min(target_length, left + max_length)):
            if right > high and _is_linked(corpus.target, target_first + right):
                break
            if count < len(found):
                seen = found[count]
                seen.source_at, seen.source_length = start, end - start + 1
                seen.target_at, seen.target_length = target_first + left, right - left + 1
                seen.previous = _orientation(corpus, pair, left - 1, before, after)
                seen.next = _orientation(corpus, pair, right + 1, after, before)
                keys[count] = extend_hash(
                    _hash(corpus.source, start, seen.source_length),
                    _hash(corpus.target, seen.target_at, seen.target_length) >> 1,
                )
            count += 1
    return count


@subkernel
def _hash(side: AlignedSide, at: int, length: int) -> int:
    return hash_slice(side.sentences.values, as_int(at), as_int(at + length))


@subkernel
def _orientation(
    corpus: AlignedCorpus, pair: int, target: int, monotone_corner: int, swap_corner: int
) -> int:
    sources, targets, links = corpus.source.sentences, corpus.target.sentences, corpus.target.links
    token = targets.offsets[pair] + target
    monotone = swap = False
    if target < 0:
        monotone = monotone_corner < 0
    elif token == targets.offsets[pair + 1]:
        monotone = sources.offsets[pair] + monotone_corner == sources.offsets[pair + 1]
    else:
        for link in range(links.offsets[token], links.offsets[token + 1]):
            monotone |= links.values[link] == monotone_corner
            swap |= links.values[link] == swap_corner
    return DISCONTINUOUS if monotone == swap else MONOTONE if monotone else SWAP


@kernel
def _merge(
    corpus: AlignedCorpus,
    occurrences: Array,
    by_key: Array,
    bounds: Array,
    patterns: Array,
    first_on_topic: int,
    pairs: Array,
) -> None:
    for number in range(len(pairs)):
        group, pair = by_key[bounds[number] : bounds[number + 1]], pairs[number]
        pair.count = len(group)
        for member in group:
            pair.on_topic += occurrences[member].source_at >= first_on_topic
            pair.orientations[occurrences[member].previous] += 1
            pair.orientations[NEXT + occurrences[member].next] += 1
        seen = occurrences[group[0]]
        for of_target in (False, True):
            if len(group) > 1:
                seen = occurrences[_commonest_links(corpus, occurrences, group, of_target, patterns)]
            if not of_target:
                pair.source_links_at = seen.source_at
        pair.source_at, pair.source_length = seen.source_at, seen.source_length
        pair.target_at, pair.target_length = seen.target_at, seen.target_length
        pair.source_hash = _hash(corpus.source, seen.source_at, seen.source_length)
        pair.target_hash = _hash(corpus.target, seen.target_at, seen.target_length)


@subkernel
def _commonest_links(
    corpus: AlignedCorpus, occurrences: Array, group: Array, of_target: bool, patterns: Array
) -> int:
    """The first occurrence with the commonest pattern of links; the greatest pattern wins a tie."""
    kinds = 0
    for member in group:
        seen = occurrences[member]
        if of_target:
            key = _pattern(corpus.target, seen.target_at, seen.target_length, corpus.source, seen.source_at)
        else:
            key = _pattern(corpus.source, seen.source_at, seen.source_length, corpus.target, seen.target_at)
        kind = 0
        while kind < kinds and patterns[kind].key != key:
            kind += 1
        if kind == kinds:
            patterns[kind].key, patterns[kind].count, patterns[kind].first = key, 0, member
            kinds += 1
        patterns[kind].count += 1
        patterns[kind].first = min(patterns[kind].first, member)
    best = patterns[0]
    for kind in range(1, kinds):
        other = patterns[kind]
        if other.count > best.count or (other.count == best.count and other.key > best.key):
            best = other
    return as_int(best.first)


@subkernel
def _pattern(side: AlignedSide, at: int, length: int, other: AlignedSide, other_at: int) -> np.uint64:
    key = np.uint64(0)
    for token in range(at, at + length):
        key = key << np.uint64(8) | _RANK[_link_mask(side, token, other.positions[other_at])]
    return key


@subkernel
def _link_mask(side: AlignedSide, token: int, other_start: int) -> int:
    mask = 0
    for link in range(side.links.offsets[token], side.links.offsets[token + 1]):
        mask |= 1 << (side.links.values[link] - other_start)
    return mask


def sum_phrases(values: Array, starts: Array, lengths: Array) -> Array:
    """The sum of some tokens' values, for each phrase."""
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
    """For each target word of each pair in turn, its links as a bit mask over the source phrase."""
    filled = 0
    for number in range(len(pairs)):
        pair = pairs[number]
        for token in range(pair.target_at, pair.target_at + pair.target_length):
            masks[filled] = _link_mask(corpus.target, token, corpus.source.positions[pair.source_at])
            filled += 1
