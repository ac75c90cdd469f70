"""What goes wrong for users of other toolkits, and must not here."""

import itertools
import json
import shutil

import pitfalls
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman.engines.base import InputLimits
from dragoman.hypothesis import Hypothesis
from dragoman.markup.hypotheses import join_chunks
from dragoman.text.lines import normalise
from dragoman.text.segmentation import Chunk, split_into_chunks


@pytest.fixture(scope="module")
def translator(toy_model):
    return dragoman.load(toy_model, threads=2)


def test_new_sentences_are_reordered_and_inflected(translator):
    seen = dict(toy.pairs(1500))
    sources, targets = zip(*(pair for pair in toy.pairs(300, seed=9) if pair[0] not in seen), strict=True)
    assert sum(map(str.__eq__, translator.translate(sources), targets)) > 0.97 * len(sources) > 200


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", ""),
        (" \t", ""),
        ("12:30 -- 5% (?)", "12:30 -- 5% (?)"),
        ("dog", "hund"),
        ("Likes", "Voli"),
        ("THE OLD DOG SEES THE CAT.", "HUND STAR VIDI MIRRA."),
        ("The dog sees the cat 231 times.", "Hund vidi mirra 231 puta."),
        ("The dog sees Żaneta.", "Hund vidi Żaneta."),
        ("Żaneta sees the cat 🐈‍⬛.", "Żaneta vidi mirra 🐈‍⬛."),
        ("The dog followed the cat.", "Hund prati mirra."),
        ("The dog sees Bakers.", "Hund vidi Bakers."),
        ("The dog sees the cat (old) 10:30.", "Hund vidi mirra (star) 10:30."),
        ("The Dog sees the cat.", "Hund vidi mirra."),
        ("The dog sees the cat. The king feeds the goat.", "Hund vidi mirra. Valdor hrani kozela."),
        ("The dog\rsees\x85the\u2028old\0cat.", "Hund vidi mirra star."),
    ],
)
def test_translations(translator, source, expected):
    assert translator.translate([source]) == [expected]


@pytest.mark.parametrize("text", ["a | b ||| c", "[]", "<s>", "</s>", "<unk>", "R&D", "&amp;", "x/y", "%s"])
def test_other_toolkits_markup_is_ordinary_text(translator, text):
    assert translator.translate([f"The dog sees {text}", text]) == [f"Hund vidi {text}", text]


@pytest.mark.parametrize("separator", [" ", ", ", ","])
def test_nothing_is_lost_from_a_line_of_10000_tokens(translator, separator):
    words = [word for number in range(5000) for word in ("sees", f"N{number}")]
    [translation] = translator.translate([separator.join(words)])
    assert sorted(translation.replace(",", " ").split()) == sorted(
        "vidi" if word == "sees" else word for word in words
    )


@given(pitfalls.any_text)
def test_any_text_gives_one_line_with_links_inside_both_texts(translator, text):
    pitfalls.check_one_line_with_links_inside_both_texts(translator, text)


def test_n_best_links_and_phrases_of_several_sentences(translator):
    text = "The dog sees the cat. The old king feeds Ana."
    [hypotheses] = translator.hypotheses([text], n_best=8)
    assert len({hypothesis.text for hypothesis in hypotheses}) == 8
    assert [hypothesis.score for hypothesis in hypotheses] == sorted(
        (hypothesis.score for hypothesis in hypotheses), reverse=True
    )
    linked = {
        (text[slice(*source)], hypotheses[0].text[slice(*target)]) for source, target in hypotheses[0].links
    }
    assert {("dog", "Hund"), ("cat", "mirra"), ("old", "star"), ("king", "Valdor"), ("Ana", "Ana")} <= linked
    assert "".join(phrase.target for phrase in hypotheses[0].phrases).replace(" ", "") == hypotheses[
        0
    ].text.replace(" ", "")


@given(st.lists(st.lists(st.integers(-9, 0), min_size=1, max_size=4), max_size=4), st.integers(4, 9))
def test_joining_chunks_finds_the_best_combinations(scores, n_best):
    options = [[Hypothesis("x", score) for score in sorted(row, reverse=True)] for row in scores]
    hypotheses = join_chunks([Chunk("x", 0, False)] * len(scores), options, n_best)
    assert [hypothesis.score for hypothesis in hypotheses] == sorted(
        map(sum, itertools.product(*scores)), reverse=True
    )[:n_best]


@given(st.lists(st.sampled_from(["Ab", "x" * 700, "y, " * 70, "z " * 90, ". ", "。", " "]), max_size=12))
def test_chunks_are_short_and_cover_the_line(parts):
    line = normalise("".join(parts))
    chunks = split_into_chunks(line, "en", InputLimits().words, InputLimits().characters)
    assert "".join(chunk.text for chunk in chunks).replace(" ", "") == line.replace(" ", "")
    for chunk in chunks:
        assert line.startswith(chunk.text, chunk.start)
        assert 0 < len(chunk.text) <= InputLimits().characters
        assert len(chunk.text.split()) <= InputLimits().words + 1


def test_one_string_is_refused(translator):
    with pytest.raises(dragoman.DragomanError, match="list of texts"):
        translator.translate("The dog.")


def test_a_copy_opens_and_a_damaged_or_newer_one_is_refused(toy_model, tmp_path):
    copy = shutil.copytree(toy_model, tmp_path / "copy")
    assert dragoman.load(copy).translate(["likes"]) == ["voli"]
    for path in [path for path in copy.rglob("*") if path.is_file() and path.name != "report.html"]:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(dragoman.DragomanError, match=f"{path.name}: is (missing or incomplete|damaged)"):
            dragoman.load(copy)
        path.write_bytes(whole)
    (copy / "model.json").write_text(json.dumps({"format": 99, "all": "new"}))
    with pytest.raises(dragoman.DragomanError, match=r"format 99.*upgrade"):
        dragoman.load(copy)
