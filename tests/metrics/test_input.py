from pathlib import Path

import pytest
import toy

import dragoman
from dragoman.errors import DragomanError

DOG, CAT = ["Pas spava u kući.", "Pas leži u kući."], ["Mačka voli mlijeko.", "Mačka rado pije mlijeko."]


@pytest.mark.parametrize(
    ("translations", "references", "message"),
    [
        (["a", "b"], [["a"]], "system has 2 lines but reference set 1 has 1"),
        (["a", "b"], ["a"], "system has 2 lines but the reference has 1"),
        ({"x": ["a"], "y": ["a", ""]}, ["a"], "y has 2 lines .* none blank at the end"),
        (["a", "b"], [["a"], ["b"]], "nested the wrong way"),
        (["a", "b", "c"], [["a", "x"], ["b"], ["c", "y"]], "nested the wrong way"),
        ([DOG[0], CAT[0]], [DOG, CAT], "nested the wrong way"),
        ("ab", [["a", "b"]], "list of strings, not a str"),
        (["a", "b"], "ab", "list of strings, not a str"),
        ({"x": "ab"}, ["a", "b"], "list of strings, not a str"),
        (["a", "b"], [["a", "b"], "ab"], "list of strings, not a str"),
        ({"a", "b"}, ["a", "b"], "not a set"),
        (Path("hyp.txt"), ["a"], "read a file's lines first"),
        ([__file__], [__file__], "names of files"),
        ([["a", "b"]], [["a b"]], "item 0 is a list"),
        (["a"], [[["a"]]], "item 0 is a list"),
        (["a", None], ["a", "b"], "item 1 is a NoneType"),
        (["a"], [["a"], ["a", "b"]], "reference set 2 has 2 lines"),
        ([], [], "is empty"),
        (["a"], [" "], "is empty"),
        ({}, ["a"], "no translations"),
        (["a"], None, "nothing to compare with"),
    ],
)
def test_wrong_shapes_are_refused(translations, references, message):
    with pytest.raises(DragomanError, match=message):
        dragoman.score(translations, references)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": ["a"]}, "the source has 1 lines"),
        ({"by": "ab"}, "list of strings"),
        ({"metrics": ["blue"]}, "unknown metric 'blue'"),
        ({"tokenise": "spm"}, "unknown tokeniser"),
        ({"language": "Croatian"}, "its code, hr"),
        ({"char_order": 0}, "`char_order` takes"),
        ({"resamples": 10**9}, "`resamples` must be"),
        ({"test": "t"}, "unknown test"),
        ({"metrics": "bleu,ter"}, "system, line 2: 501 tokens, and TER takes at most 500"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(DragomanError, match=message):
        dragoman.score(["a", "b " * 501], ["a", "b"], **options)


def test_as_many_reference_sets_as_sentences():
    sets = [[DOG[0], CAT[0]], [DOG[1], CAT[1]]]
    assert dragoman.score([DOG[1], CAT[0]], sets).scores["bleu"] == 100
    assert dragoman.score(iter([DOG[0], CAT[0]]), {"a": DOG, "b": CAT}).scores["bleu"] < 100


@pytest.mark.parametrize("change", ["dropped", "split"])
def test_a_shift_of_one_line_is_pointed_out(change):
    references = [target for _, target in toy.pairs(100)]
    shifted = (
        [*references[:40], *references[41:], ""]
        if change == "dropped"
        else [*references[:40], "", *references[40:-1]]
    )
    (warning,) = dragoman.score({"good": references, "bad": shifted}, references).warnings
    assert "bad is one line out of step" in warning
    assert abs(int(warning.split()[3].rstrip(",")) - 41) <= 2
