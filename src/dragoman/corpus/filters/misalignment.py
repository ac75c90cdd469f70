"""Finding pairs that are no translations, by spoiling others on purpose to learn what they look like."""

from collections.abc import Sequence

import numpy as np

from dragoman.alignment.pair_scorer import PairScorer, StemmedTexts
from dragoman.corpus.reading import Pair
from dragoman.kernels.ragged import Array
from dragoman.text.script import ends_clause

UNRELATED = "not a translation"
INCOMPLETE = "part of a translation"

_PLAINLY_UNRELATED, _PLAINLY_UNEVEN = -4.0, 5.0
_NEIGHBOUR_MARGIN = 2.0  # in log odds, by which the line beside it is a better source
_FEWEST_TO_LEARN, _MOST_TO_LEARN = 500, 20_000
_SPOILT_ODDS = 2.0
_CUT = (0.2, 0.7)  # the share of its words that a shortened side keeps


def translation_faults(pairs: Sequence[Pair], is_sound: Array, threads: int) -> list[str | None]:
    """For the pairs in their order, of which those that are not sound teach nothing."""
    if not is_sound.any():
        return [None] * len(pairs)
    model = PairScorer(pairs, is_sound, threads)
    source, target, rows = model.source, model.target, np.arange(len(pairs))
    odds = model.log_odds(source, target)
    beside = np.maximum(*(model.log_odds(source.take(np.roll(rows, step)), target) for step in (-1, 1)))
    is_unrelated = (odds < _PLAINLY_UNRELATED) | (beside > np.maximum(odds, 0) + _NEIGHBOUR_MARGIN)
    is_incomplete = np.abs(model.length_excess(source, target)) > _PLAINLY_UNEVEN
    draw = np.random.default_rng(1)
    good = draw.permutation(np.flatnonzero(is_sound & ~is_unrelated & ~is_incomplete))[:_MOST_TO_LEARN]
    if len(good) >= _FEWEST_TO_LEARN:
        signs = _signs(model, pairs, source, target)

        def resemble(spoilt: Sequence[Pair]) -> Array:
            sides = (model.encode([pair[side] for pair in spoilt]) for side in (0, 1))
            return _resembling(signs, good, _signs(model, spoilt, *sides))

        others = np.where(draw.random(len(good)) < 0.5, (good + 1) % len(pairs), draw.permutation(good))
        is_unrelated |= resemble(
            [Pair(pairs[at].source, pairs[other].target) for at, other in zip(good, others, strict=True)]
        )
        shares = list(zip(good, draw.uniform(*_CUT, len(good)), strict=True))
        cut = [
            Pair(pairs[at].source, text)
            for at, share in shares
            if (text := _shortened(pairs[at].target, share))
        ]
        is_incomplete |= len(cut) >= _FEWEST_TO_LEARN / 2 and resemble(cut)
        is_incomplete &= (model.length_excess(source, target) < 0) | ~is_unrelated
    return [
        INCOMPLETE if part and gain > 0 else UNRELATED if part or other else None
        for part, other, gain in zip(is_incomplete, is_unrelated, odds + 2, strict=True)
    ]


def _shortened(text: str, share: float) -> str:
    words = text.split()
    return " ".join(words[: max(1, round(len(words) * share))]) if len(words) > 1 else ""


def _signs(model: PairScorer, pairs: Sequence[Pair], source: StemmedTexts, target: StemmedTexts) -> Array:
    ends = ([ends_clause(pair[side]) for pair in pairs] for side in (0, 1))
    return np.column_stack([*model.features(source, target), *ends])


def _resembling(signs: Array, good: Array, spoilt: Array) -> Array:
    """Logistic regression on the signs and their products. A second fit leaves out the first one's finds."""
    mean, scale = signs[good].mean(axis=0), np.vstack([signs[good], spoilt]).std(axis=0) + 1e-6

    def terms(rows: Array) -> Array:
        scaled = np.column_stack([np.ones(len(rows)), (rows - mean) / scale])
        left, right = np.triu_indices(scaled.shape[1])
        products: Array = scaled[:, left] * scaled[:, right]
        return products

    own, bad = terms(signs), terms(spoilt)
    odds = np.zeros(len(own))
    for _ in range(2):
        trusted = good[odds[good] < _SPOILT_ODDS]
        examples, labels = np.vstack([own[trusted], bad]), np.repeat([0.0, 1.0], [len(trusted), len(bad)])
        weights = np.zeros(own.shape[1])
        for _ in range(8):
            chances = 1 / (1 + np.exp(-np.clip(examples @ weights, -30, 30)))
            curvature = (examples.T * (chances * (1 - chances) + 1e-3)) @ examples + 3 * np.eye(len(weights))
            weights += np.linalg.solve(curvature, examples.T @ (labels - chances) - 3 * weights)
        odds = own @ weights
    return odds > _SPOILT_ODDS
