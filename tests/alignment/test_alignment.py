import itertools
import lzma
from collections import Counter
from math import lgamma, log

import kit
import numpy as np
import pytest
import toy
from commands import run
from hypothesis import given
from hypothesis import strategies as st

from dragoman.alignment import word_aligner
from dragoman.alignment.gibbs import (
    FERTILITIES,
    MAX_JUMP,
    DirectedCorpus,
    SamplerState,
    SweepBuffers,
    SweepModel,
    count_links,
    sweep,
)
from dragoman.alignment.links import UNLINKED
from dragoman.alignment.plain_text import align_text
from dragoman.alignment.symmetrisation import symmetrise
from dragoman.kernels.ragged import from_lists


def test_symmetrised_links_equal_moses(shared):
    def direction(name, text, side):
        links = [{link[side]: link[1 - side] for link in row} for row in kit.links(shared, name)]
        lengths = [len(line.split()) for line in kit.lines(shared, text)]
        rows = [[row.get(word, UNLINKED) for word in range(n)] for row, n in zip(links, lengths, strict=True)]
        return from_lists(rows, np.int16)

    symmetrised = symmetrise(
        direction("align.forward", "corpus.de", 1), direction("align.reverse", "corpus.en", 0)
    )
    assert symmetrised.to_lists() == kit.links(shared, "align.grow-diag-final-and")


@given(st.integers(1, 6), st.integers(1, 6), st.data())
def test_symmetrised_links_lie_between_intersection_and_union(sources, targets, data):
    forward = data.draw(st.lists(st.integers(-1, sources - 1), min_size=targets, max_size=targets))
    reverse = data.draw(st.lists(st.integers(-1, targets - 1), min_size=sources, max_size=sources))
    forward_links = {(source, target) for target, source in enumerate(forward) if source >= 0}
    reverse_links = {(source, target) for source, target in enumerate(reverse) if target >= 0}
    first, second = symmetrise(from_lists([forward] * 2, "i2"), from_lists([reverse] * 2, "i2")).to_lists()
    assert first == second
    assert forward_links & reverse_links <= set(first) <= forward_links | reverse_links


@pytest.mark.parametrize("fertility", [False, True])
@pytest.mark.parametrize("given_is_source", [False, True])
def test_sampler_draws_from_the_models_distribution(fertility, given_is_source):
    """Compare with the probability of every alignment of two words to three, worked out in full."""
    predicted = [0, 1, 0]
    prior = 0.5
    null_weight = 0.7
    jumps = np.array([1, 2, 3, 2, 4, 9, 3, 2, 1], "f4")
    fertility_prior = np.array([1, 3, 0.5, 0.2, 0.1, 0.1], "f4")

    def log_probability(links):
        positions = [-1, *(link for link in links if link != UNLINKED), 2]
        total = sum(log(jumps[4 + after - before]) for before, after in itertools.pairwise(positions))
        total += links.count(UNLINKED) * log(null_weight)
        for word in (UNLINKED, 0, 1):
            counts = Counter(other for other, link in zip(predicted, links, strict=True) if link == word)
            total += sum(lgamma(counts[other] + prior) for other in (0, 1)) - lgamma(
                counts.total() + 2 * prior
            )
            total += log(fertility_prior[counts.total()]) if fertility and word != UNLINKED else 0
        return total

    cells = np.array([[2 * word + other for other in predicted] for word in (0, 1)])
    flat = (cells if given_is_source else cells.T).ravel().tolist()
    corpus = DirectedCorpus(
        from_lists([[0, 1]]), from_lists([predicted]), from_lists([flat]), given_is_source
    )
    state = SamplerState(
        *np.zeros((2, 3), "i2"),
        np.full(4, prior, "f4"),
        np.full(2, 2 * prior, "f4"),
        np.array([prior, prior, 2 * prior], "f4"),
        np.tile(fertility_prior[:FERTILITIES], (2, 1)),
        np.zeros(2 * MAX_JUMP + 1, "f4"),
    )
    buffers = SweepBuffers(*(np.zeros(4, dtype) for dtype in ("f4", "f4", "i4", "i4")))
    seen = Counter()
    count_links(corpus, state, buffers)
    for randoms in np.random.default_rng(0).random((20_000, 3), "f4"):
        sweep(corpus, state, SweepModel(jumps, null_weight, fertility), randoms, buffers)
        seen[tuple(state.links.tolist())] += 1
    alignments = list(itertools.product((UNLINKED, 0, 1), repeat=3))
    exact = np.exp([log_probability(links) for links in alignments])
    assert [seen[links] / seen.total() for links in alignments] == pytest.approx(
        exact / exact.sum(), abs=0.012
    )


def test_command_prints_a_line_for_each_pair_with_the_users_own_word_positions(tmp_path):
    odd = [
        ("The old dog feeds, the cat.", "Hund star hrani, mirra."),
        ("", "Hund."),
        ("a " * 10_000, "b"),
        ("", ""),
    ]
    corpus = toy.write(tmp_path / "c", odd + toy.pairs(300))
    done = run("corpus", "align-words", corpus, "--from", "en", "--to", "hr")
    lines = done.stdout.split("\n")[:-1]
    assert len(lines) == 304
    assert {(1, 1), (2, 0), (3, 2), (5, 3)} <= set(kit.parse_links(lines[0]))
    assert lines[1:4] == ["", "", ""]
    assert "over 1,000 tokens" in done.stderr


def test_blocks_of_a_large_corpus_keep_their_order(monkeypatch):
    monkeypatch.setattr(word_aligner, "_CELLS_PER_BLOCK", 15_000)
    pairs = toy.pairs(1000)
    n_correct = 0
    for (source, target), links in zip(pairs, align_text(pairs, ("en", "hr"), 1, 2), strict=True):
        n_correct += any(toy.VERBS.get(source.split()[i]) == target.split()[j] for i, j in links)
    assert n_correct > 980


def test_error_rate_on_links_made_by_people(shared):
    def read(name):
        return (
            lzma.decompress((shared / "data/xlwa-en-it" / f"{name}.xz").read_bytes())
            .decode()
            .split("\n")[:-1]
        )

    sides = (
        [line for split in ("dev", "train") for line in read(f"{split}.{side}")] for side in ("en", "it")
    )
    gold = [set(kit.parse_links(line)) for line in read("dev.align")]
    predicted = align_text(list(zip(*sides, strict=True)), None, 1, 2)[: len(gold)]
    agreed = sum(
        len(gold_links.intersection(links)) for links, gold_links in zip(predicted, gold, strict=True)
    )
    assert 1 - 2 * agreed / sum(map(len, predicted + gold)) < 0.24
