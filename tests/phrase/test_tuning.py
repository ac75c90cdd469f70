import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from dragoman.engines.phrase.tuning import mert, mira, nbest_pool
from dragoman.engines.phrase.tuning.nbest_pool import NBestPool, merge_pools, one_best_statistics
from dragoman.kernels.ragged import from_lists

sentence = st.lists(st.integers(0, 3), min_size=1, max_size=12)


def pool_of(seed, sentences=40, each=12):
    """Feature 0 tells how damaged a candidate is; the others are noise."""
    random = np.random.default_rng(seed)
    references = random.integers(0, 50, (sentences, 10))
    damage = random.integers(0, 7, sentences * each)
    candidates = [
        references[n // each, : 10 - wrong].tolist() + [99] * (wrong // 2) for n, wrong in enumerate(damage)
    ]
    features, first = random.normal(size=(len(damage), 3)).astype(np.float32), np.arange(sentences + 1) * each
    features[:, 0] = -damage
    statistics = nbest_pool.bleu_statistics(from_lists(candidates), first, from_lists(references.tolist()))
    return NBestPool(first, features, statistics, random.integers(0, 2**62, len(damage)))


def score(pool, weights):
    return float(nbest_pool.bleu_from_statistics(one_best_statistics(pool, weights)))


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=5))
def test_statistics_equal_sacrebleus(pairs):
    candidates, references = zip(*pairs, strict=True)
    sums = nbest_pool.bleu_statistics(
        from_lists(candidates), np.arange(len(pairs) + 1), from_lists(references)
    ).sum(axis=0)
    texts = [[" ".join(map(str, row)) for row in side] for side in (candidates, references)]
    theirs = sacrebleu.corpus_bleu(texts[0], texts[1:], tokenize="none")
    assert sums.tolist() == [*theirs.counts, *theirs.totals, theirs.ref_len]
    if min(theirs.counts) > 0:
        assert nbest_pool.bleu_from_statistics(sums) == pytest.approx(theirs.score, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_line_search_is_exact(seed):
    pool, (start, direction) = pool_of(seed), np.random.default_rng(seed).normal(size=(2, 3))
    step, reached = mert.line_search(pool, start, direction)
    assert score(pool, start + step * direction) == pytest.approx(reached)
    assert reached >= max(score(pool, start + other * direction) for other in np.linspace(-1, 1, 801)) - 1e-9


def test_line_search_stays_where_nothing_is_gained():
    pool = pool_of(0)
    assert mert.line_search(pool, np.array([0.5, 0, 0]), np.array([1.0, 0, 0]))[0] == 0


@pytest.mark.parametrize("method", [mert, mira])
def test_optimisers_find_the_telling_feature_and_leave_fixed_ones_alone(method):
    pool, start, tunable = pool_of(0), np.array([-0.2, 0.5, 0.015625]), np.array([True, True, False])
    weights = method.optimise(pool, start.copy(), tunable, np.random.default_rng(0))
    assert score(pool, start) < 70 < score(pool, np.array([1.0, 0, 0])) - 2 < score(pool, weights)
    assert weights[2] == start[2]


def test_merging_keeps_each_candidate_once_with_its_sentence():
    one, other = pool_of(0, 3, 4), pool_of(1, 3, 2)
    merged = merge_pools(merge_pools(one, other), one)
    assert merged.first.tolist() == [0, 6, 12, 18]
    assert set(merged.keys[6:12]) == {*one.keys[4:8], *other.keys[2:4]}
    assert (merged.features[merged.keys == other.keys[3]] == other.features[3]).all()
