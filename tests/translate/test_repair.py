"""Tags inside values and words, and people's translations that do not fit their source."""

import engines
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dragoman
from dragoman.markup.grammar import strip_tags
from dragoman.markup.masking import mask
from dragoman.markup.transfer import repair_markup, transfer_markup
from dragoman.markup.validation import find_placeholder_error

VALUES = """
    10<sup>3</sup> 10<sup>-3</sup> 6.02<sup>23</sup> 2<sup>n+1</sup> 10<g1>3</g1> 1<b>0</b>0 1.<b>5</b> 1<m1/>2
    <sup>1</sup>/<sub>2</sub> 3<sup>1</sup>⁄<sub>2</sub> <b>10</b><sup>3</sup> H<sub>2</sub>O NaHCO<sub>3</sub>
    C<sub>6</sub>H<sub>12</sub>O<sub>6</sub> SO<sub>4</sub><sup>2−</sup> m<sup>2</sup> 40km<sup1>2</sup1> <sup>14</sup>C
    <i>x</i><sub>i</sub> V<sub>max</sub> १०<sup>३</sup>
""".split()


def backwards(text):
    return " ".join(reversed(text.upper().split()))


def coloured(word):
    return "".join(f"<c{number}>{letter}</c{number}>" for number, letter in enumerate(word))


@pytest.mark.parametrize("value", VALUES)
def test_a_tag_inside_a_value_stays_there(value):
    assert engines.scripted(backwards).translate([f"it is {value} here"]) == [f"HERE {value} IS IT"]


@pytest.mark.parametrize(
    ("source", "asked"),
    [
        ("<b>It holds 10</b><sup>3</sup> litres", ["It holds {0} litres"]),
        ("It <b>holds 10<sup>3</sup></b> litres", ["It holds {0} litres"]),
        ("the cat<sup>1</sup> and <b>dog</b><sup>a</sup> run", ["the cat and dog run"]),
        ("So. <sup>2</sup>The earth", ["So. The earth"]),
        ("面積は10m<sup>2</sup>で残り<b>3</b>個", ["面積は{0}で残り3個"]),
        ("Take <b>2.5</b> of <i>3</i>", ["Take 2.5 of 3"]),
    ],
)
def test_the_words_around_a_value_are_translated(source, asked):
    assert [run.text for run in mask(source).runs] == asked
    assert dragoman.load("pseudo").hypotheses([source])[0][0].failed is False


@pytest.mark.parametrize(
    ("source", "pattern", "expected"),
    [
        ("the 21<sup>st</sup> day", "le/0 21e/1 jour/2", "le 21<sup>e</sup> jour"),
        ("the 21<sup>st</sup> day", "21/1 ./1 dan/2", "21.<sup></sup> dan"),
        (f"{coloured('Mouse')} icon", "Ikona/1 miške/0", f"Ikona {coloured('miške')}"),
        ("a <b>ho</b><i>use</i>", "Gebäudekomplex/1", "<b>Gebäud</b><i>ekomplex</i>"),
        ("a <m1/>c<m2/>a<m3/>t runs", "teče/2 mačkon/1", "teče <m1/>ma<m2/>čk<m3/>on"),
        (f"{coloured('猫好き')}だ", "cat/0 fan/12", "<c0>ca</c0><c1>t f</c1><c2>an</c2>"),
    ],
)
def test_tags_inside_a_word_leave_it_whole(source, pattern, expected):
    assert engines.word_by_word(pattern).translate([source]) == [expected]


def test_an_engine_without_links_is_not_asked_for_single_letters():
    translator = engines.scripted(lambda text: text.replace("Mouse", "Miš"))
    [text] = translator.translate([f"The {coloured('Mouse')} icon"])
    assert (strip_tags(text), translator.asked) == ("The Miš icon", ["The Mouse icon", "Mouse"])


def test_an_icon_keeps_its_spaces():
    text = '<i class="a"></i> go <i></i> on <i></i>'
    assert engines.scripted(str.upper).translate([text]) == ['<i class="a"></i> GO <i></i> ON <i></i>']


def test_sphinx_markup_touches_no_letter():
    translator = engines.scripted(lambda text: "まず{0}を見る")
    assert translator.translate(["See :ref:`install`"]) == ["まず :ref:`install` を見る"]


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("Hello {name}", "Zdravo {ime}", "Zdravo {name}"),
        ("Press <Enter> now", "Appuyez sur <Entrée>", "Appuyez sur <Enter>"),
        ("Press Ctrl", "Drücke <Strg> oder <code>ls</code>", "Drücke Strg oder ls"),
        ("See <a1>this</a1>", "Glej <a>to</a>", "Glej <a1>to</a1>"),
        ("Ask %s", "Voir www.a.fr ou a.txt\xa0: 50\xa0%", "Voir www.a.fr ou a.txt\xa0: 50\xa0% %s"),
        ("See www.a.org, <b>Gimp</b>", "Glej\nGimp", "Glej\n<b>Gimp</b>"),
        ("10<sup>3</sup> of %s", "10<sup>4</sup> od", "10<sup>4</sup> od %s"),
        ("Drink H<sub>2</sub>O now", "Pij H2O zdaj", "Pij H<sub>2</sub>O zdaj"),
        ("<p>One</p><li>Two</li>", "<li>Dva</li><p>Ena</p>", "<p>Dva</p><li>Ena</li>"),
        ("Name\tor %s", "Ime ali", "Ime\tali %s"),
        ("%s has %d", "%d ima %s", "%s ima %d"),
    ],
)
def test_a_persons_text_is_changed_as_little_as_can_be(source, translation, expected):
    result = repair_markup(source, translation)
    assert result.text == expected
    assert result.doubts[0].startswith("repaired: ")


def test_a_persons_message_may_have_other_categories_and_is_never_rewritten():
    source = "{n, plural, one {<b>#</b> file} other {<b>#</b> files}}"
    right = "{n, plural, one {<b>en</b> spis} two {<b>#</b> spisa} other {<b>#</b> spisov}}"
    assert (repair_markup(source, right).text, repair_markup(source, right).doubts) == (right, [])
    broken = repair_markup(source, right[:-1])
    assert (broken.text, broken.doubts) == (
        right[:-1],
        ["could not be repaired: its braces do not fit together"],
    )


placeholders = st.sampled_from(
    "<b> </b> <i> </i> <li> </li> <p> <br> <x1/> %s %d {a} :name www.a.org 12 .".split()
)
sources = st.lists(st.sampled_from(["the", "Dog"]) | placeholders, max_size=8).map(" ".join)
translations = st.lists(st.sampled_from(["mačka", "Čaj", "語", "a.txt"]) | placeholders, max_size=8)


@settings(max_examples=300)
@given(sources, translations)
def test_no_word_of_a_person_is_lost(source, words):
    text = repair_markup(source, " ".join(words)).text
    assert find_placeholder_error(source, text, ["tag", "variable"]) is None
    rest = strip_tags(text)
    for word in words:
        if word[0] not in "<%{:":
            assert word in rest
            rest = rest.partition(word)[2]


@pytest.mark.parametrize(
    ("old", "translation", "new", "expected", "doubt"),
    [
        ("Get version 2.5", "Pata toleo 2.5", "Get version 3.1", "Pata toleo 3.1", None),
        (
            "Has 10<sup>3</sup> l",
            "Ima 10<sup>3</sup> l",
            "Has 10<sup>6</sup> l",
            "Ima 10<sup>6</sup> l",
            None,
        ),
        (
            "Open my.odt",
            "Odpri moj.odt",
            "Open b.odt",
            "Odpri moj.odt",
            "it was translated for my.odt, not b.odt",
        ),
        (
            "Get version 2.5",
            "Vzemi 2,5",
            "Get version 3.1",
            "Vzemi 2,5",
            "it was translated for 2.5, not 3.1",
        ),
        ("See [Gimp](a)", "Glej [Gimp](a)", "See [Gimp](b)", "Glej [Gimp](b)", None),
        ("See Gimp", "Glej Gimp", "See **Gimp**", "Glej **Gimp**", "repaired: lost **"),
    ],
)
def test_a_match_gets_the_new_values_or_a_flag(old, translation, new, expected, doubt):
    result = transfer_markup(old, translation, new)
    assert (result.text, next(iter(result.doubts), None)) == (expected, doubt)
