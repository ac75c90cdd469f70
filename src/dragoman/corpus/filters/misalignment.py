"""Finding misaligned pairs, whose target translates another sentence or only a part of its own.

Thresholds on word alignment and length catch the plain cases. For the others, classifiers are trained to tell
the corpus's good pairs from synthetic noise: pairs that were mismatched or truncated on purpose.
"""

from collections.abc import Sequence

import numpy as np

from dragoman.alignment.pair_scorer import PairScorer, StemmedTexts
from dragoman.corpus.pairs import Pair
from dragoman.kernels.ragged import Array
from dragoman.text.script import ends_clause

# These are the reasons to drop a pair, as the user sees them.
UNRELATED = "not a translation"
INCOMPLETE = "part of a translation"

# These thresholds are on the scorer's log odds that a pair is a translation.
_UNRELATED_LOG_ODDS = -4.0
_PARTLY_RELATED_LOG_ODDS = -2.0
_NEIGHBOUR_MARGIN = 2.0  # by which the line above or below must be a better source
_MAX_LENGTH_EXCESS = 5.0

_MIN_TRAINING_PAIRS = 500
_MAX_TRAINING_PAIRS = 20_000
_TRUNCATED_SHARE_RANGE = (0.2, 0.7)  # the share of its words that a truncated target keeps
_NOISE_LOG_ODDS = 2.0  # A classifier calls a pair noise above this.
_TRAINING_ROUNDS = 2
_NEWTON_STEPS = 8
_L2_PENALTY = 3


def find_misalignments(pairs: Sequence[Pair], is_clean: Array, threads: int) -> list[str | None]:
    """Return `UNRELATED`, `INCOMPLETE` or None for each pair.

    The pairs must be in the corpus's order, since each is compared with its neighbours. Only those marked in
    `is_clean`, of shape (pairs,), are learnt from.
    """
    if not is_clean.any():
        return [None] * len(pairs)
    scorer = PairScorer(pairs, is_clean, threads)
    log_odds = scorer.log_odds(scorer.source, scorer.target)
    length_excess = scorer.length_excess(scorer.source, scorer.target)
    fits_neighbour = _score_neighbours(scorer, len(pairs)) > np.maximum(log_odds, 0) + _NEIGHBOUR_MARGIN
    is_unrelated = (log_odds < _UNRELATED_LOG_ODDS) | fits_neighbour
    is_incomplete = np.abs(length_excess) > _MAX_LENGTH_EXCESS

    rng = np.random.default_rng(1)
    is_good = is_clean & ~is_unrelated & ~is_incomplete
    good_rows = rng.permutation(np.flatnonzero(is_good))[:_MAX_TRAINING_PAIRS]
    if len(good_rows) >= _MIN_TRAINING_PAIRS:
        features = _extract_features(scorer, pairs, scorer.source, scorer.target)
        mismatched = _mismatch_pairs(pairs, good_rows, rng)
        is_unrelated |= _classify_as_noise(features, good_rows, _extract_noise_features(scorer, mismatched))
        truncated = _truncate_pairs(pairs, good_rows, rng)
        if len(truncated) >= _MIN_TRAINING_PAIRS / 2:
            truncated_features = _extract_noise_features(scorer, truncated)
            is_incomplete |= _classify_as_noise(features, good_rows, truncated_features)
        is_incomplete &= (length_excess < 0) | ~is_unrelated
    return list(map(_name_fault, is_unrelated, is_incomplete, log_odds))


def _name_fault(is_unrelated: bool, is_incomplete: bool, log_odds: float) -> str | None:
    if is_incomplete and log_odds > _PARTLY_RELATED_LOG_ODDS:
        return INCOMPLETE
    return UNRELATED if is_incomplete or is_unrelated else None


def _score_neighbours(scorer: PairScorer, pair_count: int) -> Array:
    """Return each target's log odds with the better of the sources above and below it."""
    rows = np.arange(pair_count)
    with_next = scorer.log_odds(scorer.source.take(np.roll(rows, -1)), scorer.target)
    with_previous = scorer.log_odds(scorer.source.take(np.roll(rows, 1)), scorer.target)
    best: Array = np.maximum(with_next, with_previous)
    return best


def _mismatch_pairs(pairs: Sequence[Pair], rows: Array, rng: np.random.Generator) -> list[Pair]:
    """Give each source the target of the next pair or of a random one, with equal chances."""
    takes_next = rng.random(len(rows)) < 0.5
    target_rows = np.where(takes_next, (rows + 1) % len(pairs), rng.permutation(rows))
    return [
        Pair(pairs[source_row].source, pairs[target_row].target)
        for source_row, target_row in zip(rows, target_rows, strict=True)
    ]


def _truncate_pairs(pairs: Sequence[Pair], rows: Array, rng: np.random.Generator) -> list[Pair]:
    """Cut the end off each target that has several words."""
    shares = rng.uniform(*_TRUNCATED_SHARE_RANGE, len(rows))
    truncated = []
    for row, share in zip(rows, shares, strict=True):
        words = pairs[row].target.split()
        if len(words) > 1:
            word_count = max(1, round(len(words) * share))
            truncated.append(Pair(pairs[row].source, " ".join(words[:word_count])))
    return truncated


def _extract_features(
    scorer: PairScorer, pairs: Sequence[Pair], source: StemmedTexts, target: StemmedTexts
) -> Array:
    """Return the scorer's features, and whether each side ends a clause, with shape (pairs, features)."""
    source_ends = [ends_clause(pair.source) for pair in pairs]
    target_ends = [ends_clause(pair.target) for pair in pairs]
    return np.column_stack([*scorer.features(source, target), source_ends, target_ends])


def _extract_noise_features(scorer: PairScorer, pairs: Sequence[Pair]) -> Array:
    source = scorer.encode([pair.source for pair in pairs])
    target = scorer.encode([pair.target for pair in pairs])
    return _extract_features(scorer, pairs, source, target)


def _classify_as_noise(features: Array, good_rows: Array, noise_features: Array) -> Array:
    """Tell for each row of `features` whether it is more like the synthetic noise than like the good rows.

    The good rows hide some real noise, so a second round of training leaves out what the first one finds.
    """
    mean = features[good_rows].mean(axis=0)
    scale = np.vstack([features[good_rows], noise_features]).std(axis=0) + 1e-6
    corpus_terms = _expand_quadratic((features - mean) / scale)
    noise_terms = _expand_quadratic((noise_features - mean) / scale)
    log_odds = np.zeros(len(corpus_terms))
    for _ in range(_TRAINING_ROUNDS):
        trusted_rows = good_rows[log_odds[good_rows] < _NOISE_LOG_ODDS]
        examples = np.vstack([corpus_terms[trusted_rows], noise_terms])
        labels = np.repeat([0.0, 1.0], [len(trusted_rows), len(noise_terms)])
        log_odds = corpus_terms @ _fit_logistic_regression(examples, labels)
    return log_odds > _NOISE_LOG_ODDS


def _expand_quadratic(features: Array) -> Array:
    """Return a constant, each feature, and each product of two: (rows, n) to (rows, (n + 1)(n + 2) / 2)."""
    with_bias = np.column_stack([np.ones(len(features)), features])
    left, right = np.triu_indices(with_bias.shape[1])
    products: Array = with_bias[:, left] * with_bias[:, right]
    return products


def _fit_logistic_regression(examples: Array, labels: Array) -> Array:
    """Fit L2-regularised weights of shape (terms,) to examples of shape (rows, terms), by Newton's method."""
    weights = np.zeros(examples.shape[1])
    for _ in range(_NEWTON_STEPS):
        probabilities = 1 / (1 + np.exp(-np.clip(examples @ weights, -30, 30)))
        variances = probabilities * (1 - probabilities) + 1e-3
        hessian = (examples.T * variances) @ examples + _L2_PENALTY * np.eye(len(weights))
        gradient = examples.T @ (labels - probabilities) - _L2_PENALTY * weights
        weights += np.linalg.solve(hessian, gradient)
    return weights
