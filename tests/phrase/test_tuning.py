import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from dragoman.engines.phrase.tuning import mert, mira, nbest_pool
from dragoman.engines.phrase.tuning.nbest_pool import NBestPool, merge_pools, one_best_statistics
from dragoman.kernels.ragged import from_lists

sentence = st.lists(st.integers(0, 3), min_size=1, max_size=12)


def random_pool(seed, n_sentences=40, n_best=12):
    """Feature 0 tells how damaged a candidate is, and the others are noise."""
    rng = np.random.default_rng(seed)
    references = rng.integers(0, 50, (n_sentences, 10))
    damage = rng.integers(0, 7, n_sentences * n_best)
    candidates = []
    for index, n_lost in enumerate(damage):
        candidates.append(references[index // n_best, : 10 - n_lost].tolist() + [99] * (n_lost // 2))
    features = rng.normal(size=(len(damage), 3)).astype(np.float32)
    features[:, 0] = -damage
    offsets = np.arange(n_sentences + 1) * n_best
    statistics = nbest_pool.bleu_statistics(from_lists(candidates), offsets, from_lists(references.tolist()))
    return NBestPool(offsets, features, statistics, rng.integers(0, 2**62, len(damage)))


def score(pool, weights):
    return float(nbest_pool.bleu_from_statistics(one_best_statistics(pool, weights)))


@given(st.lists(st.tuples(sentence, sentence), min_size=1, max_size=5))
def test_statistics_equal_sacrebleus(pairs):
    candidates, references = zip(*pairs, strict=True)
    sums = nbest_pool.bleu_statistics(
        from_lists(candidates), np.arange(len(pairs) + 1), from_lists(references)
    ).sum(axis=0)
    texts = [[" ".join(map(str, row)) for row in side] for side in (candidates, references)]
    expected = sacrebleu.corpus_bleu(texts[0], texts[1:], tokenize="none")
    assert sums.tolist() == [*expected.counts, *expected.totals, expected.ref_len]
    if min(expected.counts) > 0:
        assert nbest_pool.bleu_from_statistics(sums) == pytest.approx(expected.score, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_line_search_is_exact(seed):
    pool = random_pool(seed)
    start, direction = np.random.default_rng(seed).normal(size=(2, 3))
    step, reached = mert.line_search(pool, start, direction)
    assert score(pool, start + step * direction) == pytest.approx(reached)
    assert reached >= max(score(pool, start + other * direction) for other in np.linspace(-1, 1, 801)) - 1e-9


def test_line_search_stays_where_nothing_is_gained():
    pool = random_pool(0)
    assert mert.line_search(pool, np.array([0.5, 0, 0]), np.array([1.0, 0, 0]))[0] == 0


@pytest.mark.parametrize("method", [mert, mira])
def test_optimisers_find_the_telling_feature_and_leave_fixed_ones_alone(method):
    pool = random_pool(0)
    start = np.array([-0.2, 0.5, 0.015625])
    tunable = np.array([True, True, False])
    weights = method.optimise(pool, start.copy(), tunable, np.random.default_rng(0))
    assert score(pool, start) < 70 < score(pool, np.array([1.0, 0, 0])) - 2 < score(pool, weights)
    assert weights[2] == start[2]


def test_merging_keeps_each_candidate_once_with_its_sentence():
    old = random_pool(0, 3, 4)
    new = random_pool(1, 3, 2)
    merged = merge_pools(merge_pools(old, new), old)
    assert merged.offsets.tolist() == [0, 6, 12, 18]
    assert set(merged.keys[6:12]) == {*old.keys[4:8], *new.keys[2:4]}
    assert (merged.features[merged.keys == new.keys[3]] == new.features[3]).all()
