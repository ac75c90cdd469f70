"""How well sentences fit together, as log odds against chance. Tuned on Text+Berg's dev article."""

from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences.dictionary import Table
from dragoman.alignment.sentences.lattice import GAPS, Band, word_evidence
from dragoman.kernels.ragged import Array, Ragged


class Weights(NamedTuple):
    words: float = 0.5
    length: float = 1.3
    spread: float = 0.1  # of the log of the ratio of lengths, for long sentences
    short_spread: float = 1.5
    gap: float = -1.7
    gap_opening: float = -4.0
    joining: float = -2.2  # for each sentence of a bead past the first two
    both_joining: float = 0.5
    running_on: float = 1.5
    same_ending: float = 0.5
    new_block: float = -1.5


WEIGHTS = Weights()
_PADDING, _TAILS, _CHANCE_SPREAD = 4, 4, 1.0
_STRAY_TIMES, _CHANCE_SECONDS = 0.1, 6.0


class Side(NamedTuple):
    words: Ragged
    lengths: Array  # of all before each sentence, with one more at the end
    joins: Array  # likewise summed: the odds that each sentence goes with the one before
    endings: Array
    times: Array | None  # each sentence's start and end

    def coarser(self, step: int) -> "Side":
        kept = np.append(np.arange(0, self.words.n_rows, step), self.words.n_rows)
        return Side(
            Ragged(self.words.values, self.words.offsets[kept]),
            self.lengths[kept],
            np.zeros(len(kept)),
            np.zeros(len(kept) - 1, int),
            None,
        )


class Clock(NamedTuple):
    """From the source's time to the target's."""

    rate: float
    offset: float
    error: float


def length_distance(ours: Array, theirs: Array, ratio: float, spread: float = 0.0) -> tuple[Array, Array]:
    """By how many standard deviations the target is too long, and that deviation."""
    ours, theirs = ours * ratio**0.5 + _PADDING, theirs / ratio**0.5 + _PADDING
    deviation = np.sqrt(max(spread, WEIGHTS.spread) ** 2 + WEIGHTS.short_spread**2 * 2 / (ours + theirs))
    return np.log(theirs / ours) / deviation, deviation


def length_evidence(ours: Array, theirs: Array, ratio: float, spread: float = 0.0) -> Array:
    distance, deviation = length_distance(ours, theirs, ratio, spread)
    evidence: Array = np.log(_CHANCE_SPREAD / deviation) - (_TAILS + 1) / 2 * np.log1p(distance**2 / _TAILS)
    return evidence


def bead_scores(
    source: Side,
    target: Side,
    tables: tuple[Table, Table],
    ratio: float,
    clock: Clock | None,
    band: Band,
    shapes: Array,
    spread: float,
) -> Array:
    scores = word_evidence(source.words, target.words, tables, band, shapes) * WEIGHTS.words
    scores[:, :GAPS] = WEIGHTS.gap
    i = np.repeat(np.arange(len(band.low)), band.high - band.low)
    j = np.arange(len(i)) - band.offsets[i] + band.low[i]
    endings = WEIGHTS.same_ending * np.where(source.endings[i - 1] == target.endings[j - 1], 1, -1)
    for shape, (ours, theirs) in list(enumerate(shapes))[GAPS:]:
        first, other = (
            np.clip(i - ours, 0, source.words.n_rows - 1),
            np.clip(j - theirs, 0, target.words.n_rows - 1),
        )
        lengths = source.lengths[i] - source.lengths[first], target.lengths[j] - target.lengths[other]
        joins = source.joins[i] - source.joins[first + 1] + target.joins[j] - target.joins[other + 1]
        prior = WEIGHTS.joining * (ours + theirs - 2) + WEIGHTS.both_joining * (min(ours, theirs) > 1)
        scores[:, shape] += (
            WEIGHTS.length * length_evidence(*lengths, ratio, spread) + joins + endings + prior
        )
        if clock and source.times is not None and target.times is not None:
            for edge, (at, its) in enumerate(((first, other), (i - 1, j - 1))):
                late = np.abs(source.times[at, edge] * clock.rate + clock.offset - target.times[its, edge])
                scores[:, shape] += np.log(
                    _CHANCE_SECONDS / clock.error * np.exp(-late / clock.error) + _STRAY_TIMES
                )
    return scores
