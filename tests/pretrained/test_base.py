"""Training from a pretrained model, which `train` does by default."""

import json
import logging
import shutil

import huggingface_hub
import published
import pytest
import toy
from commands import run

import dragoman
from dragoman.corpus.parts import TrainingCorpus
from dragoman.engines.base import DecodeOptions, LoadOptions, Request
from dragoman.engines.neural.trainer.optimisers import learning_rate
from dragoman.engines.pretrained import engine, files
from dragoman.engines.pretrained.selection import select_pairs
from dragoman.kernels import clock
from dragoman.models.catalogue import find_models

FIRST, SECOND = [entry for entry in find_models("en", "hr") if entry.allows_commercial_use][:2]
NEW = toy.pairs(40, seed=8)


def in_house_style(pairs):
    """The user's memory has other words for two verbs than the base has learnt."""
    return [(source, target.replace("vidi", "hrani").replace("voli", "prati")) for source, target in pairs]


def share_right(model, pairs):
    translations = dragoman.load(model).translate(source for source, _ in pairs)
    return sum(text == target for text, (_, target) in zip(translations, pairs, strict=True)) / len(pairs)


@pytest.fixture
def train(tmp_path):
    def train_on(pairs, out="model", **options):
        corpus = toy.write(tmp_path / "memory", pairs)
        return dragoman.train(corpus, source="en", target="hr", out=tmp_path / out, threads=1, **options)

    return train_on


@pytest.fixture
def base(tuned):
    return f"hub:{tuned / 'pretrained'}"


def test_fine_tuning_learns_and_goes_on_from_a_prefix(tuned):
    assert share_right(tuned, NEW) > 0.8
    # A prefix that has the source's object as its subject is continued, and not written again.
    model = engine.load(tuned / "pretrained", LoadOptions(source="en", target="hr"))
    [[best]] = model.translate([Request("The dog sees the cat.", prefix="Mirr vidi")], DecodeOptions())
    assert best.text.startswith("Mirr vidi ")
    assert len(best.text.split()) == 3


def test_an_interrupted_run_ends_with_the_same_weights(tuned, train, tmp_path, monkeypatch):
    def interrupt(plan, step, progress):
        if step == 4:
            raise KeyboardInterrupt
        return learning_rate(plan, step, progress)

    pairs = in_house_style(toy.pairs(300))
    options = {"engine": "pretrained", "base": tuned, "steps": 6, "settings": published.FROM_NOISE}
    train(pairs, "whole", **options)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr("dragoman.engines.neural.trainer.loop.SECONDS_BETWEEN_SAVES", -1)
        patched.setattr("dragoman.engines.neural.trainer.loop.learning_rate", interrupt)
        train(pairs, "resumed", **options)
    train(pairs, "resumed", **options)
    before, whole, resumed = (
        (model / "pretrained/model.safetensors").read_bytes()
        for model in (tuned, tmp_path / "whole", tmp_path / "resumed")
    )
    assert before != whole == resumed


def test_the_default_takes_the_first_model_that_can_be_had(tuned, serve, train, tmp_path, caplog):
    requests = serve({SECOND.name: tuned / "pretrained"})
    with caplog.at_level(logging.INFO, "dragoman"):
        info = train(in_house_style(toy.pairs(1500)), steps=40)
    assert f"refused {FIRST.name}" in caplog.text
    assert f"Downloading {SECOND.name} ({SECOND.size}, licence {SECOND.licence})" in caplog.text
    assert {method for method, _ in requests} == {"HEAD", "GET"}
    assert (info.engine, info.built_on.name) == ("pretrained", SECOND.name)
    assert [baseline.name for baseline in info.baselines] == ["the base alone", "the phrase engine alone"]
    assert info.baselines[0].evaluations[0].scores["bleu"] + 10 < info.evaluations[0].scores["bleu"]
    assert share_right(tmp_path / "model", in_house_style(NEW)) > 0.8


def test_the_model_names_its_base_and_works_with_no_cache(tuned, serve, train, tmp_path, monkeypatch):
    serve({FIRST.name: tuned / "pretrained"})
    info = train(toy.pairs(600), engine="combined", base="auto", steps=5)
    assert (info.engine, info.built_on.name, info.built_on.licence) == ("combined", FIRST.name, FIRST.licence)
    moved = shutil.move(tmp_path / "model", tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / "hub")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert run("translate", moved, stdin="The dog sees the cat.").stdout == "Hund vidi mirra.\n"
    for text in (run("info", moved).stdout, (moved / "report.html").read_text()):
        for fact in (FIRST.name, FIRST.licence, "the base alone", "the phrase engine alone"):
            assert fact.lower() in text.lower()
    assert not any(str(tmp_path).encode() in content for content in toy.contents(moved).values())


def test_the_download_does_not_count_against_the_time_limit(tuned, serve, train, monkeypatch):
    serve({FIRST.name: tuned / "pretrained"})
    now, download = clock.now, files._find_or_download

    def download_for_an_hour(name):
        monkeypatch.setattr(clock, "now", lambda: now() + 3600)
        return download(name)

    monkeypatch.setattr(files, "_find_or_download", download_for_an_hour)
    info = train(in_house_style(toy.pairs(1500)), base="auto", engine="pretrained", minutes=5, steps=40)
    assert info.evaluations[0].scores["bleu"] > 80


@pytest.mark.parametrize("cause", ["offline", "refused", "no extra"])
def test_without_a_base_it_trains_from_scratch_and_says_why(cause, request, train, monkeypatch, caplog):
    if cause == "refused":
        request.getfixturevalue("serve")({})
    if cause == "no extra":
        monkeypatch.setattr("dragoman.util.environment.find_spec", lambda name: None)
    info = train(toy.pairs(300))
    assert (info.engine, info.built_on) == ("phrase", None)
    reason = {"offline": "cannot be reached", "refused": "refused each one", "no extra": "dragoman[hub]"}
    assert "Training from scratch" in caplog.text and reason[cause] in caplog.text


def test_base_none_a_named_engine_and_a_study_never_ask_the_hub(tuned, serve, train, tmp_path, monkeypatch):
    requests = serve({FIRST.name: tuned / "pretrained"})
    assert train(toy.pairs(300), "none", base="none").engine == "phrase"
    assert train(toy.pairs(300), "named", engine="phrase").engine == "phrase"
    study = tmp_path / "s.toml"
    study.write_text(
        'from = "en"\nto = "hr"\ntests = ["toy"]\n[corpora.toy]\nread = "memory"\ndev = 25\ntest = 20\n'
        '[systems.own]\ntrain = "toy"\n'
    )
    monkeypatch.setenv("HF_ENDPOINT", huggingface_hub.constants.ENDPOINT)
    run("run", study)
    [model] = tmp_path.glob("s.study/steps/**/model.json")
    assert json.loads(model.read_text())["engine"] == "phrase"
    assert requests == []


@pytest.mark.parametrize("count", [15, 200])
def test_a_small_and_misleading_memory_leaves_the_base_as_good_as_it_was(base, tuned, train, tmp_path, count):
    sources, targets = zip(*toy.pairs(count, seed=4), strict=True)
    train(list(zip(sources, targets[1:] + targets[:1], strict=True)), base=base)
    assert share_right(tmp_path / "model", NEW) >= share_right(tuned, NEW)


def test_a_base_that_cannot_write_the_language_is_passed_over(tuned, serve, train, caplog):
    serve({FIRST.name: tuned / "pretrained"})
    pairs = [(source, target.replace("i", "ї").replace("a", "я")) for source, target in toy.pairs(1500)]
    info = train(pairs, steps=5)
    assert (info.engine, info.evaluations[0].scores["bleu"] > 90) == ("phrase", True)


def test_a_short_run_takes_the_pairs_that_cover_most():
    common = [(f"s {index}", "a b c d") for index in range(400)]
    rare = [(f"r {index}", f"w{index % 10} x{index % 10} y{index % 10} z") for index in range(100)]
    chosen = select_pairs(TrainingCorpus(common + rare), 30, seed=1)
    assert len({target for _, target in chosen}) == 11
    assert 30 <= len(chosen) <= 32
