"""The shared cases, with unchanged text, with changed words and with a hostile translator."""

import json
import re

import engines
import novels
import pytest

import dragoman
from dragoman.project.documents import DocumentOptions
from dragoman.project.extract_insert import untranslated_passages

SCRIPTS = "rpy-code-menus rpy-monologue-extend rpy-quotes-speakers rpy-tags-variables".split()
IN_PLACE = "ks-sjis-choices ks-utf16-code nscr-english nscr-japanese".split()
TRANSLATORS = {
    "same": str,
    "changed": lambda text: f"Żółw {text.swapcase()}",
    "hostile": lambda text: text + engines.HOSTILE,
}


@pytest.fixture(scope="module")
def cases(shared):
    folders = (
        path
        for path in (shared / "documents/cases").iterdir()
        if path.name.startswith(("rpy-", "ks-", "nscr-"))
    )
    expected = {path.name: (path, json.loads((path / "expected.json").read_text())) for path in folders}
    assert {*SCRIPTS, *IN_PLACE} < expected.keys()
    return {name: (path / case["file"], case) for name, (path, case) in expected.items()}


def test_all_text_and_no_code_is_translated(cases):
    for name, (path, case) in cases.items():
        asked = list(untranslated_passages(path, DocumentOptions()))
        assert [phrase for phrase in case["translate"] if not any(phrase in text for text in asked)] == [], (
            name
        )
        assert [phrase for phrase in case["never"] if any(phrase in text for text in asked)] == [], name


@pytest.mark.parametrize("run", TRANSLATORS)
def test_code_is_kept(cases, tmp_path, run):
    for name, (path, case) in cases.items():
        out = tmp_path / name / path.name
        summary = dragoman.translate_file(engines.scripted(TRANSLATORS[run], source=None), path, out)
        assert summary.translated and not [flag for flag in summary.flagged if "untranslated" in flag.reason]
        if run == "same" and name in IN_PLACE:
            assert out.read_bytes() == path.read_bytes()
            continue
        text = novels.text_of(out).replace("\r\n", "\n")
        text = re.sub(r"(?m)^ *#.*", "", text) if path.suffix == ".rpy" else text
        assert [phrase for phrase in case["keep"] if phrase.replace("\r\n", "\n") not in text] == [], name


@pytest.mark.parametrize("name", SCRIPTS)
def test_blocks_and_strings_are_those_of_renpy(cases, tmp_path, name):
    path, out = cases[name][0], tmp_path / "script.rpy"
    dragoman.translate_file(engines.scripted(str), path, out)
    expected, text = json.loads(path.with_name("engine.json").read_text()), out.read_text()
    blocks = re.findall(r"translate polish (\w+):\n\n((?:    # .*\n)+)(?!    old)", text)
    assert [(name, [line[6:] for line in lines.splitlines()]) for name, lines in blocks] == [
        (block["id"], block["code"]) for block in expected["dialogue"]
    ]
    assert sorted(map(json.loads, re.findall(r"(?m)^    old (.*)", text))) == sorted(expected["strings"])
