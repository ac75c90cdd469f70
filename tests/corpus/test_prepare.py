import logging

import pytest

from dragoman.corpus.filters.rules import LengthLimits
from dragoman.corpus.prepare import prepare_data
from dragoman.errors import DragomanError


def numbered(count, start=0):
    return [(f"Sentence {number}.", f"Rečenica {number}.") for number in range(start, start + count)]


@pytest.fixture
def prepared(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO)

    def run(train, dev=None, test=None, mono="", target="hr", seed=1, **limits):
        for name, pairs in {"train": train, "dev": dev or [], "test": test or []}.items():
            for side, language in enumerate(["en", target]):
                text = "".join(pair[side] + "\n" for pair in pairs)
                (tmp_path / f"{name}.{language}").write_bytes(text.encode())
        (tmp_path / "mono").write_bytes(mono.encode())
        data = prepare_data(
            ["train"],
            "en",
            target,
            dev=None if dev is None else "dev",
            tests=[] if test is None else ["test"],
            mono=[tmp_path / "mono"],
            limits=LengthLimits(**limits),
            seed=seed,
            encoding=None,
        )
        aside = len(data.dev) * data.dev_set_aside + len(data.tests.get("set aside", []))
        assert data.read == len(train) == len(data.train) + aside + sum(data.dropped.values())
        return data

    return run


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        ((" \0", "a"), "blank side"),
        (("a " * 81, "b " * 80), "too long"),
        (("語" * 200, "b " * 80), "too long"),
        (("a" * 500, "b"), "endless word"),
        (("a", "b " * 10), "length ratio"),
        ((" Sentence  0.", "Rec\u030cenica 0."), "duplicate"),
        (("Save the file", "Save the file"), "untranslated"),
        (("user.duplicate_email", "Adresa već postoji"), "key in place of text"),
    ],
)
def test_reasons_to_drop(prepared, pair, reason):
    data = prepared([*numbered(1), pair])
    assert (data.train, data.dropped) == (numbered(1), {reason: 1})


def test_what_stays(prepared):
    pairs = [
        ("OK", "OK"),
        ("New York", "New York"),
        ("a | b ||| {0}", "a | c ||| {0}"),
        ("{0}", "datoteka {0}"),
        ("We will all go to the seaside together early tomorrow morning.", "我们明天一早一起去海边。"),
    ]
    assert prepared(pairs).train == pairs


def test_copies_are_normal_between_variants_of_a_language(prepared):
    assert len(prepared([("Save the file", "Save the file")], target="en-GB").train) == 1


def test_nothing_left_names_the_setting(prepared):
    with pytest.raises(DragomanError, match=r"all 3 pairs.*3 too short.*min_words"):
        prepared(numbered(3), min_words=5)
    with pytest.raises(DragomanError, match="3 source is in dev or test"):
        prepared(numbered(3), test=numbered(3))
    with pytest.raises(DragomanError, match="train: holds no translated pairs"):
        prepared([])


def test_sets_put_aside_share_no_source(prepared):
    pairs = numbered(400) + [(source.upper()[:-1], "Drugo") for source, _ in numbered(400)]
    data = prepared(pairs)
    train, dev, test = (
        {s.lower().strip(".") for s, _ in part} for part in (data.train, data.dev, data.tests["set aside"])
    )
    assert (len(train), len(dev), len(test), len(train | dev | test)) == (360, 20, 20, 400)
    assert data.dropped == {"source is in dev or test": 40}
    assert data == prepared(pairs) != prepared(pairs, seed=2)


def test_a_small_corpus_is_kept_whole(prepared, caplog):
    data = prepared(numbered(199))
    assert (len(data.train), data.dev, data.dev_set_aside, data.tests) == (199, [], False, {})
    assert "none are set aside" in caplog.text


def test_with_dev_alone_nothing_is_set_aside(prepared):
    data = prepared(numbered(300), dev=[("SENTENCE, 7!", "Sedam"), ("", "x"), ("a " * 99, "b " * 99)])
    assert (len(data.train), data.dev, data.tests) == (299, [("SENTENCE, 7!", "Sedam")], {})


def test_a_test_set_is_kept_whole_and_dev_is_set_aside(prepared):
    test = [("a " * 99 + "a", "b"), ("same", "same"), ("same", "same")]
    data = prepared(numbered(300), test=[*test, ("blank", "")])
    assert (data.tests, len(data.dev), data.dev_set_aside) == ({"test": test}, 15, True)


def test_a_large_dev_set_is_sampled_but_all_of_it_stays_out(prepared, caplog):
    data = prepared(numbered(2600), dev=numbered(2500))
    assert (len(data.dev), data.train) == (2000, numbered(100, 2500))
    assert "sample of 2,000" in caplog.text


def test_test_pairs_are_never_tuned_on(prepared, caplog):
    assert prepared(numbered(9), dev=numbered(3), test=numbered(2)).dev == numbered(1, 2)
    assert prepared(numbered(9), dev=numbered(2), test=numbered(2)).dev == []
    assert "nothing is tuned" in caplog.text


def test_mono_text_does_not_give_the_answers_away(prepared):
    data = prepared(
        numbered(9), dev=numbered(1), test=numbered(1, 1), mono="rečenica 0\n\nRečenica 1.\n Novo \n"
    )
    assert data.mono == ["Novo"]


def test_vowel_marks_tell_sentences_apart(prepared):
    assert prepared([("दिन", "dan"), ("दान", "dar")], dev=[("दान", "dar")]).train == [("दिन", "dan")]
