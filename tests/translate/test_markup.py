"""Protected placeholders, whatever the engine does."""

import engines
import pytest
import toy
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dragoman
from dragoman.markup.grammar import find_placeholders, strip_tags
from dragoman.markup.masking import mask, mask_pair
from dragoman.markup.transfer import repair_markup, transfer_markup
from dragoman.markup.validation import find_placeholder_error
from dragoman.markup.wrapping import split_proportionally
from dragoman.text.editing import EditedText, TextEdit

PLACEHOLDERS = [
    *"%s %d %(name)d %1$s %.2f %1 %{n} %PRODUCT {0} {} {name} {a.b:>3} {0,number} ${x} $(ARG) $HOME &nbsp;".split(),
    *"https://example.org/a?b=c&d=e www.example.org ana@example.org <x1/> --dry-run snake_case print()".split(),
    *[
        "{{ limit }}",
        "{% trans a %}",
        "`ls -l`",
        "<code>if a < b: go</code>",
        "/usr/share/doc",
        r"C:\Program\new",
    ],
    '<img src="a b.png" alt="x">',
]
words = st.sampled_from(["the", "Dog", "sees", "it.", "a,", "語", "12", "H"])
lone = st.sampled_from([*PLACEHOLDERS, "<br>", "<m2/>", "<p>", "</u>", "<i>", "\\n"])
marked_up = st.recursive(
    words | words | lone,
    lambda inner: (
        st.builds(str.join, st.sampled_from([" ", " ", ""]), st.lists(inner, min_size=2, max_size=4))
        | st.builds("<{0}>{1}</{0}>".format, st.sampled_from(["b", "a1", "li"]), inner)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_an_engine_never_sees_a_placeholder(placeholder):
    translator = engines.scripted(str.upper)
    assert translator.translate([f"See {placeholder}, then go."]) == [f"SEE {placeholder}, THEN GO."]
    assert translator.asked == ["See {0}, then go."]


@pytest.mark.parametrize(
    "text", ["50% sure, 100%ig", "a < b and c > d", "$5 and/or 3/4/2027", "Well--no", "<the end>"]
)
def test_ordinary_text_has_no_placeholders(text):
    assert find_placeholders(text) == []


@pytest.mark.parametrize(
    ("source", "pattern", "expected"),
    [
        ("the <b>red</b> dog", "pas/2 crveni/1", "pas <b>crveni</b>"),
        ("<a>the <b>red</b> dog</a> runs", "trči/3 pas/2 crveni/1", "trči <a>pas <b>crveni</b></a>"),
        ("<b>one</b> and <i>two</i>", "dva/2 i/1 jedan/0", "<i>dva</i> i <b>jedan</b>"),
        ("I <b>give up</b> now.", "Sad/3 se odričem/12 ./4", "Sad se <b>odričem</b>."),
        ("<b>Do not go</b> there", "Ne/1 bi smio/0 ići/2 tamo/3", "<b>Ne bi smio ići</b> tamo"),
        ("put<b> it </b>down", "spusti/02 ga/1", "spusti <b>ga</b>"),
        ("by <b>%(who)s</b> today", "danas/2 od/0 {0}", "danas od <b>%(who)s</b>"),
        ("<i>one two</i> <b>three</b>", "jedan/0 i dva/1 pa tri/2", "<i>jedan i dva pa</i> <b>tri</b>"),
        ("a word<m1/> here", "ovdje/2 riječ/1 jedna/0", "ovdje riječ<m1/> jedna"),
        ("a <m1/>word here", "ovdje/2 riječ/1 jedna/0", "ovdje <m1/>riječ jedna"),
        ("the river<br>and the sea", "rijeka/1 i/2 more/4", "rijeka<br>i more"),
        ("<b>S</b>ave all", "Sve/1 spremi/0", "Sve <b>s</b>premi"),
        ("un<b>believ</b>able", "nevjerojatno/0", "<b>nevjerojatno</b>"),
        (
            "tables<sup><a>1</a></sup> of H<sub>2</sub>O",
            "{0} tablice/0",
            "H<sub>2</sub>O tablice<sup><a>1</a></sup>",
        ),
        ("Press <k>Ctrl</k> <j>F</j>", "Pritisni/01", "<k>Pritisni</k> <j>F</j>"),
        ("<m1/><i> - Yes </i>", "Da/0", "<m1/><i> - Da </i>"),
    ],
)
def test_tags_follow_their_words(source, pattern, expected):
    assert engines.word_by_word(pattern).translate([source]) == [expected]


@pytest.mark.parametrize(
    ("source", "asked"),
    [
        ("<li>One</li><li>Two <b>words</b></li>", ["One", "Two words"]),
        ("Done.<br>Next", ["Done.", "Next"]),
        ("<a>Home</a> | <a>About us</a>", ["Home", "About us"]),
        ("One file.|{{ n }} files.", ["One file.", "{0} files."]),
        ("{n, plural, one {# file} other {# files by {who}}}", ["{0} file", "{0} files by {1}"]),
    ],
)
def test_breaks_part_what_is_translated(source, asked):
    assert [run.text for run in mask(source).runs] == asked


@pytest.mark.parametrize(
    ("source", "written", "expected", "doubt"),
    [
        ("Hello %(a)s!", "Bok!", "Bok %(a)s!", "%(a)s was lost"),
        ("Hello %(a)s!", "Bok { 0 } i {0} {7}!", "Bok %(a)s i !", "too many"),
        ("Hello", "Bok </b> %s", "Bok", "</b> was made up"),
        ("%s has %d", "{1} ima {0}", "%s ima %d", "must keep their order"),
        ("See www.a.org now", "Vidi {0}u", "Vidi www.a.org u", "signs around a variable"),
        ("Hello <b>you</b>", " ", "Hello <b>you</b>", "left untranslated"),
        ("Open <b>Gimp</b> now", "Sada otvori Gimp", "Sada otvori <b>Gimp</b>", "is a guess"),
    ],
)
def test_a_fault_is_repaired_and_named(source, written, expected, doubt):
    [[hypothesis]] = engines.scripted(lambda text: written).hypotheses([source])
    assert hypothesis.text == expected
    assert doubt in hypothesis.doubts[0]


@settings(max_examples=400)
@given(marked_up, st.lists(engines.any_output, min_size=1, max_size=3), st.integers(0, 99))
@example("<b>it.<br>Dog</b> a", ["x"], 0)
def test_every_piece_is_kept_whatever_an_engine_returns(source, outputs, seed):
    [[hypothesis]] = engines.unruly(outputs, seed).hypotheses([source])
    assert find_placeholder_error(source, hypothesis.text) is None
    assert "\n" not in hypothesis.text
    assert all(placeholder.text in hypothesis.text for placeholder in find_placeholders(source))
    for source_span, target_span in hypothesis.links:
        assert source[slice(*source_span)]
        assert hypothesis.text[slice(*target_span)]


@settings(max_examples=200)
@given(marked_up)
def test_words_that_stay_where_they_are_keep_their_tags(source):
    assert engines.scripted(lambda text: text).translate([source]) == [source]
    [[hypothesis]] = dragoman.load("pseudo").hypotheses([source])
    assert find_placeholder_error(source, hypothesis.text) is None


@settings(max_examples=200)
@given(marked_up, marked_up | engines.any_output)
def test_a_persons_text_is_made_to_fit(source, translation):
    assert (
        find_placeholder_error(source, repair_markup(source, translation).text, ["tag", "variable"]) is None
    )


@pytest.mark.parametrize(
    ("old", "translation", "new", "expected"),
    [
        ("<b>%(a)s</b> of %(b)s", "%(b)s: <b>%(a)s</b>", "<i1>{x}</i1> of {y}", "{y}: <i1>{x}</i1>"),
        ("Open <b>Gimp</b>", "<b>Gimp</b> otvori", "Open Gimp", "Gimp otvori"),
        ("Open Gimp now", "Sad otvori Gimp", "Open <b>Gimp</b> now", "Sad otvori <b>Gimp</b>"),
        ("See www.a.org/en", "Vidi www.a.org/hr", "See www.a.org/en", "Vidi www.a.org/hr"),
        (
            "<a>Go</a> to <b>Gimp</b>",
            "U Gimp <a>idi</a>",
            "<a>Go</a> to <b>Gimp</b>",
            "U <b>Gimp</b> <a>idi</a>",
        ),
    ],
)
def test_a_translation_is_carried_to_other_tags(old, translation, new, expected):
    assert transfer_markup(old, translation, new).text == expected


def test_training_sees_what_translating_does(tmp_path):
    assert mask_pair("<b>%(a)s</b> has {n}<br>Yes", "{n} ima <b>%(a)s</b> %s") == (
        "{0} has {1} Yes",
        "{1} ima {0} {2}",
    )
    tagged = [
        (f"The <b>{noun}</b> sees %({noun})s.", f"%({noun})s vidi <b>{word}</b>.")
        for noun, word in toy.NOUNS.items()
    ]
    corpus = toy.write(tmp_path / "c", tagged + toy.pairs(150))
    dragoman.train(corpus, source="en", target="hr", out=tmp_path / "m")
    assert dragoman.load(tmp_path / "m").translate(["The <i>cat</i> sees ${x}."]) == [
        "${x} vidi <i>mirr</i>."
    ]


def test_a_real_engine_moves_tags_and_gives_links_into_the_typed_text(toy_model):
    source = "The <b>old</b> king feeds <i>{who}</i>."
    [[hypothesis]] = dragoman.load(toy_model).hypotheses([source])
    assert hypothesis.text == "Valdor <b>star</b> hrani <i>{who}</i>."
    linked = {
        (source[slice(*source_span)], hypothesis.text[slice(*target_span)])
        for source_span, target_span in hypothesis.links
    }
    assert {("old", "star"), ("king", "Valdor"), ("{who}", "{who}")} <= linked


def test_pseudo_accents_each_word_and_nothing_else():
    [text] = dragoman.load("pseudo").translate(["Save <b>%s</b> to www.a.org, Mr Дом 12"])
    assert text == "Šávé <b>%s</b> tó www.a.org, Ṁr Д\u0307ом 12"


def test_tags_nested_without_end_are_refused():
    with pytest.raises(dragoman.DragomanError, match="nested over 100"):
        dragoman.load("pseudo").translate(["<b>a " * 101 + "</b>" * 101])


@given(st.lists(st.tuples(st.text("ab", max_size=3), st.text("xy", max_size=3), st.text("XY", max_size=3))))
def test_rewriting_keeps_track_of_what_it_leaves(parts):
    old, changes = "", []
    for kept, gone, new in parts:
        changes.append(TextEdit(len(old + kept), len(old + kept + gone), new))
        old += kept + gone
    result = EditedText(old, changes)
    assert result.text == "".join(kept + new for kept, _, new in parts)
    before, after = (
        [(index, index + 1) for index, char in enumerate(text) if char in "ab"] for text in (old, result.text)
    )
    assert list(map(result.map_forward, before)) == after
    assert list(map(result.map_backward, after)) == before


@given(marked_up, st.lists(st.integers(0, 40), min_size=1, max_size=4))
def test_sharing_out_cuts_no_piece_and_loses_no_word(text, weights):
    parts = split_proportionally(text, weights)
    assert len(parts) <= len(weights)
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")
    assert all(any(placeholder.text in part for part in parts) for placeholder in find_placeholders(text))
    assert len(parts) == 1 or all(strip_tags(part) for part in parts)
