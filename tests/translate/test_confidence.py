"""Confidence, its calibration, and what a summary makes of it."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import toy
from commands import run
from projects import cues

import dragoman
from dragoman.hypothesis import Hypothesis, WordConfidence
from dragoman.translate.confidence import fit_calibration

KNOWN = "The dog sees the cat."
STRANGE = "Quarterly revenue exceeded expectations again."


def test_each_word_has_a_confidence_on_its_own_letters(toy_model):
    [[best]] = dragoman.load(toy_model).hypotheses(["<p>The <b>dog</b> sees %s. The king likes dragons.</p>"])
    by_word = {best.text[slice(*span)]: confidence for span, confidence in best.word_confidences}
    assert list(by_word) == ["Hund", "vidi", "Valdor", "voli", "dragons"]
    assert min(by_word, key=by_word.get) == "dragons"


@pytest.mark.parametrize("name", ["phrase", "transformer", "lstm", "combined", "pretrained"])
def test_a_model_of_the_first_format_doubts_strange_text(name, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    translator = dragoman.load(tmp_path / "models" / name)
    [known], [strange] = translator.hypotheses([KNOWN, STRANGE])
    assert 0 <= strange.confidence < known.confidence <= 1
    assert known.confidence > 0.5 and len(known.word_confidences) == 3


def test_training_calibrates_a_model_and_a_match_is_sure(toy_model):
    assert json.loads((toy_model / "model.json").read_text())["confidence"]["typical"] > 0.9
    [translation] = json.loads(run("translate", toy_model, "--json", stdin=KNOWN).stdout)["translations"]
    assert translation["confidence"] > 0.9
    assert translation["word_confidences"][0]["target"] == [0, 4]
    translator = dragoman.load(toy_model)
    translator.learn(STRANGE, "Prihod je opet veći.")
    assert translator.hypotheses([STRANGE])[0][0].confidence == 1
    assert dragoman.load("pseudo").hypotheses([KNOWN])[0][0].confidence is None


def test_calibration_finds_the_true_scale():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=4000)
    raw, true = (1 / (1 + np.exp(-values)) for values in (log_odds, 0.5 * log_odds - 1))
    hypotheses = [Hypothesis("a", 0, [WordConfidence((0, 1), value)], confidence=value) for value in raw]
    calibration = fit_calibration(hypotheses, np.where(rng.random(4000) < true, "a", "b"), true)
    assert calibration.sentence == pytest.approx((0.5, -1), abs=0.01)
    assert calibration.word == pytest.approx((0.5, -1), abs=0.12)
    assert fit_calibration(hypotheses[:10], ["a"] * 10, true[:10]) is None


def test_a_summary_puts_the_least_confident_first_and_knows_a_strange_document(toy_model, tmp_path):
    def translate(name, *texts):
        (tmp_path / name).write_text(cues(*texts))
        return dragoman.translate_file(dragoman.load(toy_model), tmp_path / name, tmp_path / "out" / name)

    usual = [source for source, _ in toy.pairs(30, seed=5)]
    summary = translate("a.srt", "The old dog sees the red dragon.", STRANGE, *usual)
    first, second, _ = summary.as_text().splitlines()
    assert "revenue" in first and "dragon" in second
    assert summary.as_json()["least_confident"][0]["line"] == summary.flagged[1].line
    assert summary.notes == []
    [note] = translate("b.srt", *[f"{STRANGE[:-1]} {number}." for number in range(30)]).notes
    assert "unlike what the model knows" in note
