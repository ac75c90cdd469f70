import itertools
import random

import pytest
import sacrebleu
import toy

import dragoman
from dragoman.metrics.significance import TESTS

REFERENCES = [target for _, target in toy.pairs(300)]


def noisy(rate, seed, lines=REFERENCES):
    draw = random.Random(seed).random
    return [" ".join("x" if draw() < rate else word for word in line.split()) for line in lines]


@pytest.mark.parametrize("test", TESTS)
def test_identical_systems_get_p_1_in_every_metric(test):
    output = noisy(0.2, 1)[:40]
    result = dragoman.score({"a": output, "b": output}, REFERENCES[:40], metrics="all", test=test)
    assert {(pair.difference, pair.interval, pair.p) for pair in result.differences} == {(0, (0, 0), 1)}
    assert result.verdict[0] == "No clear winner."


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("size", [1, 100])
def test_one_differing_sentence_proves_nothing(test, size):
    result = dragoman.score(
        {"a": REFERENCES[:size], "b": ["x", *REFERENCES[1:size]]}, REFERENCES[:size], test=test
    )
    assert [pair.p for pair in result.differences] == [1, 1]


def test_randomisation_agrees_with_trying_every_swap():
    references = REFERENCES[:8]
    first, second = noisy(0.15, 1, references), noisy(0.3, 2, references)
    bleu = sacrebleu.BLEU(references=[references])

    def difference(swaps):
        rows = [pair[::-1] if swap else pair for *pair, swap in zip(first, second, swaps, strict=True)]
        first_score, second_score = (bleu.corpus_score(side, None).score for side in zip(*rows, strict=True))
        return abs(first_score - second_score)

    drawn = list(map(difference, itertools.product([0, 1], repeat=8)))
    exact = sum(size >= drawn[0] - 1e-9 for size in drawn) / len(drawn)
    result = dragoman.score({"a": first, "b": second}, references, metrics="bleu", resamples=20_000)
    assert 0.02 < exact < 0.9
    assert result.differences[0].p == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("test", TESTS)
def test_equally_good_systems_differ_about_one_time_in_twenty(test):
    p_values = []
    for seed in range(0, 400, 2):
        systems = {"a": noisy(0.2, seed, REFERENCES[:60]), "b": noisy(0.2, seed + 1, REFERENCES[:60])}
        result = dragoman.score(systems, REFERENCES[:60], metrics="bleu", resamples=200, test=test, seed=seed)
        p_values.append(result.differences[0].p)
    assert 3 <= sum(p < 0.05 for p in p_values) <= 18
    assert 80 <= sum(p < 0.5 for p in p_values) <= 120


def test_intervals_are_as_wide_as_sacrebleus():
    output = noisy(0.2, 1)
    (system,) = dragoman.score(output, REFERENCES).systems
    peer = sacrebleu.BLEU().corpus_score(output, [REFERENCES], n_bootstrap=1000)
    low, high = system.intervals["bleu"]
    assert low < system.scores["bleu"] < high
    assert (high - low) / 2 == pytest.approx(peer._ci, rel=0.15)
    assert dragoman.score(output, REFERENCES).systems[0] == system
    assert dragoman.score(output[:9], REFERENCES[:9]).systems[0].intervals["bleu"] is None


@pytest.mark.parametrize(
    ("rates", "metrics", "expected"),
    [
        (
            [0.4, 0.1, 0.3],
            "bleu,chrf++",
            ["b wins.", "b leads c by", "unlikely to be chance", "chrF++ agrees."],
        ),
        ([0.4, 0.1], "ter,bleu,wer", ["b wins.", "TER", "BLEU and WER agree."]),
        ([0.2, 0.2, 0.5], "bleu", ["No clear winner.", "could be chance", "clearly ahead of c."]),
        ([0.2], "bleu", ["a scores", "On more text of this kind, expect"]),
    ],
)
def test_the_verdict(rates, metrics, expected):
    systems = {"abc"[index]: noisy(rate, index) for index, rate in enumerate(rates)}
    verdict = " ".join(dragoman.score(systems, REFERENCES, metrics=metrics).verdict)
    assert [part for part in expected if part not in verdict] == []


def test_metrics_that_disagree_crown_no_winner():
    scrambled = [" ".join(line.split()[::-1]) for line in REFERENCES]
    verdict = dragoman.score({"a": scrambled, "b": noisy(0.2, 1)}, REFERENCES, metrics="bleu,per").verdict
    assert (verdict[0], verdict[-1]) == ("The metrics disagree.", "By PER, a is clearly the best.")
