import pytest

from dragoman.errors import DragomanError
from dragoman.text.languages import (
    base_language,
    best_language_labels,
    language_code_for_name,
    parse_language,
    parse_language_label,
)


@pytest.mark.parametrize(
    ("code", "tag"), [("EN_us", "en-US"), ("eng", "en"), ("ger", "de"), ("sr-latn", "sr-Latn"), ("iw", "he")]
)
def test_codes_are_made_canonical(code, tag):
    assert parse_language(code) == tag
    assert base_language(tag) == tag[:2]


@pytest.mark.parametrize("code", ["", "xx", "und", "e n", "x-mine", "en-", "č"])
def test_other_text_is_refused(code):
    with pytest.raises(DragomanError, match="not a language code"):
        parse_language(code)


def test_a_name_leads_to_its_code():
    with pytest.raises(DragomanError, match="its code, hr"):
        parse_language("Croatian")
    assert [language_code_for_name(name) for name in ("Slovene", "GREEK", "Deutsch", "Notes")] == [
        "sl",
        "el",
        "de",
        None,
    ]


def test_labels_in_files():
    labels = ["SL-01", "hr_HR.UTF-8", "sr_RS@latin", "docid"]
    assert list(map(parse_language_label, labels)) == ["sl", "hr-HR", "sr-Latn-RS", None]


@pytest.mark.parametrize(
    ("labels", "wanted", "best"),
    [
        (["pt-PT", "pt", "PT-BR"], "pt-BR", ["PT-BR"]),
        (["pt-PT", "pt"], "pt-BR", ["pt"]),
        (["pt_BR", "pt"], "pt", ["pt"]),
        (["EN-GB", "de"], "en-US", ["EN-GB"]),
        (["zh-TW", "zh-CN"], "zh-Hant", ["zh-TW"]),
        (["zh-TW"], "zh-CN", []),
        (["sr", "sr@latin"], "sr-Latn", ["sr@latin"]),
        (["nb_NO", "nn"], "no", ["nb_NO"]),
        (["bs", "sr"], "hr", []),
    ],
)
def test_the_closest_label_wins(labels, wanted, best):
    assert best_language_labels(labels, wanted) == best
