"""Scripts and archives with a part cut out or put in."""

import shutil

import engines
import novels
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dragoman
from dragoman.formats.games.kag import xp3

REUSING_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
SCRIPTS = {
    "game/script.rpy": novels.RENPY,
    "data/scenario/first.ks": novels.KAG,
    "data/scenario/tyrano.ks": novels.TYRANO,
    "0.txt": novels.NSCRIPTER,
}
ARCHIVES = {
    "game/scripts.rpa": novels.rpa({"script.rpy": novels.RENPY.encode()}),
    "data.xp3": novels.xp3({"scenario/first.ks": novels.KAG.encode("utf-16")}),
    "patch.xp3": xp3.pack({"first.ks": novels.KAG.encode("utf-16")}),
    "nscript.dat": bytes(byte ^ 0x84 for byte in novels.NSCRIPTER.encode()),
}
code = st.lists(st.sampled_from([*engines.GAME_CODE, *engines.BITS, "\n    "]), max_size=6).map("".join)


def check_translated_or_refused(folder, name, content):
    for old in folder.iterdir():
        shutil.rmtree(old)
    game = novels.write(folder / "novel", {name: content})
    before = novels.contents(game)
    try:
        summary = dragoman.translate_file(
            dragoman.load("pseudo", target="pl", threads=1), game, folder / "out"
        )
        errors = summary.errors
    except dragoman.DragomanError as error:
        errors = [error]
    assert errors or novels.contents(folder / "out")
    assert all(str(folder) in str(error) for error in errors)
    assert novels.contents(game) == before


def spliced(data, whole, inserted):
    start = data.draw(st.integers(0, len(whole)))
    return (
        whole[:start]
        + inserted
        + whole[start + data.draw(st.sampled_from([0, 1, len(inserted), 40, 9999])) :]
    )


@pytest.mark.parametrize("name", SCRIPTS)
@REUSING_FOLDER
@given(st.data(), code)
def test_a_damaged_script_is_translated_or_refused(tmp_path, name, data, inserted):
    check_translated_or_refused(tmp_path, name, spliced(data, SCRIPTS[name], inserted))


@pytest.mark.parametrize("name", ARCHIVES)
@REUSING_FOLDER
@given(st.data(), st.binary(max_size=8) | st.just(b"\xff" * 8))
def test_a_damaged_archive_is_translated_or_refused(tmp_path, name, data, inserted):
    check_translated_or_refused(tmp_path, name, spliced(data, ARCHIVES[name], inserted))
