"""What `train` counts against its time, and what it says of the model."""

import time

import toy
from commands import run
from numba.core import event

from dragoman.engines.budget import Budget
from dragoman.kernels import clock
from dragoman.training.advice import measure_word_coverage


def test_the_clock_stands_still_while_a_kernel_is_compiled(monkeypatch):
    wall = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: wall[0])
    monkeypatch.setattr(clock._TIMER, "_total", 0.0)
    budget = Budget.from_minutes(1, clock.now())
    wall[0] += 10
    with event.trigger_event("numba:compile"):
        wall[0] += 100
        with event.trigger_event("numba:compile"):
            wall[0] += 100
        assert budget.remaining() == 50
    wall[0] += 5
    assert budget.remaining() == 45


def test_a_model_that_has_learnt_nothing_is_not_offered(tmp_path):
    corpus = toy.write(tmp_path / "c", toy.pairs(300))
    command = ("train", corpus, "--from", "en", "--to", "hr", "--threads", 1)
    useless = run(*command, "--out", tmp_path / "useless", "--engine", "gru", "--steps", 1)
    assert "Try it" not in useless.stdout
    assert "learnt next to nothing" in useless.stdout
    assert "more --steps" in useless.stderr
    assert "learnt next to nothing" in (tmp_path / "useless/report.html").read_text(encoding="utf-8")
    assert "Try it" in run(*command, "--out", tmp_path / "good", "--engine", "phrase").stdout


def test_japanese_is_known_by_its_characters():
    coverage = measure_word_coverage(
        [("私は犬が好きです。", ""), ("猫を見た。", "")], ["私は猫が好き。", "犬と鳥"]
    )
    assert coverage.unknown == 2 / 9
    assert coverage.words > 2
