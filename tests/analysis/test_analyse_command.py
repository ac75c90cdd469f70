"""`dragoman analyse` as a user runs it."""

import csv
import json
import os
import subprocess
import sys

import openpyxl
import pytest
import toy
from commands import run

CATALOGUE = 'msgid "=Wait 5 days."\nmsgstr "=Čekaj 60 dana."\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("Save the file. Dogs bark.\nDogs bark.\n")
    (tmp_path / "=1+1.po").write_text(CATALOGUE, encoding="utf-8")
    toy.write(tmp_path / "m", [("Save the file.", "Spremi datoteku.")])
    return tmp_path


def test_the_json_has_the_totals_and_each_file():
    result = json.loads(run("analyse", "a.txt", "-", "--memory", "m", "--json", stdin="Dogs bark.\n").stdout)
    assert (result["words"], result["segments"]) == (9, 4)
    assert result["bands"] == {"repetitions": 4, "100": 3, "95-99": 0, "85-94": 0, "75-84": 0, "new": 2}
    assert [(file["file"], file["words"]) for file in result["files"]] == [
        ("a.txt", 7),
        ("standard input", 2),
    ]


def test_the_table_has_a_total_and_the_findings_below_it():
    lines = run("analyse", "a.txt", "=1+1.po", "--count", "segments").stdout.splitlines()
    assert lines[3].split() == ["Total", "4", "10", "1", "1", "0", "0", "0", "2", "1"]
    assert "=1+1.po:1: numbers differ: lost 5; added 60" in lines


def test_names_and_segments_stay_text_in_spreadsheets(folder):
    for report in ("r.csv", "r.xlsx"):
        run("analyse", "=1+1.po", "a.txt", "-o", report)
    header, first, _, total = csv.reader((folder / "r.csv").read_text("utf-8-sig").splitlines())
    assert (header[:4], first[0], total[:4]) == (
        ["File", "Segments", "Words", "Repetitions"],
        "'=1+1.po",
        ["Total", "4", "10", "2"],
    )
    workbook = openpyxl.load_workbook(folder / "r.xlsx")
    assert workbook.sheetnames[:4] == ["Words", "Characters", "Segments", "Findings"]
    assert [cell.value for cell in workbook["Words"][4]][:4] == ["Total", 4, 10, 2]
    finding = workbook["Findings"][2]
    assert [cell.value for cell in finding][:4] == ["=1+1.po", 1, 1, "numbers"]
    assert {cell.data_type for cell in finding} == {"s", "n"}


def test_a_report_replaces_only_its_own_earlier_version(folder):
    run("analyse", "a.txt", "-o", "r.csv")
    run("analyse", "a.txt", "--memory", "m", "-o", "r.csv")
    (folder / "r.csv").write_text("my prices")
    assert "exists" in run("analyse", "a.txt", "-o", "r.csv", status=2).stderr
    run("analyse", "a.txt", "-o", "r.csv", "--force")
    assert (folder / ".dragoman/1-r.csv").read_text() == "my prices"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that takes any bytes for a name")
def test_a_name_that_is_no_valid_text_still_goes_into_a_report(folder):
    (folder / "site").mkdir()
    (folder / "site" / os.fsdecode(b"caf\xe9.txt")).write_text("Dogs bark.\n")
    run("analyse", "site", "-o", "r.xlsx")
    assert openpyxl.load_workbook(folder / "r.xlsx")["Words"]["A2"].value == "site/caf\ufffd.txt"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.txt", "missing.txt: no such file"),
        ("bad.po", "bad.po, line 2"),
        ("deep.txt", "deep.txt, line 2"),
        ("empty", "holds no file"),
        ("a.txt -o r.pdf", "end it in .csv or .xlsx"),
        ("a.txt --memory t.csv -o t.csv", "is an input"),
        ("a.txt --memory t.csv", "add --from and --to"),
        ("a.txt --memory m --from en --to de", "needs m.en and m.de"),
        ("a.txt --glossary missing.csv", "missing.csv: no such file"),
        ("a.txt --model deepl", "would be sent the text"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(folder, arguments, message):
    (folder / "bad.po").write_text('msgid "a"\nmsgstr "b\n')
    (folder / "deep.txt").write_text("Yes.\n" + "<b>a " * 2000 + "b" + "</b>" * 2000)
    (folder / "t.csv").write_text("Save,Spremi\nOpen,Otvori\n")
    (folder / "empty").mkdir()
    before = toy.contents(folder)
    done = run("analyse", *arguments.split(), status=2)
    [line] = done.stderr.splitlines()
    assert message in line and not done.stdout
    assert toy.contents(folder) == before


def test_a_malformed_file_in_a_folder_is_named_and_no_report_is_saved(folder):
    (folder / "bad.po").write_text('msgid "a"\nmsgstr "b\n')
    done = run("analyse", ".", "-o", "r.csv", status=2)
    assert "a.txt" in done.stdout and "bad.po, line 2" in done.stderr
    assert not (folder / "r.csv").exists()


def test_a_small_job_imports_nothing_heavy():
    code = "import dragoman, sys; dragoman.analyse('a.txt', memory='m'); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numba", "openpyxl", "torch", "py3langid"} & set(modules)
