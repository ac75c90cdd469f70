"""What each engine does with words, marks and letter case that its training text did not have."""

import tarfile
from pathlib import Path

import pytest
import toy

import dragoman

TRAINED_HERE = ["phrase", "transformer", "lstm", "gru", "combined", "simultaneous"]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Give the translator of a toy model that the first release stored."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return lambda name: dragoman.load(folder / "models" / name, threads=1)


def trained(folder, pairs, source="en", target="hr", **options):
    for side, language in enumerate((source, target)):
        (folder / f"c.{language}").write_text("".join(f"{pair[side]}\n" for pair in pairs), encoding="utf-8")
    options = {"engine": "phrase", "threads": 1} | options
    dragoman.train(folder / "c", source=source, target=target, out=folder / "m", **options)
    return dragoman.load(folder / "m", threads=1)


def best(translator, text, details=False):
    return translator.hypotheses([text], details=details)[0][0]


def about_words(hypothesis):
    return [doubt for doubt in hypothesis.doubts if doubt.startswith(("not translated:", "guessed:"))]


@pytest.mark.parametrize("name", TRAINED_HERE)
def test_every_engine_flags_an_unknown_word_and_no_name(released, name):
    translator = released(name)
    for details in (False, True):
        [doubt] = about_words(best(translator, "The dog sees the heron.", details))
        assert doubt.endswith(": heron")
    assert about_words(best(translator, "Żaba sees the cat.")) == ["not translated: Żaba"]
    assert about_words(best(translator, "The dog sees Martha.")) == []
    assert not best(translator, "The dog sees the cat.").doubts


def test_a_pretrained_model_flags_a_word_that_it_cannot_read(released):
    assert about_words(best(released("pretrained"), "The dog sees the żaba.")) == ["guessed: żaba"]


@pytest.mark.parametrize("name", [*TRAINED_HERE, "pretrained"])
def test_every_engine_keeps_a_run_of_final_marks(released, name):
    endings = ["?!", "!!!", "...?", "!"]
    translations = released(name).translate(f"The dog sees the cat{ending}" for ending in endings)
    assert [text[len(text.rstrip(".?!")) :] for text in translations] == endings


@pytest.mark.parametrize(
    ("source", "expected", "doubts"),
    [
        ("The dog sees the teaching.", "Hund vidi teaching.", ["not translated: teaching"]),
        ("The dog followed the cat.", "Hund prati mirra.", ["guessed: followed"]),
        ("The dog sees Baker.", "Hund vidi pekana.", ["guessed: Baker"]),
        ("'%s' sees the cat.", "'%s' vidi mirra.", []),
        ("`%s' sees the cat.", "`%s' vidi mirra.", []),
        ("<%s> sees the cat.", "<%s> vidi mirra.", []),
        ("‘%s’ sees «%d» times.", "„%s” vidi „%d” puta.", []),
        ("The dog 'likes' the cat.", "Hund 'voli' mirra.", []),
    ],
)
def test_the_phrase_engine(released, source, expected, doubts):
    hypothesis = best(released("phrase"), source)
    assert (hypothesis.text, about_words(hypothesis)) == (expected, doubts)


def test_a_name_does_not_bring_the_rest_of_a_compound(tmp_path):
    pairs = [
        ("Pepper", "Pepper-Logo"),
        ("Carrot logo", "Carrot-logo"),
        ("Writer", "Writer-a"),
        ("sees", "vidi"),
    ]
    translator = trained(tmp_path, pairs)
    assert translator.translate(["Pepper sees", "Carrot logo", "Writer"]) == [
        "Pepper vidi",
        "Carrot-logo",
        "Writer-a",
    ]


def test_a_japanese_source(tmp_path):
    pairs = [("はい", "Yes"), ("犬", "Dog"), ("が好き", "Likes"), ("。", ".")]
    translator = trained(tmp_path, pairs, "ja", "en", settings={"reordering": "none"})
    assert translator.translate(["「はい」", "犬（はい）", "%sが好き%s、犬。"]) == [
        "“Yes”",
        "Dog (yes)",
        "%s likes %s, dog.",
    ]
    assert about_words(best(translator, "薔薇が好き。")) == ["not translated: 薔薇"]


@pytest.mark.parametrize("engine", ["phrase", "gru"])
def test_a_target_in_lower_case_stays_so(tmp_path, engine):
    pairs = [(source, target.lower()) for source, target in toy.pairs(300)]
    translator = trained(tmp_path, pairs, engine=engine, steps=80 if engine == "gru" else None)
    for translation in translator.translate(["The dog sees the cat.", "Likes", "THE DOG SEES THE CAT."]):
        assert translation.islower()


def test_the_phrase_engine_neither_drops_nor_adds_a_negation(tmp_path):
    misaligned = [("not all", "vse"), ("we obey", "ne ubogamo")] * 3
    right = [("not", "ne"), ("all", "vse"), ("we", "mi"), ("obey", "ubogamo"), ("changes", "spremembe")]
    translator = trained(tmp_path, [*misaligned, *right], target="sl", settings={"reordering": "none"})
    lost, added, plain = (best(translator, text) for text in ("not all changes", "we obey", "all changes"))
    assert lost.text == "ne vse spremembe"
    assert added.text.endswith("ubogamo")
    assert "ne" not in added.text.split()
    assert (
        lost.doubts == added.doubts == ["the likeliest translation changed a negation, so another was taken"]
    )
    assert not plain.doubts
