"""How `auto` and `combined` share out `minutes`, on a clock that only the stages of training move."""

import pytest
import toy

import dragoman
from dragoman.engines.job import TrainingResult
from dragoman.engines.phrase import training as phrase_training
from dragoman.kernels import clock
from dragoman.models.folder import Evaluation
from dragoman.training import auto, candidate, pipeline
from dragoman.training.config import TrainConfig
from dragoman.training.evaluation import HeldOutResult


class RunEndedError(Exception):
    """This ends a run before its model is published, since the stand-ins make no files."""


class Stages:
    """Stands in for each costly stage, and notes when it ends."""

    def __init__(self):
        self.now = 0.0
        self.ends = {}
        self.phrase_seconds = 100
        self.scoring_seconds = 5  # for each set
        self.network_overrun = 0
        self.combining_seconds = 30

    def spend(self, stage, seconds):
        self.now += seconds
        self.ends[stage] = self.now

    def train_phrases(self, job, settings):
        # Like the real trainer, it takes a sample of a corpus that would take too long.
        seconds = min(self.phrase_seconds, job.budget.remaining() - 2 * self.scoring_seconds)
        self.spend("phrase", seconds)
        return TrainingResult(job.scratch, settings, round(len(job.pairs) * seconds / self.phrase_seconds))

    def retrain_phrases(self, job, settings, tuned):
        self.spend("retrain", self.phrase_seconds)
        return TrainingResult(job.scratch, settings, len(job.pairs))

    def train_network(self, job, settings):
        kept_back = 2 * self.scoring_seconds + self.combining_seconds
        self.spend("network", max(1, job.budget.remaining() - kept_back) + self.network_overrun)
        return TrainingResult(job.scratch, settings, len(job.pairs))

    def evaluate(self, info, files, sets, threads):
        self.spend("scoring", self.scoring_seconds * len(sets))
        evaluations = [Evaluation(held_out.name, held_out.role, 1, {"bleu": 30.0}) for held_out in sets]
        return [HeldOutResult(evaluation, None, None) for evaluation in evaluations]

    def combine(self, job, baseline, network, sets):
        self.spend("combine", self.combining_seconds)
        return network


@pytest.fixture
def stages(monkeypatch):
    def finish(*arguments):
        raise RunEndedError

    stand_ins = Stages()
    monkeypatch.setattr(clock, "now", lambda: stand_ins.now)
    monkeypatch.setattr(phrase_training, "train", stand_ins.train_phrases)
    monkeypatch.setattr(phrase_training, "retrain", stand_ins.retrain_phrases)
    monkeypatch.setattr("dragoman.engines.neural.training.train", stand_ins.train_network)
    monkeypatch.setattr(candidate, "evaluate", stand_ins.evaluate)
    monkeypatch.setattr(auto, "_combine", stand_ins.combine)
    monkeypatch.setattr(auto, "MIN_WORDS_FOR_NETWORK", 100)
    monkeypatch.setattr(pipeline, "render_training_report", finish)
    return stand_ins


@pytest.fixture
def arguments(tmp_path):
    corpus = toy.write(tmp_path / "c", toy.pairs(600))
    return {"corpus": corpus, "source": "en", "target": "hr", "out": tmp_path / "m", "minutes": 10}


def train(arguments, engine):
    with pytest.raises(RunEndedError):
        dragoman.train(engine=engine, **arguments)


@pytest.mark.parametrize("engine", ["auto", "combined"])
def test_all_stages_fit_in_the_limit_and_use_nearly_all_of_it(stages, arguments, engine):
    train(arguments, engine)
    assert set(stages.ends) == {"phrase", "retrain", "scoring", "network", "combine"}
    assert 570 < stages.now < 595


@pytest.mark.parametrize("engine", ["phrase", "auto", "combined"])
@pytest.mark.parametrize("phrase_seconds", [140, 280, 298, 560, 5000])
def test_a_slow_phrase_engine_stays_within_the_limit(stages, arguments, engine, phrase_seconds):
    stages.phrase_seconds = phrase_seconds
    stages.combining_seconds = 10
    train(arguments, engine)
    assert stages.now <= 600


def test_combined_leaves_half_of_the_time_to_the_network(stages, arguments):
    stages.phrase_seconds = 200
    train(arguments, "combined")
    assert "retrain" not in stages.ends
    assert stages.ends["network"] - stages.ends["phrase"] > 300


def test_auto_does_not_combine_once_the_time_is_up(stages, arguments):
    stages.network_overrun = 60
    train(arguments, "auto")
    assert "network" in stages.ends
    assert "combine" not in stages.ends


def test_the_time_before_training_starts_counts(stages, arguments):
    with pytest.raises(RunEndedError):
        pipeline.run_training(TrainConfig(**arguments), seconds_used=100)
    assert 470 < stages.now < 500
