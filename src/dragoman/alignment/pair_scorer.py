"""Corpus cleaning uses this module to score whether the two sides of a pair translate each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dragoman.alignment.sentences.bead_scores import length_log_odds, length_z_scores
from dragoman.alignment.sentences.dictionary import StemDictionary, StemEncoder, build_dictionaries
from dragoman.alignment.sentences.lattice import BEAD_SHAPES, ONE_TO_ONE, lexical_log_odds, make_band
from dragoman.kernels.ragged import Array, Ragged, gather

_MIN_LOG_ODDS_TO_LEARN = -2.0
# A stem counts as translated when the ratios of its translations that are present add up to this.
_MIN_LIKELIHOOD_RATIO = 2
_TAIL_START = 0.6  # The tail of a sentence starts after this share of its stems.


class StemmedTexts(NamedTuple):
    """One side of some sentence pairs."""

    stems: Ragged
    lengths: Array  # in characters other than spaces

    def take(self, rows: Array) -> "StemmedTexts":
        """Return the texts with these indices, in this order."""
        return StemmedTexts(self.stems.take(rows), self.lengths[rows])


class PairScorer:
    """Learns a dictionary and a length ratio from a corpus's `trusted` pairs, and scores pairs by them."""

    def __init__(self, pairs: Sequence[tuple[str, str]], trusted: Array, threads: int) -> None:
        self._encoder = StemEncoder()
        self.source = self.encode([source for source, _ in pairs])
        self.target = self.encode([target for _, target in pairs])
        length_ratios = (self.target.lengths + 1) / (self.source.lengths + 1)
        self._length_ratio = float(np.median(length_ratios[trusted]))
        log_odds = length_log_odds(self.source.lengths, self.target.lengths, self._length_ratio)
        for _ in range(2):  # The second round learns without the pairs that the first found wrong.
            rows = np.flatnonzero(trusted & (log_odds > _MIN_LOG_ODDS_TO_LEARN))
            training_pairs = self.source.stems.take(rows), self.target.stems.take(rows)
            self._dictionaries = build_dictionaries(
                self.source.stems, self.target.stems, training_pairs, self._encoder.size, threads
            )
            log_odds = self.log_odds(self.source, self.target)

    def encode(self, texts: Sequence[str]) -> StemmedTexts:
        """Prepare texts for scoring. They may have only words that the corpus has."""
        lengths = np.array([len(text) - text.count(" ") for text in texts])
        return StemmedTexts(self._encoder.encode(texts), lengths)

    def log_odds(self, source: StemmedTexts, target: StemmedTexts) -> Array:
        """Return the log of how much likelier each pair is as a translation than by chance."""
        # The pairs are scored as the one-to-one beads on the diagonal of a lattice.
        diagonal = np.arange(source.stems.n_rows + 1)
        band = make_band(diagonal, diagonal + 1)
        shapes = BEAD_SHAPES[: ONE_TO_ONE + 1]
        lexical = lexical_log_odds(source.stems, target.stems, self._dictionaries, band, shapes)
        length = length_log_odds(source.lengths, target.lengths, self._length_ratio)
        log_odds: Array = lexical[1:, ONE_TO_ONE] + length
        return log_odds

    def length_excess(self, source: StemmedTexts, target: StemmedTexts) -> Array:
        """Return by how many standard deviations each target is too long for its source."""
        z_scores, _ = length_z_scores(source.lengths, target.lengths, self._length_ratio)
        return z_scores

    def features(self, source: StemmedTexts, target: StemmedTexts) -> list[Array]:
        """Return the feature columns for a classifier of bad pairs, each with a value for every pair."""
        source_sizes = source.stems.lengths() + 1
        target_sizes = target.stems.lengths() + 1
        return [
            self.log_odds(source, target) / np.sqrt(source_sizes + target_sizes),
            np.arcsinh(self.length_excess(source, target)),
            np.log(source_sizes),
            np.log(target_sizes),
            *_untranslated_features(source.stems, target.stems, self._dictionaries.forward),
            *_untranslated_features(target.stems, source.stems, self._dictionaries.reverse),
        ]


def _untranslated_features(given: Ragged, predicted: Ragged, dictionary: StemDictionary) -> list[Array]:
    """Return the surprisal of the stems that lack a translation: in all, in the tail, and as a share."""
    n_stems = len(dictionary.unlisted_probs)
    rows = given.row_indices().astype(np.int64)
    starts = dictionary.translations.offsets[given.values]
    lengths = dictionary.translations.lengths()[given.values]
    translations = gather(dictionary.translations.values, starts, lengths)  # a row for each given token
    ratios = gather(dictionary.likelihood_ratios, starts, lengths).values
    tokens = translations.row_indices()
    predicted_keys = predicted.row_indices().astype(np.int64) * n_stems + predicted.values
    is_present = np.isin(rows[tokens] * n_stems + translations.values, predicted_keys)
    # A translation that is rare for its stem, or common anywhere, proves little.
    is_untranslated = np.bincount(tokens, is_present * ratios, len(rows)) < _MIN_LIKELIHOOD_RATIO
    is_in_tail = np.arange(len(rows)) + 1 - given.offsets[rows] > _TAIL_START * given.lengths()[rows]
    surprisal = -np.log(dictionary.unlisted_probs[given.values])
    total = np.bincount(rows, surprisal, given.n_rows)
    untranslated = np.bincount(rows, surprisal * is_untranslated, given.n_rows)
    untranslated_tail = np.bincount(rows, surprisal * (is_untranslated & is_in_tail), given.n_rows)
    return [np.log1p(untranslated), np.log1p(untranslated_tail), untranslated / (total + 1)]
