"""Packs a project as a killed editor leaves it: `python make_editor.py editor-1.tar.xz`.

Run it once for each new format of the journal. An archive that has been committed is never made again.
"""

import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from editing import Editing
from make_projects import without_owner

if __name__ == "__main__":
    with (
        tarfile.open(Path(__file__).with_name(sys.argv[1]), "x:xz") as archive,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        editing = Editing.of(Path(), "a.html", "One <b>cat</b>. Two dogs.", "Six hens. Ten owls.")
        editing.save("One <b1>cat</b1>.", "Jeden <b1>kot</b1>.", seconds=3.5, keystrokes=12)
        editing.delivered()
        editing.save("Six hens.", "Sześć kur.")
        editing.save("Ten owls.", "Dziesi", "edited")
        editing.session.set_term("dog", "pies")
        archive.add(".", filter=without_owner)
