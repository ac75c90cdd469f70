"""What is text in a web page, and what a translated page must say of itself."""

import engines
import pytest
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from roundtrip import opened, sources, translated

CONTROLS = """<p>Press <button title="Saves it">Save</button> or <x-key>Enter</x-key> to show
<select><option value=1>ten</option></select> rows.</p><div><button>Yes</button> <button>No</button></div>"""
RUBY = "<p>私は<ruby>新<rp>(</rp><rt>しん</rt><rp>)</rp><rb>聞</rb><rt>ぶん</ruby>を読む。</p>"


@pytest.mark.parametrize(
    "icon",
    [
        '<span class="material-symbols-outlined">search</span>',
        "<i class='big material-icons-round'>search</i>",
        "<mat-icon>search</mat-icon>",
        '<i class="icon">search</i>',
        '<span class="glyph">search</span>',
        "<span style=\"font-family: 'Material Icons'\">search</span>",
    ],
)
def test_an_icons_name_stays(tmp_path, icon):
    page = f"<style>p {{ color: red }} .glyph {{ font-family: Material Symbols }}</style><a>{icon} Find</a>"
    assert translated(tmp_path, "a.html", page).read_text() == page.replace("Find", "Fíñd")


def test_words_near_an_icon_are_text(tmp_path):
    page = """<p><span class="icon">Home</span><p><i class="icon"><b>Away</b></i>
    <p><i class="material-icons" title="Find">search</i>"""
    assert sources(tmp_path, "a.html", page) == ["Home", "Away", "Find"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (CONTROLS, "Press <g1>Save</g1> or <g2>Enter</g2> to show <v3/> rows.|ten|Yes|No|Saves it"),
        ("<li>Click <button>Save</button></li>", "Click <g1>Save</g1>"),
        ("Click <button><svg><path/></svg></button> to close", "Click <g1><v2/></g1> to close"),
        ("It is <output>5</output> of <meter>6</meter> now", "It is <g1>5</g1> of <v2/> now|6"),
        ("Sure? <button>Yes</button> <button>No</button>", "Sure?\n<g1>Yes</g1>\n<g2>No</g2>"),
        ("Before <my-card><h1>Title</h1>Text</my-card> after", "Before|Title|Text|after"),
        ("<my-app><my-bar>Menu</my-bar><my-page>Text</my-page></my-app>", "Menu|Text"),
    ],
)
def test_a_control_cuts_no_sentence_and_joins_no_blocks(tmp_path, page, expected):
    assert sources(tmp_path, "a.html", page) == expected.split("|")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(engines.any_output, min_size=1, max_size=4), st.integers(0, 99))
def test_whatever_an_engine_returns_the_controls_stay(tmp_path, outputs, seed):
    out = translated(tmp_path, "a.html", CONTROLS, engines.unruly(outputs, seed))
    names = [
        sorted(tag.name for tag in BeautifulSoup(text, "lxml")()) for text in (CONTROLS, out.read_text())
    ]
    assert names[0] == names[1]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<html><head><title>A</title></head>", '<html><head><meta charset="utf-8"><title>Á</title></head>'),
        ("<!DOCTYPE html>\n<p>A", '<!DOCTYPE html><meta charset="utf-8">\n<p>Á'),
        ("<html xmlns=x><head></head>A", '<html xmlns=x><head><meta charset="utf-8"/></head>Á'),
        ("<head><!-- <meta charset=x> -->A", '<head><meta charset="utf-8"><!-- <meta charset=x> -->Á'),
        (f"<head>{' ' * 5000}<meta charset=latin1>A", f"<head>{' ' * 5000}<meta charset=utf-8>Á"),
        ("\ufeff<head></head>A", "\ufeff<head></head>Á"),
        ("<p>A</p>", "<p>Á</p>"),
    ],
    ids=range(7),
)
def test_a_page_declares_its_encoding(tmp_path, page, expected):
    assert translated(tmp_path, "a.html", page).read_text() == expected


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize("language", ["en", "ja"])
def test_a_reading_is_kept_only_in_japanese(tmp_path, name, language):
    text = RUBY if name == "a.html" else RUBY[3:-4]
    translator = engines.scripted(lambda text: text.replace("私", "僕"), language, "ja")
    out = translated(tmp_path, name, text, translator).read_text()
    assert translator.asked == ["私は新聞を読む。"]
    assert out == (
        text.replace("私", "僕") if language == "ja" else text.replace(RUBY[3:-4], "僕は新聞を読む。")
    )


def test_shown_text_that_stays_is_named(tmp_path):
    page = """<svg><text>Sales</text><text>12</text><style>text { fill: red }</style></svg>
    <select><optgroup label="Fruit"><option>Apple<option value=2>Pear</select>
    <textarea placeholder="Write">Dear all</textarea>
    <input type=submit name=go value="Send">
    <ruby>Oslo<rt>a city</rt></ruby>
    <code>x = y</code> <svg translate=no><text>Logo</text></svg> <script>go()</script>"""
    document = opened(tmp_path, "a.html", page)
    assert [line for line, _ in document.skipped] == [1, 2, 3, 4, 5]
    assert {"Pear", "Fruit", "Write"} <= {unit.source for unit in document.units}
