"""What the editor saved opens in every later release. `make_editor.py` made the archives."""

import tarfile
from pathlib import Path

import pytest
from editing import Editing

from dragoman.project import journal


@pytest.mark.parametrize("number", range(1, journal.FORMAT + 1))
def test_each_format_keeps_its_sentences_history_times_and_terms(tmp_path, number):
    with tarfile.open(Path(__file__).with_name(f"editor-{number}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    editing = Editing(tmp_path / "a.html", tmp_path / "out-a.html")
    assert editing.out.read_text() == "<p>Jeden <b>kot</b>. TWO DOGS.</p><p>Sześć kur. Dziesi</p>"
    assert [row.state for row in editing.table.rows] == ["confirmed", "draft", "confirmed", "edited"]
    draft, saved = editing.session.journal.history(editing.table.rows[0].id)
    assert (draft.target, saved.seconds, saved.keystrokes) == ("ONE <b1>CAT</b1>.", 3.5, 12)
    assert editing.session.terms() == [("dog", "pies")]
