"""Both engines together."""

import numpy as np
import pitfalls
import pytest
import toy
from commands import run
from hypothesis import given, settings

import dragoman
from dragoman.engines.base import DecodeOptions, LoadOptions, Request, Rescorer
from dragoman.engines.combination.engine import CandidatePool
from dragoman.engines.combination.features import CONSENSUS_FEATURES
from dragoman.engines.combination.training import maximise_expected_bleu
from dragoman.engines.neural import engine as neural
from dragoman.engines.phrase import engine as phrase
from dragoman.hypothesis import Hypothesis


@pytest.fixture(scope="module")
def model(networks):
    return networks("combined")


@pytest.fixture(scope="module")
def translator(model):
    return dragoman.load(model, threads=1)


def test_it_translates_with_markup_capitals_and_names(translator):
    pairs = [
        *toy.pairs(20, seed=3),
        ("{name} sees the <b>red</b> cat.", "{name} vidi mirra <b>crven</b>."),
        ("Ana sees the cat.", "Ana vidi mirra."),
        ("THE DOG SEES THE CAT.", "HUND VIDI MIRRA."),
        ("The dog sees the cat 231 times.", "Hund vidi mirra 231 puta."),
    ]
    assert translator.translate(source for source, _ in pairs) == [target for _, target in pairs]
    [found] = translator.hypotheses([pairs[0][0]], n_best=20)
    assert {(one.features["phrase_found"], one.features["neural_found"]) for one in found} == {
        (1, 1),
        (1, 0),
        (0, 1),
    }


@settings(max_examples=30)
@given(pitfalls.any_text)
def test_any_text_gives_one_line_with_links_inside_both_texts(translator, text):
    pitfalls.check_one_line_with_links_inside_both_texts(translator, text)


def test_each_engine_rescores_its_own_translation_as_its_search_did(model):
    requests = [Request("The red dog sees the cat 231 times."), Request("The cat likes Ana.")]
    options = DecodeOptions(details=True)
    network = neural.load(model / "combined/transformer", LoadOptions(precision="float32"))
    phrases = phrase.load(model / "combined/phrase", LoadOptions())
    assert isinstance(network, Rescorer) and isinstance(phrases, Rescorer)

    from_network = [hypotheses[0] for hypotheses in network.translate(requests, options)]
    scores = network.rescore(requests, [[Hypothesis(best.text, 0), best] for best in from_network])
    expected = [best.features["log_probability"] for best in from_network]
    assert [rows[0, 0] for rows in scores] == pytest.approx(expected, abs=1e-3)
    assert all(rows[0] == pytest.approx(rows[1], abs=1e-3) for rows in scores)

    from_phrases = [hypotheses[0] for hypotheses in phrases.translate(requests, options)]
    scores = phrases.rescore(requests, [[best, Hypothesis("vidi vidi Mirra", 0)] for best in from_phrases])
    expected = [best.features["language_model"] for best in from_phrases]
    assert [rows[0, 0] * np.log(10) for rows in scores] == pytest.approx(expected, abs=1e-3)
    assert [rows[:, 2].tolist() for rows in scores] == [[1, 1], [1, 1]]  # 231, Ana and Mirra


def test_tuning_finds_the_feature_that_tells():
    generator = np.random.default_rng(0)
    names = [*CONSENSUS_FEATURES, "tokens"]
    references = [target for _, target in toy.pairs(200)]
    pools = []
    for reference in references:
        features = generator.normal(size=(2, len(names)))
        features[:, names.index("tokens")] = 0, 3
        candidates = [Hypothesis("Nešto sasvim drugo i duže.", 0), Hypothesis(reference, 0)]
        pools.append(CandidatePool(candidates, features))
    weights = maximise_expected_bleu(pools, references, "hr", names)
    assert sum((pool.features @ weights).argmax() for pool in pools) >= 195


def test_its_parts_are_exported_and_fine_tuned(model, toy_corpus, tmp_path):
    for kind, file in (("moses", "moses.ini"), ("ctranslate2", "model.bin")):
        run("export", model, "--as", kind, "--out", tmp_path / kind)
        assert (tmp_path / kind / file).exists()
    info = dragoman.train(toy_corpus, source="en", target="hr", out=tmp_path / "m", base=model, steps=2)
    assert (info.engine, info.evaluations[0].scores["bleu"] > 90) == ("transformer", True)
