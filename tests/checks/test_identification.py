"""Telling that a whole document is in another language than the model reads."""

import argparse
import inspect

import pytest
from engines import scripted

import dragoman
from dragoman.text.lines import read_lines

GERMAN = [
    "Speichern Sie die Datei, bevor Sie das Fenster schließen.",
    "Die Änderungen werden erst nach einem Neustart wirksam.",
]
ENGLISH = ["Save the file before you close the window.", "The changes take effect after a restart."]
CROATIAN = ["Spremite datoteku prije nego što zatvorite prozor.", "Promjene će se primijeniti tek sutra."]


def foreign_language(texts, source):
    return scripted(str, source=source).checker.foreign_language(texts)


@pytest.mark.parametrize(
    ("texts", "source", "expected"),
    [
        (GERMAN, "en", "de"),
        (["\n".join(GERMAN)], "en-GB", "de"),
        ([f"<b>{text}</b> %s" for text in GERMAN], "en", "de"),
        (ENGLISH, "ja", "en"),
        (["ウィンドウを閉じる前にファイルを保存してください。"], "en", "ja"),
        (["Сохраните файл, прежде чем закрыть это окно."], "en", "ru"),
        (ENGLISH + GERMAN[:1], "en", None),
        (CROATIAN, "bs", None),
        (CROATIAN, "sr", None),
        (["Salve il file prime di sierâ il barcon, che al è viert e nol funzione."], "fur", None),
        (["Datei", "OK"], "en", None),
        (
            ["Jean de la Fontaine", "Ludwig van Beethoven", "Leonardo da Vinci", "Otto von Bismarck"],
            "en",
            None,
        ),
        (inspect.getsource(argparse).splitlines(), "en", None),
        (GERMAN, None, None),
        ([], "en", None),
    ],
)
def test_only_a_clearly_foreign_document_is_named(texts, source, expected):
    assert foreign_language(texts, source) == expected


def test_pseudo_takes_any_language():
    assert dragoman.load("pseudo", source="en").checker.foreign_language(GERMAN) is None


def test_common_words_vouch_for_a_document_without_the_detector(monkeypatch):
    monkeypatch.setattr("py3langid.classify", lambda text: pytest.fail("the detector was asked"))
    assert foreign_language(ENGLISH, "en") is None
    assert (
        foreign_language(["Open File", "Save As", "Print Preview", "Page Setup", "Recent Documents"], "en")
        is None
    )


def test_news_is_told_from_each_other_language(shared):
    languages = ["en", "de", "et", "hr", "it", "pl", "sl"]
    for language in languages:
        texts = read_lines(shared / "data" / "ntrex" / f"test.{language}.xz")[:20]
        named = {source: foreign_language(texts, source) for source in languages}
        assert named == {source: None if source == language else language for source in languages}
