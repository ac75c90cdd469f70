"""Word alignment of a corpus: stems, sampling in both directions, a vote, and symmetrisation."""

import logging
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dragoman.alignment.gibbs import AlignmentModel, DirectedCorpus, GibbsChain
from dragoman.alignment.links import LINK
from dragoman.alignment.symmetrisation import symmetrise
from dragoman.kernels.jit import kernel
from dragoman.kernels.ragged import Array, Ragged, concatenate, gather, lengths_to_offsets
from dragoman.util.progress import Advance, track_progress
from dragoman.util.threads import interleave, parallel_map

log = logging.getLogger("dragoman")

MAX_SENTENCE_TOKENS = 1000
_STEM = 4
_CHAINS = 2  # for each direction
_VOTES = 15  # for each chain
# Sampling holds four bytes for each pair of words that meet, so a large corpus is aligned in blocks.
_CELLS_AT_ONCE = 150_000_000


def align_words(
    source: Ragged,
    target: Ragged,
    source_words: Sequence[str],
    target_words: Sequence[str],
    seed: int,
    threads: int,
    effort: float = 1.0,
) -> Ragged:
    """The links (LINK) of each sentence pair. Sentences are rows of indices into the lists of words.

    With less `effort` they come sooner, and are rougher.
    """
    too_long = np.maximum(source.lengths(), target.lengths()) > MAX_SENTENCE_TOKENS
    if too_long.any():
        log.warning(
            f"{too_long.sum():,} pairs have over {MAX_SENTENCE_TOKENS:,} tokens, and get no word links."
        )
    usable = ~too_long & (source.lengths() > 0) & (target.lengths() > 0)
    if not usable.any():
        return Ragged(np.empty(0, LINK), np.zeros_like(source.offsets))
    stems: dict[str, int] = {}
    source, target = _stem(source, usable, source_words, stems), _stem(target, usable, target_words, stems)
    cells = np.cumsum(source.lengths() * target.lengths())
    blocks = math.ceil(cells[-1] / _CELLS_AT_ONCE)
    bounds = [0, *np.searchsorted(cells, np.arange(1, blocks) * cells[-1] / blocks).tolist(), source.n_rows]
    with track_progress("Aligning words", blocks) as advance:
        return concatenate(
            _align_block(
                source.slice_rows(*block),
                target.slice_rows(*block),
                len(stems),
                seed,
                threads,
                effort,
                advance,
            )
            for block in pairwise(bounds)
        )


def _stem(sentences: Ragged, usable: Array, words: Sequence[str], stems: dict[str, int]) -> Ragged:
    """Both languages share one numbering, so that names and cognates are known by their equal numbers."""
    cut = (word.casefold()[:_STEM] if word[:_STEM].isalpha() else word.casefold() for word in words)
    numbers = np.array([stems.setdefault(stem, len(stems)) for stem in cut], np.int32)
    return gather(numbers[sentences.values], sentences.offsets[:-1], sentences.lengths() * usable)


def _schedule(sentences: int, effort: float) -> list[tuple[AlignmentModel, bool]]:
    """Each sweep's model, and whether it votes. A larger corpus settles in fewer sweeps."""
    sweeps = max(8, min(200, round(effort * 5000 / math.sqrt(sentences))))
    voting = set(np.linspace(sweeps // 4, sweeps - 1, _VOTES).round())
    warming = [
        (level, False)
        for level in (AlignmentModel.IBM1, AlignmentModel.HMM)
        for _ in range(max(3, sweeps // 4))
    ]
    return warming + [(AlignmentModel.FERTILITY, sweep in voting) for sweep in range(sweeps)]


def _align_block(
    source: Ragged, target: Ragged, stems: int, seed: int, threads: int, effort: float, advance: Advance
) -> Ragged:
    cells, is_cognate = _number_word_pairs(source, target, stems)
    grids = [DirectedCorpus(source, target, cells, True)] * _CHAINS + [
        DirectedCorpus(target, source, cells, False)
    ] * _CHAINS
    chains = list(
        parallel_map(lambda n: GibbsChain(grids[n], is_cognate, stems, [seed, n]), range(len(grids)), threads)
    )
    schedule = _schedule(source.n_rows, effort)
    for _ in interleave([chain.run(schedule) for chain in chains], threads):
        advance(1 / len(schedule) / len(chains))
    forward, reverse = parallel_map(_majority, (chains[:_CHAINS], chains[_CHAINS:]), threads)
    return symmetrise(Ragged(forward, target.offsets), Ragged(reverse, source.offsets))


def _number_word_pairs(source: Ragged, target: Ragged, stems: int) -> tuple[Ragged, Array]:
    """Number the pairs of stems that meet in a sentence pair, so that sampling needs no hash look-ups."""
    offsets = lengths_to_offsets(source.lengths() * target.lengths())
    cells = Ragged(np.empty(offsets[-1], np.int32), offsets)
    latest, cognates = np.full((2, stems), -1, np.int32)
    by_word = np.argsort(source.values, kind="stable")
    count = _number_cells(source, target, by_word, source.row_indices(), latest, cells, cognates)
    is_cognate = np.zeros(count, bool)
    is_cognate[cognates[cognates >= 0]] = True
    return cells, is_cognate


@kernel
def _number_cells(
    source: Ragged,
    target: Ragged,
    by_word: Array,
    pairs: Array,
    latest: Array,
    cells: Ragged,
    cognates: Array,
) -> int:
    """One source word at a time; `latest` has the last number that each target word was given."""
    count, first_of_word, word = 0, 0, -1
    for position in by_word:
        if source.values[position] != word:
            word, first_of_word = source.values[position], count
        pair = pairs[position]
        others = target.values[target.offsets[pair] : target.offsets[pair + 1]]
        row = cells.offsets[pair] + (position - source.offsets[pair]) * len(others)
        for column, other in enumerate(others):
            if latest[other] < first_of_word:
                latest[other] = count
                if other == word:
                    cognates[word] = count
                count += 1
            cells.values[row + column] = latest[other]
    return count


def _majority(chains: Sequence[GibbsChain]) -> Array:
    votes = np.stack([vote for chain in chains for vote in chain.votes])
    winners = np.empty(votes.shape[1], np.int16)
    _count_votes(votes, np.zeros(MAX_SENTENCE_TOKENS + 1, np.int32), winners)
    return winners


@kernel
def _count_votes(votes: Array, tally: Array, winners: Array) -> None:
    for word in range(len(winners)):
        most = 0
        for link in votes[:, word]:
            tally[link + 1] += 1
            if tally[link + 1] >= most:
                most, winners[word] = tally[link + 1], link
        for link in votes[:, word]:
            tally[link + 1] = 0
