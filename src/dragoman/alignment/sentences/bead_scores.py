"""A bead is scored by its words, lengths, punctuation and timing, as log odds against chance."""

from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences.dictionary import DictionaryPair
from dragoman.alignment.sentences.lattice import N_GAP_SHAPES, Band, cell_coordinates, lexical_log_odds
from dragoman.kernels.ragged import Array, Ragged

# These weights were tuned on the dev article of the Text+Berg corpus.
GAP_OPENING_SCORE = -4.0
CONTINUATION_SCORE = 1.5  # for merging a sentence that seems to continue the one before
BLOCK_START_SCORE = -1.5  # for merging a sentence that starts a paragraph with the one before
_GAP_SCORE = -1.7
_MERGE_SCORE = -2.2  # for each sentence of a bead past the first two
_MANY_TO_MANY_SCORE = 0.5
_SAME_ENDING_SCORE = 0.5
_LEXICAL_WEIGHT = 0.5
_LENGTH_WEIGHT = 1.3

# The log of the ratio of two lengths follows Student's t distribution, which is wider for short sentences.
_LONG_SENTENCE_STD = 0.1
_SHORT_SENTENCE_STD = 1.5
_UNRELATED_STD = 1.0
_DEGREES_OF_FREEDOM = 4
_LENGTH_PADDING = 4

_TIMING_OUTLIER_PROB = 0.1
_UNRELATED_SECONDS = 6.0


class EncodedText(NamedTuple):
    """One of the two texts that are being aligned."""

    stems: Ragged  # with a row for each sentence
    cumulative_lengths: Array  # [sentences + 1]: the characters before each sentence
    cumulative_merge_scores: Array  # [sentences + 1]: likewise, for merging each with the one before it
    endings: Array  # [sentence]: the kind of mark that it ends in
    times: Array | None  # [sentence, 2]: its start and end in seconds

    def coarsen(self, factor: int) -> "EncodedText":
        """Join every `factor` sentences into one, and keep only their stems and lengths."""
        bounds = np.append(np.arange(0, self.stems.n_rows, factor), self.stems.n_rows)
        return EncodedText(
            stems=Ragged(self.stems.values, self.stems.offsets[bounds]),
            cumulative_lengths=self.cumulative_lengths[bounds],
            cumulative_merge_scores=np.zeros(len(bounds)),
            endings=np.zeros(len(bounds) - 1, int),
            times=None,
        )


class TimeMapping(NamedTuple):
    """A linear map from the times of source subtitles to those of the target, with its typical error."""

    rate: float
    offset: float
    error: float  # in seconds


class BeadModel(NamedTuple):
    """What has been learnt so far about a text and its translation."""

    dictionaries: DictionaryPair
    length_ratio: float  # target characters for each source character
    time_mapping: TimeMapping | None


def length_z_scores(
    source_lengths: Array, target_lengths: Array, ratio: float, min_std: float = 0.0
) -> tuple[Array, Array]:
    """Return by how many standard deviations each target is too long, and that standard deviation."""
    source = source_lengths * ratio**0.5 + _LENGTH_PADDING
    target = target_lengths / ratio**0.5 + _LENGTH_PADDING
    std = np.sqrt(max(min_std, _LONG_SENTENCE_STD) ** 2 + _SHORT_SENTENCE_STD**2 * 2 / (source + target))
    return np.log(target / source) / std, std


def length_log_odds(
    source_lengths: Array, target_lengths: Array, ratio: float, min_std: float = 0.0
) -> Array:
    """Return the log of how much likelier these lengths are for translations than for unrelated sentences."""
    z, std = length_z_scores(source_lengths, target_lengths, ratio, min_std)
    penalty = (_DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(z**2 / _DEGREES_OF_FREEDOM)
    log_odds: Array = np.log(_UNRELATED_STD / std) - penalty
    return log_odds


def score_beads(
    source: EncodedText, target: EncodedText, model: BeadModel, band: Band, shapes: Array, min_std: float
) -> Array:
    """Return the score of every bead in the band, as [end cell, shape]."""
    scores = lexical_log_odds(source.stems, target.stems, model.dictionaries, band, shapes) * _LEXICAL_WEIGHT
    scores[:, :N_GAP_SHAPES] = _GAP_SCORE
    i, j = cell_coordinates(band)
    ending_scores = _SAME_ENDING_SCORE * np.where(source.endings[i - 1] == target.endings[j - 1], 1, -1)
    for shape in range(N_GAP_SHAPES, len(shapes)):
        n_source, n_target = shapes[shape]
        # A bead that would start before the text is never used, so its indices need only be valid.
        first_i = np.clip(i - n_source, 0, source.stems.n_rows - 1)
        first_j = np.clip(j - n_target, 0, target.stems.n_rows - 1)
        source_lengths = source.cumulative_lengths[i] - source.cumulative_lengths[first_i]
        target_lengths = target.cumulative_lengths[j] - target.cumulative_lengths[first_j]
        length_scores = length_log_odds(source_lengths, target_lengths, model.length_ratio, min_std)
        merge_scores = (
            source.cumulative_merge_scores[i]
            - source.cumulative_merge_scores[first_i + 1]
            + target.cumulative_merge_scores[j]
            - target.cumulative_merge_scores[first_j + 1]
        )
        prior = _MERGE_SCORE * (n_source + n_target - 2)
        if min(n_source, n_target) > 1:
            prior += _MANY_TO_MANY_SCORE
        scores[:, shape] += _LENGTH_WEIGHT * length_scores + merge_scores + ending_scores + prior
        mapping = model.time_mapping
        if mapping and source.times is not None and target.times is not None:
            scores[:, shape] += _timing_log_odds(source.times[first_i, 0], target.times[first_j, 0], mapping)
            scores[:, shape] += _timing_log_odds(source.times[i - 1, 1], target.times[j - 1, 1], mapping)
    return scores


def _timing_log_odds(source_times: Array, target_times: Array, mapping: TimeMapping) -> Array:
    difference = np.abs(source_times * mapping.rate + mapping.offset - target_times)
    odds = _UNRELATED_SECONDS / mapping.error * np.exp(-difference / mapping.error)
    log_odds: Array = np.log(odds + _TIMING_OUTLIER_PROB)
    return log_odds
