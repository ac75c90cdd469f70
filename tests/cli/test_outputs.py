"""One rule guards the outputs of every command."""

import shutil
import stat

import pytest
import toy
from commands import run

import dragoman
from dragoman.cli.main import app
from dragoman.util.outputs import OutputGuard
from dragoman.util.storage import write_bytes

LANGUAGES = "--from en --to hr"
# Each command, with its output and whether it may replace its own earlier result unasked.
COMMANDS = {
    "translate pseudo c.en --json -o out.txt": True,
    "translate pseudo c.en --n-best 2 -o out.txt": True,
    "lm train c.hr -o out.arpa": True,
    "score --ref c.hr c.en --report out.html": True,
    "score --ref c.hr c.en --table out.csv": True,
    "score --ref c.hr c.en --sentences out.json": True,
    "stream pseudo c.en --log out.log": True,
    "stream pseudo c.en --ref c.hr --report out.html": True,
    f"corpus stats c {LANGUAGES} --report out.html": True,
    f"corpus align-words c {LANGUAGES} -o out.txt": True,
    "review report c.db -o out.html": True,
    "review export c.db -o out.tsv": False,
    f"corpus convert c {LANGUAGES} -o out.tmx": False,
    f"corpus clean c {LANGUAGES} -o out.tsv": False,
    f"corpus align c.en c.hr {LANGUAGES} --lines -o out.tsv": False,
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    work = tmp_path / "work"
    work.mkdir()
    monkeypatch.chdir(work)
    monkeypatch.setattr("dragoman.util.outputs._ledger", lambda: tmp_path / "ledger")
    toy.write(work / "c", toy.pairs(30))
    return work


def call(command):
    app(command.split(), standalone_mode=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_replaces_a_persons_file_unasked_or_without_a_copy(folder, command):
    if command.startswith("review"):
        (folder / "in.csv").write_text("rater,sentence,system,score\nr1,1,X,4\nr1,1,Y,5\n")
        call("review import in.csv --out c.db")
    (folder / "c.hr").chmod(0o600)
    (folder / "c.en").chmod(0o600)
    out = folder / command.split()[-1]
    call(command)
    assert stat.S_IMODE(out.stat().st_mode) == 0o600
    if COMMANDS[command]:
        call(command)
    else:
        with pytest.raises(dragoman.DragomanError, match="exists; give another name"):
            call(command)
    call(f"{command} --force")
    assert not (folder / ".dragoman").exists()
    out.write_text("mine")
    with pytest.raises(dragoman.DragomanError, match="exists; give another name"):
        call(command)
    assert out.read_text() == "mine"
    call(f"{command} --force")
    assert out.read_text() != "mine"
    assert (folder / ".dragoman" / f"1-{out.name}").read_text() == "mine"


def test_one_commands_result_is_not_anothers_to_replace(folder):
    call(f"corpus convert c {LANGUAGES} -o d")
    with pytest.raises(dragoman.DragomanError, match="exists"):
        call("lm train c.hr -o d.hr")


def test_an_input_under_another_name_is_still_an_input(folder):
    (folder / "twin.hr").hardlink_to(folder / "c.hr")
    with pytest.raises(dragoman.DragomanError, match="is an input"):
        call("lm train c.hr -o twin.hr --force")


def test_a_corpus_that_is_changed_in_place_is_kept_as_a_copy(folder):
    call(f"corpus convert c {LANGUAGES} -o d.tsv")
    whole = (folder / "d.tsv").read_text()
    call(f"corpus convert d.tsv {LANGUAGES} --first 2 -o d.tsv --force")
    assert (folder / ".dragoman/1-d.tsv").read_text() == whole != (folder / "d.tsv").read_text()


def test_a_file_that_appears_during_a_run_is_kept_as_a_copy(folder, caplog):
    out = folder / "out.txt"
    outputs = OutputGuard("test", [out])
    out.write_text("mine")
    with outputs.transaction():
        write_bytes(out, b"result")
    assert [path.read_text() for path in (out, folder / ".dragoman/1-out.txt")] == ["result", "mine"]
    assert "1-out.txt" in caplog.text


def test_training_keeps_a_persons_report_and_replaces_its_own(folder):
    model = folder / "model"
    model.mkdir()
    for name in ("report.html", "model.json"):
        (model / name).write_text("mine")
    toy.write(folder / "c", toy.pairs(200))
    for _ in range(2):
        dragoman.train(folder / "c", source="en", target="hr", out=model, engine="phrase", force=True)
    assert {path.name: path.read_text() for path in (model / ".dragoman").iterdir()} == {
        "1-report.html": "mine",
        "1-model.json": "mine",
    }


def test_info_names_a_file_whose_contents_are_damaged(toy_model, tmp_path):
    model = shutil.copytree(toy_model, tmp_path / "model")
    largest = max(model.rglob("*.npy"), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[-1] ^= 1
    largest.write_bytes(data)
    assert f"{largest.name}: is damaged" in run("info", model, status=2).stderr
