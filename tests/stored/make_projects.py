"""Packs translations that people have worked on, with their records: `python make_projects.py projects-2.tar.xz`.

Run it once for each new format. An archive that has been committed is never made again.
"""

import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import docx
import novels
from commands import run

CUES = "".join(
    f"{number}\n00:00:0{number},000 --> 00:00:0{number},900\n{text}\n\n"
    for number, text in enumerate(["One.", "Two.", "Six."], 1)
)
PAGE = '<p>One.</p>\n<p>Six.</p>\n<p>Press <button>Save</button> now.</p>\n<p>Ten.</p>\n<p>See <a href="x">two</a>.</p>\n'
FILES = {
    "a.srt": CUES,
    "deep/b.html": PAGE,
    "deep/c.pot": "".join(f'msgid "{text}"\nmsgstr ""\n\n' for text in ("Three.", "Four.", "Five.")),
    "deep/notes.md": "Nine.\n",
    "logo.png": "picture",
    "icon.png": "picture",
}


def edit(name, old, new):
    text = Path(name).read_text("utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new, 1), "utf-8")


def make_folder():
    novels.write(Path("in"), FILES)
    document = docx.Document()
    for text in ("Seven.", "Eight."):
        document.add_paragraph(text)
    document.save("in/d.docx")
    run("translate", "pseudo", "in", "-o", "out", "--to", "pl")
    # One edit is recorded by a second run, and the others come after the last.
    edit("out/a.srt", "Óñé.", "Raz.")
    edit("in/a.srt", "00:00:03,900", "00:00:03,800")
    run("translate", "pseudo", "in", "-o", "out", "--to", "pl")
    edit("out/a.srt", "Twó.", "Dwa.")
    edit("out/deep/b.html", 'Šéé <a href="x">twó</a>.', 'Zobacz <a href="x">dwa</a>.')
    edit("out/deep/c.po", "Thréé.", "Trzy.")
    edit("out/deep/c.po", '#, fuzzy\nmsgid "Four."', 'msgid "Four."')
    Path("out/logo.png").write_text("redrawn")
    document = docx.Document("out/d.docx")
    document.paragraphs[0].text = "Siedem."
    document.save("out/d.docx")


def make_game():
    novels.write(Path("game"), "renpy")
    run("translate", "pseudo", "game", "-o", "game-pl", "--to", "pl")
    edit("game-pl/game/tl/polish/script.rpy", "Héré ýóú áré.", "Proszę.")


def make_inserted():
    novels.write(Path("film"), {"a.srt": CUES})
    run("extract", "film/a.srt", "-o", "film/a.po")
    edit("film/a.po", '"Two."\nmsgstr ""', '"Two."\nmsgstr "Dwa."')
    run("insert", "film/a.srt", "film/a.po", "-o", "film/pl.srt")


def make_lines():
    novels.write(Path("notes"), {"a.md": "# One\n\nSee *two*\nand more.\n"})
    run("translate", "pseudo", "notes/a.md", "-o", "notes/b.md", "--format", "lines")
    edit("notes/b.md", "áñd móré.", "i więcej.")


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with (
        tarfile.open(Path(__file__).with_name(sys.argv[1]), "x:xz") as archive,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        make_folder()
        make_game()
        make_inserted()
        make_lines()
        archive.add(".", filter=without_owner)
