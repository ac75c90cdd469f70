"""Consensus features: how far each engine's n-best list agrees with a candidate."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import Array

_TOKEN = re.compile(r"\w+|[^\w\s]")
_STEM_LENGTH = 5
# This caps how far a candidate is behind an engine's best. It also stands for one that the engine lacks.
_MAX_SCORE_GAP = 6.0
_NGRAM_KINDS = ("stems", "words", "pairs", "triples")
_PER_ENGINE = ("found", "behind", *_NGRAM_KINDS)
# Models store their weights under these names.
CONSENSUS_FEATURES = [
    "length",
    *(f"phrase_{name}" for name in _PER_ENGINE),
    *(f"neural_{name}" for name in _PER_ENGINE),
]


def consensus_features(texts: Sequence[str], n_best_lists: Sequence[Sequence[Hypothesis]]) -> Array:
    """Return an array of shape (texts, features), given each engine's hypotheses, best first."""
    voters = (hypothesis.text for hypotheses in n_best_lists for hypothesis in hypotheses)
    ngrams = {text: _distinct_ngrams(text) for text in {*texts, *voters}}
    columns: list[Sequence[float]] = [[len(_TOKEN.findall(text)) for text in texts]]
    for hypotheses in n_best_lists:
        best_score = hypotheses[0].score
        gaps = {
            hypothesis.text: min(best_score - hypothesis.score, _MAX_SCORE_GAP) for hypothesis in hypotheses
        }
        columns.append([text in gaps for text in texts])
        columns.append([gaps.get(text, _MAX_SCORE_GAP) for text in texts])
        normaliser = sum(math.exp(-gap) for gap in gaps.values())
        for kind in range(len(_NGRAM_KINDS)):
            # An n-gram's posterior is the probability of the hypotheses that have it (Tromble et al. 2008).
            posteriors: defaultdict[Hashable, float] = defaultdict(float)
            for text, gap in gaps.items():
                probability = math.exp(-gap) / normaliser
                for ngram in ngrams[text][kind]:
                    posteriors[ngram] += probability
            columns.append([sum(map(posteriors.__getitem__, ngrams[text][kind])) for text in texts])
    return np.array(columns, float).T


def _distinct_ngrams(text: str) -> list[list[Hashable]]:
    """List each kind's n-grams in the order of the text, and not of a set, so that sums repeat exactly."""
    words = _TOKEN.findall(text)
    stems = (word[:_STEM_LENGTH].lower() for word in words)
    triples = zip(words, words[1:], words[2:], strict=False)
    return [list(dict.fromkeys(ngrams)) for ngrams in (stems, words, pairwise(words), triples)]
