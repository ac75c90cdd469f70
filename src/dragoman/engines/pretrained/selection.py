"""Choosing the pairs to fine-tune on, when there is no time for all of them."""

import math
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from dragoman.corpus.parts import Pairs, TrainingCorpus
from dragoman.kernels.ragged import from_lists

_SHARE_WORTH_SELECTING = 0.8  # With time for more of the pairs than this, all are taken.
_MAX_CANDIDATES_PER_PAIR = 20
_ROUNDS = 100
_CANDIDATES_PER_CHOICE = 8
_DECAY = 0.5
_WORDS_OF_OVERHEAD = 6  # Every pair costs about this much besides its words, for its prompt and its end.


def select_pairs(corpus: TrainingCorpus, count: int, seed: int) -> Pairs:
    """Return pairs that are together as long as `count` usual ones, and take in-domain pairs first."""
    if count >= _SHARE_WORTH_SELECTING * len(corpus):
        return corpus.pairs
    if count > len(corpus.in_domain):
        others = TrainingCorpus([*corpus.synthetic, *corpus.out_of_domain])
        return [*select_pairs(others, count - len(corpus.in_domain), seed), *corpus.in_domain]
    candidates = TrainingCorpus(corpus.in_domain).sample(_MAX_CANDIDATES_PER_PAIR * count, seed).pairs
    return _select_by_coverage(candidates, count, seed)


def _select_by_coverage(pairs: Pairs, count: int, seed: int) -> Pairs:
    """Return the pairs that have the most of what recurs in all of them.

    This is feature decay (Biçici and Yuret 2011) over target words and word pairs: each is worth less with
    every chosen pair that has it. Each round chooses among a random sample (Mirzasoleiman et al. 2015), so
    that it seldom takes two pairs that are alike.
    """
    numbers: dict[object, int] = {}
    rows = []
    for _, target in pairs:
        tokens = target.lower().split()
        ngrams = dict.fromkeys([*tokens, *pairwise(tokens)])
        rows.append([numbers.setdefault(ngram, len(numbers)) for ngram in ngrams])
    features = from_lists(rows)
    has_feature = csr_array(
        (np.ones(len(features.values), np.float32), *features), (len(pairs), len(numbers))
    )
    worth = np.log(np.bincount(features.values))  # What occurs once is worth nothing.
    lengths = np.array([target.count(" ") + 1 for _, target in pairs])

    rng = np.random.default_rng(seed)
    per_round = math.ceil(count / _ROUNDS)
    is_left = np.ones(len(pairs), bool)
    while is_left.any() and lengths[~is_left].sum() < count * lengths.mean():
        candidates = rng.permutation(np.flatnonzero(is_left))[: _CANDIDATES_PER_CHOICE * per_round]
        gains = has_feature[candidates] @ worth / (lengths[candidates] + _WORDS_OF_OVERHEAD)
        chosen = candidates[np.argsort(-gains, kind="stable")[:per_round]]
        is_left[chosen] = False
        np.multiply.at(worth, has_feature[chosen].indices, _DECAY)
    return [pairs[index] for index in np.flatnonzero(~is_left).tolist()]
