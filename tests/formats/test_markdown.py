"""Markdown through `translate`, with markdown-it's own HTML as the judge."""

import re
from pathlib import Path

import engines
import pytest
from bs4 import BeautifulSoup
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from roundtrip import PSEUDO, opened, saved, sources, translated, without_accents

import dragoman
from dragoman.errors import FileError
from dragoman.formats.document import UnitTranslation
from dragoman.formats.inline import NUMBERED_TAG
from dragoman.formats.source import SourceFile

PAGE = r"""---
title: The ferry
layout: post
---

# The ferry {#top}

<p align="center"><img src="a.png" alt="A boat"><br>
A <b>red</b> ferry</p>

[![Build status](b.svg)](https://ci.example.org)

See [the *new* guide](help/start "Our guide"), [prices] and [below](#taking-the-ferry), or
run `ferry --go` as in <https://example.org>. It costs $5 or $6 &copy; 2020, and $x^2$ is
an area.[^note] Hello {{ user.name | upcase }}, open [this]({{ site.url }}/a_b_c) :smile:

[prices]: http://example.org/prices "All prices"
[^note]: A footnote with **bold**.

    Its second paragraph.

Taking the ferry
----------------

- [ ] Buy a ticket\
  and keep it
- [x] Press <kbd>Ctrl</kbd> now
  1. Nested _item_ with snake_case and 2 \* 3
     > Quoted text that runs
     > over ~~two~~ lines.

> [!NOTE]
> Dogs ride free. See [it](other.md#dogs).

!!! warning "Mind the gap"
    The deck is wet.

:::tip Take a coat
It is cold.
:::

| Route | Price \| tax |
|-------|--:|
| **Outer** island<br>or `a\|b` | <ul><li>One</li><li>Two</li></ul> |

{% if sunny %}
Sit outside.
{% endif %}

$$
a = b
+ c
$$

```mermaid
A[Start] --> B
```

<details>
<summary>More</summary>

Hidden text.

</details>

<div translate="no">

Keep this note

</div>

Term
: Its meaning
"""
SIGNS = "** __ ~~ - + # > 1. [x] ![ ]( [^1] : ::: $$ === --- `` &copy; <div> !!! {% %} ( ) !".split()
ANY_TEXT = st.lists(st.sampled_from([*engines.BITS, *SIGNS]), max_size=6).map("".join)
REUSING_FOLDER = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
ANCHOR = re.compile(r'<a id="[^"]*"></a>')


def rendered(text):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


def structure(text):
    page = BeautifulSoup(rendered(ANCHOR.sub("", text)), "html.parser")
    blocks = [element.name for element in page(["h1", "h2", "p", "li", "td", "th", "blockquote", "pre"])]
    return blocks, sorted(
        (element.name, element.get("href", ""), element.get("src", "")) for element in page()
    )


def written(tmp_path, text, translation):
    """Put a translation in place of a file's first unit."""
    document = opened(tmp_path, "a.md", text)
    assert document.accepts(document.units[0], [translation])
    return document.write({0: UnitTranslation([translation], True)}, "pl").decode()


def test_an_engine_gets_the_words_and_nothing_else(tmp_path):
    translator = engines.scripted(str)
    assert translated(tmp_path, "a.md", PAGE, translator).read_text() == PAGE
    asked = "|".join(translator.asked)
    for words in (
        "See the new guide, prices and below, or run {0} as in {1}.",
        "Quoted text that runs over two lines.",
        *"A boat;Build status;Our guide;All prices;Its second paragraph.;Mind the gap;The deck is wet.".split(
            ";"
        ),
        *"Take a coat;Sit outside.;More;Hidden text.;Its meaning".split(";"),
    ):
        assert f"|{words}|" in f"|{asked}|"
    assert not re.search(r"layout|help|http|Ctrl|NOTE|sunny|Start|Keep this|smile|[#\[\]`~<>\\^]", asked)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_only_letters_change_and_the_places_where_lines_end(tmp_path, line_end):
    page = PAGE.replace("\n", line_end)
    out = translated(tmp_path, "a.md", page).read_bytes().decode()
    plain = ANCHOR.sub("", without_accents(out)).replace("[prices][prices]", "[prices]")
    assert plain.split() == page.split()
    assert out.count(line_end) == page.count(line_end) - 1  # The HTML block has lost one.
    assert "> óvér ~~twó~~ líñéš." + line_end in out


def test_links_to_headings_keep_working_or_are_named(tmp_path):
    text = "# Set up `it`!\n\n# Set up it\n\n# Other\n\n[a](#set-up-it) [b](#set-up-it-1) [c](b.md#x)\n"
    page = BeautifulSoup(rendered(translated(tmp_path, "a.md", text).read_text()), "html.parser")
    assert [heading.a and heading.a["id"] for heading in page("h1")] == ["set-up-it", "set-up-it-1", None]
    assert [(line, reason[:18]) for line, reason in opened(tmp_path, "a.md", text).skipped] == [
        (7, "the link to b.md#x")
    ]


def test_shown_text_that_stays_is_named(tmp_path):
    assert [line for line, _ in opened(tmp_path, "a.md", PAGE).skipped] == [2, 33, 55]


@pytest.mark.parametrize(
    ("text", "translation", "expected"),
    [
        ("Go **now**.", "<strong1>Teraz </strong1>idź.", "**Teraz** idź."),
        ("Go _now_.", "Idź<em1>że</em1>.", "Idź*że*."),
        ("Say **yes**.", "<strong1>「はい」</strong1>と言う。", "<strong>「はい」</strong>と言う。"),
        ("Hey [you](a)", "Hej!<a1>ty</a1>", "Hej\\![ty](a)"),
        ("[guide][]\n\n[guide]: a", "<a1>przewodnik</a1>", "[przewodnik][guide]\n\n[guide]: a"),
        ("![boat]\n\n[boat]: a", "łódź [1]", "![łódź \\[1\\]][boat]\n\n[boat]: a"),
        ("First of May", "1. maja", "1\\. maja"),
        ("A &amp; B", "A & *B* <c>", "A &amp; \\*B\\* \\<c>"),
        ("&nbsp;Indented", "\xa0Wcięte", "&nbsp;Wcięte"),
        ("# Sharp", "C #", "# C \\#"),
        ("|Or|\n|-|", "a|b\\", "|a\\|b&#92;|\n|-|"),
        ("> One two\n> three four", "Raz - dwa", "> Raz -\n> dwa"),
        ("> One two\n> three four", "Raz", "> Raz"),
    ],
)
def test_a_translation_stays_text_and_keeps_its_markup(tmp_path, text, translation, expected):
    assert written(tmp_path, text, translation) == expected


@REUSING_FOLDER
@given(st.lists(ANY_TEXT, min_size=1, max_size=4), st.integers(0, 99))
def test_whatever_an_engine_returns_the_structure_stays(tmp_path, outputs, seed):
    # Without the extensions that the judge does not know.
    page = re.sub(r"(?m)^\[\^note.*|^(?:Term|: Its).*", "", PAGE)
    out = translated(tmp_path, "a.md", page, engines.unruly(outputs, seed))
    assert structure(out.read_text()) == structure(page)


@REUSING_FOLDER
@given(st.data())
def test_whatever_is_accepted_reads_back_in_its_place(tmp_path, data):
    document = opened(tmp_path, "a.md", PAGE)
    bits = data.draw(st.lists(ANY_TEXT, min_size=3, max_size=6))
    translations = {}
    for number, unit in enumerate(document.units):
        pieces = ["", *NUMBERED_TAG.findall(unit.fragments[0].text), "w"]
        text = "".join(piece + bits[(number + index) % len(bits)] for index, piece in enumerate(pieces))
        if document.accepts(unit, [text]):
            translations[number] = UnitTranslation([text], True)
    result = document.reopen(SourceFile(tmp_path / "b.md", document.write(translations, "pl")))
    assert len(translations) > len(document.units) / 2
    assert [len(unit.fragments[0].codes) for unit in result.units] == [
        len(unit.fragments[0].codes) for unit in document.units
    ]


@REUSING_FOLDER
@given(st.integers(0, len(PAGE)), ANY_TEXT, st.integers(0, 40))
def test_a_damaged_file_is_translated_or_refused(tmp_path, start, text, length):
    try:
        assert translated(tmp_path, "a.md", PAGE[:start] + text + PAGE[start + length :]).exists()
    except FileError as error:
        assert "a.md, line" in str(error)


def test_an_edit_outlasts_a_new_version_of_the_source(tmp_path):
    out = translated(tmp_path, "a.md", PAGE)
    out.write_text(out.read_text().replace("Óúr gúídé", "Mój tytuł").replace("Tákíñg thé férrý", "Na promie"))
    dragoman.translate_file(PSEUDO, saved(tmp_path, "a.md", PAGE + "\nNew words.\n"), out)
    for kept in ('"Mój tytuł")', '\n<a id="taking-the-ferry"></a>Na promie\n', "Ñéw wórdš."):
        assert kept in out.read_text()


@pytest.mark.parametrize("name", ["README.md", "docs/documents.md"])
def test_this_projects_own_pages(tmp_path, name):
    text = (Path(__file__).parents[2] / name).read_text()
    out = translated(tmp_path, "a.md", text).read_text()
    assert structure(out) == structure(text)
    assert re.findall(r"(?s)<code.*?</code>", rendered(out)) == re.findall(
        r"(?s)<code.*?</code>", rendered(text)
    )


def test_nesting_has_a_limit(tmp_path):
    assert sources(tmp_path, "a.md", "- " * 30 + "Deep") == ["Deep"]
    for text in ("- " * 31, ">" * 61, ">" * 5000):
        with pytest.raises(FileError, match="line 1: quotes and lists are nested"):
            opened(tmp_path, "a.md", text + "Deep")
