"""Which unknown words may be read as another form, and which are flagged."""

import pytest

from dragoman.checks.unknown_words import UnknownSpans, UnknownWordCheck
from dragoman.hypothesis import Flag
from dragoman.text.morphology import KnownForms
from dragoman.text.script import LETTER_WORD
from dragoman.text.truecasing import capitalises_sentences


@pytest.mark.parametrize(
    ("language", "unknown", "known"),
    [
        ("en", "includes", "include"),
        ("en", "include", "including"),
        ("en", "followed", "follows"),
        ("en", "victories", "victory"),
        ("en", "propelled", "propel"),
        ("de", "speicherte", "speichert"),
        ("es", "puertas", "puerta"),
        ("hr", "datotekama", "datoteka"),
    ],
)
def test_another_form_of_the_word_stands_in(language, unknown, known):
    assert KnownForms([known], language).find_substitute(unknown) == known


@pytest.mark.parametrize(
    ("language", "unknown", "known"),
    [
        ("en", "thirty", "thirteen"),
        ("en", "contract", "contrast"),
        ("en", "seventy", "seven"),
        ("en", "employee", "employer"),
        ("en", "helpless", "helpful"),
        ("en", "principle", "principal"),
        ("en", "customs", "custom"),
        ("en", "stripes", "strip"),
        ("en", "scraping", "scrap"),
        ("de", "vierzig", "vierzehn"),
        ("es", "puerta", "puerto"),
        ("it", "trentatré", "trentasei"),
        ("hr", "pravilo", "pravica"),
        ("et", "paroolita", "parooliga"),
        ("tr", "yapılmaz", "yapılmak"),
    ],
)
def test_a_word_that_only_starts_alike_does_not(language, unknown, known):
    assert KnownForms([known], language).find_substitute(unknown) is None


def spans(text, unknown):
    return [word.span() for word in LETTER_WORD.finditer(text) if word[0] in unknown.split()]


@pytest.mark.parametrize(
    ("languages", "text", "unknown", "flagged"),
    [
        (
            "en hr",
            "Sign the contract by thirty, or the contract ends.",
            "contract thirty",
            "contract, thirty",
        ),
        ("en hr", "Contract signed.", "Contract", "Contract"),
        ("en hr", "Note: Contracts end.", "Contracts", "Contracts"),
        ("en hr", "Insert Watermark in the Page", "Watermark", "Watermark"),
        ("en hr", "SIGN THE CONTRACT", "CONTRACT", "CONTRACT"),
        ("en hr", "Ask Martha for the PDF on her iPod, as html.", "Martha PDF iPod html", ""),
        ("en hr", "Hello, Martha!", "Martha", ""),
        ("en hr", "PDF", "PDF", ""),
        ("en hr", "Multiply x by two.", "x", ""),
        ("de en", "Er sieht den Vertrag.", "Vertrag", "Vertrag"),
        ("ru en", "Его зовут Иван.", "Иван", "Иван"),
        ("ru uk", "Его зовут Иван.", "Иван", ""),
        ("ja en", "薔薇と顎が好きです。", "薔 薇 顎", "薔薇, 顎"),
        ("ja en", "私はemacsを使う。", "emacs", ""),
    ],
)
def test_copied_words_are_flagged_unless_they_are_plainly_names_or_code(languages, text, unknown, flagged):
    flags = UnknownWordCheck(*languages.split()).flags(text, text, UnknownSpans(copied=spans(text, unknown)))
    assert [flag.message for flag in flags] == ([f"not translated: {flagged}"] if flagged else [])


def test_a_glossary_term_is_not_flagged():
    text = "Sign the contracts and the waiver."
    unknowns = UnknownSpans(copied=spans(text, "contracts waiver"))
    assert UnknownWordCheck("en", "hr").flags(text, text, unknowns, [("contract", "ugovor")]) == [
        Flag("untranslated", "not translated: waiver", source=((27, 33),))
    ]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("The dog.", "Hund.")], True),
        ([("The dog.", "hund.")], False),
        ([("犬です。", "it is a dog.")], False),
        ([("The dog.", "hund."), ("A cat.", "mirr."), ("Ana sees.", "Ana vidi.")], False),
        ([("the dog sees it", "hund vidi to")], False),
        ([("dog", "hund")], True),
        ([("cannot open it", "ne mogu otvoriti")] * 9 + [("Open", "Otvori")], True),
        ([("The dog.", "犬。")], True),
    ],
)
def test_whether_a_corpus_capitalises(pairs, expected):
    assert capitalises_sentences(pairs) is expected
