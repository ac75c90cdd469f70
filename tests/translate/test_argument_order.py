"""Variables that a program fills in their order, in a translation that needs another."""

import subprocess

import engines
import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from roundtrip import translated

from dragoman.markup.transfer import repair_markup, transfer_markup
from dragoman.markup.validation import find_placeholder_error
from dragoman.translate.memory.memory import TranslationMemory

NAMED = ("Send {src} to {dst}.", "V {dst} pošlji {src}.")
NUMBERED = ("Send %s to %s.", "V %2$s pošlji %1$s.")


@pytest.mark.parametrize(
    ("pair", "source", "expected", "is_flagged"),
    [
        (NAMED, "Send %s to %s.", "V %2$s pošlji %1$s.", True),
        (NAMED, "Send %.2f to %@.", "V %2$@ pošlji %1$.2f.", True),
        (NAMED, "Send {} to {:>4}.", "V {1:>4} pošlji {0}.", True),
        (NAMED, "Send %*d to %*d.", "V %*d pošlji %*d.", True),
        (NAMED, "Send %(a)s to %(b)s.", "V %(b)s pošlji %(a)s.", False),
        (("Send <x1/> to <x2/>.", "V <x2/> pošlji <x1/>."), "Send %s to %s.", "V %2$s pošlji %1$s.", True),
        (("Send {a} to {b}.", "Pošlji {a} v {b}."), "Send %s to %s.", "Pošlji %s v %s.", False),
        (NUMBERED, "Send %s to %s.", "V %2$s pošlji %1$s.", False),
        (NUMBERED, "Send {a} to {b}.", "V {b} pošlji {a}.", False),
    ],
)
def test_a_match_never_swaps_its_arguments_in_silence(pair, source, expected, is_flagged):
    match = TranslationMemory([pair]).match(source)
    assert (match.text, bool(match.doubts)) == (expected, is_flagged)


def test_a_sentence_of_a_longer_text_is_flagged_too():
    translator = engines.scripted(str, memory=TranslationMemory([NAMED], source="en"))
    [[hypothesis]] = translator.hypotheses(["Wait here. Send %s to %s."])
    assert any("order" in doubt for doubt in hypothesis.doubts)


@given(st.permutations(range(4)))
def test_each_argument_ends_up_where_the_translation_had_it(order):
    translation = " x ".join(f"{{{'abcd'[index]}}}" for index in order)
    carried = transfer_markup("{a} x {b} x {c} x {d}", translation, "{} x {} x {} x {}")
    assert carried.text.format(*"1234") == translation.format(a=1, b=2, c=3, d=4)


@pytest.mark.parametrize(
    ("translation", "fault"),
    [
        ("V %2$s je %1$d", None),
        ("V %[2]s je %[1]d", None),
        ("V %1$s je %2$d", "lost %d %s; added %1$s %2$d"),
        ("V %2$s je %d", "lost %1$d; added %d"),
        ("V %s je %d", "variables are out of order"),
    ],
)
def test_numbers_must_fit_the_arguments(translation, fault):
    assert find_placeholder_error("%d are in %s", translation) == fault


def test_a_repair_keeps_a_persons_numbers():
    assert repair_markup("Send %s to %s.", "V %2$s pošlji %s.").text == "V %2$s pošlji %1$s."


def catalogue(tmp_path, kind, pair):
    template = f'#, {kind}-format\nmsgid "Send %s to %s."\nmsgstr ""\n'
    return translated(tmp_path, "a.po", template, engines.scripted(str, memory=TranslationMemory([pair])))


@pytest.mark.parametrize(
    ("kind", "pair", "expected", "is_fuzzy"),
    [
        ("c", NUMBERED, NUMBERED[1], False),
        ("c", NAMED, NUMBERED[1], True),
        ("go", ("Send %s to %s.", "V %[2]s pošlji %[1]s."), "V %[2]s pošlji %[1]s.", False),
        ("python", NUMBERED, "", False),
        ("lua", NAMED, "", False),
    ],
)
def test_a_catalogue_takes_numbers_only_if_its_format_has_them(tmp_path, kind, pair, expected, is_fuzzy):
    [entry] = polib.pofile(catalogue(tmp_path, kind, pair))
    assert (entry.msgstr, entry.fuzzy) == (expected, is_fuzzy)


@pytest.mark.slow
@pytest.mark.parametrize("kind", "c objc php perl awk javascript ruby java-printf".split())
def test_gettext_accepts_the_numbers(tmp_path, kind):
    out = catalogue(tmp_path, kind, NUMBERED)
    assert NUMBERED[1] in out.read_text()
    subprocess.run(["msgfmt", "--check-format", "-o", tmp_path / "a.mo", out], check=True)
