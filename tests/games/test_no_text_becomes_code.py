"""Each check reads the result by the engine's own rules, without Dragoman's readers."""

import re
import tempfile
from collections import Counter
from pathlib import Path

import engines
import novels
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman

outputs = st.lists(
    st.lists(st.sampled_from(engines.GAME_CODE) | engines.any_output, max_size=4).map("".join),
    min_size=1,
    max_size=4,
)


def renpy_code(text):
    code = []
    for line in text.split("\n"):
        if line.strip() and not line.lstrip().startswith("#"):
            before, said, after = re.fullmatch(r'([^"]*)(?:"((?:[^"\\]|\\.)*)")?([^"]*)', line).groups("")
            assert not re.search(r"[\t\r\x85\u2028]", line)
            shown = re.sub(r"\\[\\\"n u]|\[\[|\{\{", "", said)
            signs = "[{\\" if before.strip() in ("old", "new") else "[{\\%"
            shown = shown.replace("%%", "")
            code.append(
                (before, after, sorted(re.findall(rf"\[[^\]]*\]|\{{[^}}]*\}}|[{re.escape(signs)}]", shown)))
            )
    return code


def kag_code(text):
    lines, code = text.split("\n"), Counter()
    for line in lines:
        line = re.sub(r'\b(hint|text|jname)="(?![&%])(?:[^"`]|`.)*"', r"\1", line.lstrip("\t"))
        if line[:1] in tuple(";@"):
            code[line] += 1
        elif line.startswith("*"):
            code[re.sub(r"\|(?!&)[^|]*$", "|", line)] += 1
        else:
            code.update(tag for tag in re.findall(r"\[\[|\[[^\]]*\]?|\\$", line) if tag not in ("[[", "[r]"))
    return len(lines), code


def tyrano_code(text):
    assert "[[" not in text and "<" not in text
    lines = [line.strip() for line in text.split("\n")]
    return kag_code("\n".join(lines)), [
        (index, line[0], ":" in line) for index, line in enumerate(lines) if re.match(r"[#_]|/\*", line)
    ]


def nscripter_code(text):
    shown = re.findall(r'\^[^^\n]*\^|"[^"\n]*"', text)
    assert not re.search(r"[@\\#()<>_~`]", "".join(shown)) and "\r" not in text
    bare = re.sub(r'"[^"\n]*"', '""', re.sub(r"\^[^^\n]*\^", "", text))
    return [line for line in bare.replace("@", "\n@\n").replace("%1", "").split("\n") if line], bare.count(
        "%1"
    )


RESULTS = {
    "renpy": ("game/tl/polish/script.rpy", renpy_code),
    "kag": ("data/scenario/first.ks", kag_code),
    "tyrano": ("data/scenario/first.ks", tyrano_code),
    "nscripter": ("pscript.dat", nscripter_code),
}


def code_of(kind, translator):
    with tempfile.TemporaryDirectory() as name:
        game, out = novels.write(Path(name, "game"), kind), Path(name, "out")
        assert dragoman.translate_file(translator, game, out).errors == []
        path, read = RESULTS[kind]
        return read(novels.text_of(out / path))


@pytest.mark.parametrize("kind", RESULTS)
def test_whatever_an_engine_returns(kind):
    expected = code_of(kind, engines.scripted(str.upper))

    @given(outputs, st.integers(0, 99))
    def check(texts, seed):
        assert code_of(kind, engines.unruly(texts, seed)) == expected

    check()
