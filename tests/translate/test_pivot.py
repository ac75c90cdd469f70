"""One model after another."""

import shutil

import pytest
import toy

import dragoman


@pytest.fixture(scope="module")
def back(toy_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("back") / "hr+en"
    dragoman.train(toy_corpus, source="hr", target="en", out=folder, engine="phrase")
    return folder


def test_there_and_back_keeps_markup_and_links(toy_model, back):
    translator = dragoman.load(f"{toy_model}+{back}")
    texts = [source for source, _ in toy.pairs(10, seed=4)] + ["The <b>red</b> dog sees the cat {n} times."]
    there = dragoman.load(toy_model).translate(texts)
    assert translator.translate(texts) == dragoman.load(back).translate(there) != there
    [[best]] = translator.hypotheses([text := "The red dog sees the cat."])
    linked = {(text[slice(*source)], best.text[slice(*target)]) for source, target in best.links}
    assert {("red", "red"), ("dog", "dog")} <= linked
    assert (translator.source, translator.target) == ("en", "en")


def test_models_that_do_not_meet_are_refused(toy_model, tmp_path):
    with pytest.raises(dragoman.DragomanError, match=r"writes hr, and .* reads en"):
        dragoman.load(f"{toy_model}+{toy_model}")
    shutil.copytree(toy_model, tmp_path / "a")
    with pytest.raises(dragoman.DragomanError, match="no such model"):
        dragoman.load(f"{tmp_path / 'a'}+{tmp_path / 'b'}")
