"""The records of each format protect their edits in every later release. `make_projects.py` made the archives."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import docx
import engines
import polib
import pytest
from projects import cues

import dragoman
from dragoman.project import store

ARCHIVES = sorted(Path(__file__).parent.glob("projects-*.tar.xz"))
SHOUTING = engines.scripted(str.upper)


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_each_format_has_its_archive():
    assert len(ARCHIVES) == store.FORMAT


def test_a_folder_keeps_every_edit_and_renews_the_rest(stored):
    source, out = stored / "in", stored / "out"
    (source / "a.srt").write_text(cues("Zero.", "One.", "Two.", "Six."))
    for name in ("logo.png", "icon.png"):
        (source / name).write_text("new")
    for _ in range(2):
        assert dragoman.translate_file(SHOUTING, source, out).errors == []
        assert (out / "a.srt").read_text() == cues("ZERO.", "Raz.", "Dwa.", "SIX.")
        assert (out / "deep/b.html").read_text().splitlines() == [
            "<p>Raz.</p>",
            "<p>SIX.</p>",
            "<p>PRESS <button>SAVE</button> NOW.</p>",
            "<p>TEN.</p>",
            '<p>Zobacz <a href="x">dwa</a>.</p>',
        ]
        catalogue = polib.pofile((out / "deep/c.po").read_text())
        assert [(entry.msgstr, entry.fuzzy) for entry in catalogue] == [
            ("Trzy.", True),
            ("Fóúr.", False),
            ("FIVE.", True),
        ]
        assert [paragraph.text for paragraph in docx.Document(out / "d.docx").paragraphs] == [
            "Siedem.",
            "EIGHT.",
        ]
        assert [(out / name).read_text() for name in ("logo.png", "icon.png", "deep/notes.md")] == [
            "redrawn",
            "new",
            "NINE.\n",
        ]
        assert list(out.rglob(".dragoman")) == [out / ".dragoman"]
        assert "Raz." in (out / ".dragoman/1-a.srt").read_text()


def test_one_file_of_a_folder_keeps_its_edit(stored):
    dragoman.translate_file(SHOUTING, stored / "in/deep/c.pot", out := stored / "out/deep/c.po")
    assert [entry.msgstr for entry in polib.pofile(out.read_text())] == ["Trzy.", "Fóúr.", "FIVE."]


def test_a_game_keeps_its_edit(stored):
    assert dragoman.translate_file(SHOUTING, stored / "game", stored / "game-pl").errors == []
    text = (stored / "game-pl/game/tl/polish/script.rpy").read_text()
    assert 'r "Proszę."' in text
    assert "THE FERRY IS LATE." in text
    assert "é" not in text


def test_what_was_inserted_stays(stored):
    dragoman.translate_file(SHOUTING, stored / "film/a.srt", out := stored / "film/pl.srt")
    assert out.read_text() == cues("ONE.", "Dwa.", "SIX.")


def test_markdown_that_was_translated_as_lines_keeps_its_edit(stored):
    path, out = stored / "notes/a.md", stored / "notes/b.md"
    with pytest.raises(dragoman.DragomanError, match=r'add (--format lines|format="lines")'):
        dragoman.translate_file(SHOUTING, path, out)
    dragoman.translate_file(SHOUTING, path, out, format="lines")
    assert out.read_text() == "# ONE\n\nSEE *TWO*\ni więcej.\n"


def test_a_later_format_is_refused(stored):
    dragoman.translate_file(SHOUTING, stored / "film/a.srt", stored / "film/pl.srt")
    with closing(sqlite3.connect(stored / "film/.dragoman" / store.DATABASE)) as database:
        database.execute(f"PRAGMA user_version = {store.FORMAT + 1}")
    with pytest.raises(dragoman.DragomanError, match="upgrade Dragoman"):
        dragoman.translate_file(SHOUTING, stored / "film/a.srt", stored / "film/pl.srt")
