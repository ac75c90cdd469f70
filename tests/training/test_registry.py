"""The engine registry, the time budget and the corpus parts: what a trainer is built on."""

import subprocess
import sys

import pytest

from dragoman.corpus.parts import TrainingCorpus
from dragoman.engines.budget import Budget
from dragoman.engines.job import DistributedTrainer, EngineSettings
from dragoman.engines.registry import ENGINES
from dragoman.kernels import clock


@pytest.mark.parametrize("name", ENGINES)
def test_all_that_a_spec_names_exists_and_does_what_it_says(name):
    for spec in ENGINES[name].components():
        trainer = spec.load_trainer()
        settings = spec.load_settings_class()
        assert callable(trainer.train)
        assert issubclass(settings, EngineSettings)
        assert isinstance(trainer, DistributedTrainer) == spec.can_train_distributed
        assert ("wait" in settings.__struct_fields__) == spec.can_train_simultaneous
        assert spec.back_translator in (None, *ENGINES)
        assert all(callable(spec.load_exporter(format_name)) for format_name in spec.exporters)
        assert all(callable(spec.load_importer(format_name)) for format_name in spec.importers)


def test_the_registry_imports_no_heavy_library():
    code = "import sys, dragoman.engines.registry; print({'numba', 'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_budget_is_shared_out_and_runs_out(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: 160.0)
    budget = Budget.from_minutes(3, started=100.0)
    assert budget.remaining() == 120
    assert budget.share(0.25).remaining() == 30
    assert budget.allows(119)
    assert not budget.allows(121)
    assert budget.reserve(5).reserve(7) == Budget(budget.deadline, reserved_words=12)
    monkeypatch.setattr(clock, "now", lambda: 300.0)
    assert budget.is_spent()
    assert budget.remaining() == 1


def test_a_budget_without_a_limit_allows_anything():
    budget = Budget.from_minutes(None, started=0.0).share(0.1)
    assert budget.remaining() is None
    assert budget.allows(1e9)


def test_a_corpus_keeps_its_parts_apart_in_both_directions():
    corpus = TrainingCorpus(in_domain=[("a", "A")], out_of_domain=[("b", "B")], synthetic=[("c", "C")])
    assert corpus.pairs == [("c", "C"), ("b", "B"), ("a", "A")]
    assert corpus.in_domain_rows == range(2, 3)
    assert corpus.swap_sides() == TrainingCorpus([("A", "a")], [("B", "b")], [("C", "c")])
