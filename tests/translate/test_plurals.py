"""Plural forms of PO entries and of ICU messages."""

import re

import engines
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.engines.base import DecodeOptions
from dragoman.formats.inline import NativeCode, TextFragment, build_fragment
from dragoman.markup.icu import parse_message, serialise_message
from dragoman.markup.validation import find_placeholder_error
from dragoman.translate.stage import Context

FILES = "{n, plural, one {# file} other {# files}}"
POLISH = {"1 file": "1 plik", "2 files": "2 pliki", "5 files": "5 plików", "1.5 files": "1,5 pliku"}


def translated(source, target, answer=str.upper, count=None):
    fragment = source if isinstance(source, TextFragment) else TextFragment(source)
    [[hypothesis]] = engines.scripted(answer, target).translate_segments(
        [fragment.text], DecodeOptions(), [Context(plural_count=count)]
    )
    return hypothesis


def polish(text):
    for english, translation in POLISH.items():
        text = re.sub(rf"(?<![\d.]){english}\b", translation, text)
    return text.replace("You have", "Masz")


def test_each_branch_has_the_endings_of_its_numbers():
    assert translated(f"You have {FILES} now", "pl", polish).text == (
        "Masz {n, plural, one {# plik} few {# pliki} many {# plików} other {# pliku}} now"
    )


def test_the_words_around_a_plural_agree_with_it():
    def answer(text):
        return text.replace("1 file", "1 fichier").replace("files deleted", "fichiers supprimés")

    result = translated(f"{FILES} deleted", "fr", lambda text: answer(text).replace("deleted", "supprimé"))
    assert result.text == (
        "{n, plural, one {# fichier supprimé} many {# fichiers supprimés} other {# fichiers supprimés}}"
    )


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (FILES, "ja", "{n, plural, other {# FILES}}"),
        (FILES, "tlh", "{n, plural, one {# FILE} other {# FILES}}"),
        (FILES, None, "{n, plural, one {# FILE} other {# FILES}}"),
        (
            "{n, plural, =0 {None} one {One file} other {# files}}",
            "hr",
            "{n, plural, =0 {NONE} one {# FILES} few {# FILES} other {# FILES}}",
        ),
        (
            "{n, plural, =1 {One file} other {{n} files}}",
            "de",
            "{n, plural, =1 {ONE FILE} one {ONE FILE} other {{n} FILES}}",
        ),
        (
            "{n, plural, offset:1 =1 {{who}} one {{who} and # other} other {{who} and # others}}",
            "de-AT",
            "{n, plural, offset:1 =1 {{who}} one {{who} AND # OTHER} other {{who} AND # OTHERS}}",
        ),
        (
            "{g, select, female {She has " + FILES + "} other {None}}",
            "ja",
            "{g, select, female {SHE HAS {n, plural, other {# FILES}}} other {NONE}}",
        ),
        (
            "Your {n, selectordinal, one {#st} two {#nd} few {#rd} other {#th}} try",
            "de",
            "YOUR {n, selectordinal, other {#TH}} TRY",
        ),
        (
            FILES + " in {m, plural, one {# box} other {# boxes}}",
            "zh",
            "{n, plural, other {# FILES}} IN {m, plural, other {# BOXES}}",
        ),
        (f"Job #4 has <b>{FILES}</b>", "ja", "JOB #4 HAS <b>{n, plural, other {# FILES}}</b>"),
        ("{n, plural, other {It''s '{'#'}'}}", "ja", "{n, plural, other {IT''S '{'#'}'}}"),
        (
            "{n, plural,\n  one {# file}\n  other {# files}\n}",
            "hr",
            "{n, plural,\n  one {# FILE}\n  few {# FILES}\n  other {# FILES}\n}",
        ),
    ],
)
def test_a_message_gets_the_targets_categories(source, target, expected):
    result = translated(source, target)
    assert (result.text, list(result.doubts)) == (expected, [])
    assert find_placeholder_error(source, result.text) is None


def test_an_apostrophe_does_not_quote_a_variable():
    result = translated("{n, plural, other {# by {who}}}", "ja", lambda text: text.replace("by ", "d'"))
    assert result.text == "{n, plural, other {# d''{who}}}"


def test_a_number_that_the_engine_spells_out_is_not_lost():
    result = translated(FILES, "de", lambda text: text.replace("1 file", "eine Datei"))
    assert result.text == "{n, plural, one {# file} other {# files}}"


def test_what_cannot_get_the_categories_is_flagged():
    place = build_fragment(["{n, plural, one {a file} other {", NativeCode("lone", "x", 1, None), " files}}"])
    assert translated(place, "pl").doubts == ["the plural lacks the categories few, many"]
    assert translated(FILES[:-1], "pl").doubts == ["the source is no valid ICU message"]
    deep = "{n, plural, other {# a " * 9 + "}}" * 9
    assert translated(deep, "pl").doubts == ["the plural lacks the categories one, few, many"]


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [("%d files in %s", polish, "%d plików in %s"), ("%Ln files", lambda text: "5個の箱", "%Ln個の箱")],
)
def test_a_po_form_is_translated_with_its_number(source, answer, expected):
    assert translated(source, "pl", answer, count=5).text == expected


@pytest.mark.parametrize(
    ("translation", "fault"),
    [
        ("{who}: {n, plural, one {jeden plik} few {# pliki} many {# plików} other {{n} pliku}}", None),
        ("{n, plural, =2 {{who}: dva} other {{who}: #}}", None),
        ("{who}: {n}個", None),
        ("{n, plural, one {{who}: #} other {#}}", "lost {who}"),
        ("{who}: {n, plural, one {plik} other {pliki}}", "lost {n}"),
        ("{who}: {n, plural, one {# plik}}", "{n, plural, lacks the branch other"),
        ("{who}: {n, plural, jeden {#} other {#}}", "{n, plural, has the unknown branch jeden"),
        ("{who}: {liczba, plural, other {#}}", "added {liczba, plural,"),
        ("{who}: {n, mnoga, one {#} other {#}}", "its braces do not fit together"),
    ],
)
def test_a_message_is_judged_by_what_it_shows(translation, fault):
    assert find_placeholder_error(f"{{who}}: {FILES}", translation) == fault


messages = st.recursive(
    st.sampled_from(["a file", "# files", "{who}", "it's", " ", "<b>x</b>", "5", "Done."]),
    lambda inner: (
        st.builds(" ".join, st.lists(inner, min_size=2, max_size=3))
        | st.builds("{{n, plural, =0 {{{}}} one {{{}}} other {{{}}}}}".format, inner, inner, inner)
        | st.builds("{{g, select, male {{{}}} other {{{}}}}}".format, inner, inner)
    ),
    max_leaves=6,
)


@settings(max_examples=100)
@given(messages, st.sampled_from(["pl", "ja", "ar"]))
def test_any_message_stays_a_message(source, target):
    assert serialise_message(parse_message(source)) == source
    result = translated(source, target)
    assert parse_message(result.text) is not None
    assert find_placeholder_error(source, result.text) is None


def test_a_line_of_text_gets_the_categories_too():
    [translation] = engines.scripted(polish).translate([FILES])
    assert "few {# pliki} many {# plików}" in translation
