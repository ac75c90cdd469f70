"""The checks over finished catalogues and projects."""

import pytest
import toy

import dragoman

HEADER = """\
msgid ""
msgstr "Language: hr\\nContent-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"

"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "terms.csv").write_text("en,hr,status\nfile,datoteka,\nfile,fajl,forbidden\n")

    def findings(text, name="hr.po"):
        (tmp_path / name).write_text(HEADER + text if name.endswith(".po") else text, encoding="utf-8")
        return dragoman.analyse(name, glossary="terms.csv", source="en").findings

    return findings


def entry(source, target, head=""):
    return f'{head}msgid "{source}"\nmsgstr "{target}"\n\n'


@pytest.mark.parametrize(
    ("source", "target", "name", "message"),
    [
        ("It costs 100 euros.", "Košta 900 eura.", "numbers", "lost 100; added 900"),
        ("Hello, %(name)s!", "Zdravo, %(ime)s!", "tags", "lost %(name)s; added %(ime)s"),
        ("Press <b>here</b>.", "Pritisni </b>ovdje<b>.", "tags", "out of order"),
        ("Save the file.", "Spremi dokument.", "terms", "lacks the term “datoteka”"),
        ("Save the file.", "Spremi datoteku ili fajl.", "terms", "forbidden term “fajl”"),
        ("You cannot undo this later on.", "You cannot undo this later on.", "empty", "no translation"),
    ],
)
def test_each_check_names_the_file_and_the_line(check, source, target, name, message):
    [finding] = check(entry("Yes", "Da") + entry(source, target))
    assert (finding.file, finding.line, finding.segment, finding.check) == ("hr.po", 8, 2, name)
    assert message in finding.message


@pytest.mark.parametrize(
    "text",
    [
        entry("Save the file.", "Spremi datoteku."),
        entry("_Open", "_Otvori") + entry("_File", "Da_toteka"),
        entry("It costs 1,200.50 euros.", "Košta 1.200,50 eura."),
        entry("%s of %s", "%2$s: %1$s", "#, c-format\n"),
        entry("Done: % d%%", "Gotovo: % d%%", "#, c-format\n"),
        entry("{n} dog|{n} dogs", "{n} pas|{n} psa|{n} pasa"),
        entry("user.too_short", "Treba barem {limit} znakova, a ne 100."),
        entry("Do not close the window.", "Ostavi prozor otvorenim."),
        'msgid "%d dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "Jedan pas"\nmsgstr[1] "%d psa"\n',
        'msgid "One dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "%d pas"\nmsgstr[1] "%d psa"\n',
        entry("May", "Svibanj")
        + entry("May", "Svi.", 'msgctxt "short"\n')
        + entry("June", "Lip.", 'msgctxt "short"\n'),
    ],
)
def test_a_right_translation_has_no_finding(check, text):
    assert check(text) == []


def test_a_plural_form_needs_its_variable(check):
    [finding] = check('msgid "%d dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "%d pas"\nmsgstr[1] "Psi"\n')
    assert "lost %d" in finding.message


def test_a_draft_is_held_to_more_checks(check):
    [finding] = check(entry("Do not close the window.", "Zatvori prozor.", "#, fuzzy\n"))
    assert (finding.check, finding.finished) == ("negation", False)


def test_empty_entries_are_one_finding_and_a_template_has_none(check):
    empty = entry("No", "") + entry("Maybe", "")
    assert check(empty) == []
    [finding] = check(entry("Yes", "Da") + empty)
    assert (finding.check, finding.line) == ("empty", 8) and finding.message.endswith(": 11")


def test_lines_are_those_of_the_file_even_if_it_lacks_a_header(check, tmp_path):
    (tmp_path / "bare.po").write_text(entry("Wait 5 days.", "Čekaj 60 dana."), encoding="utf-8")
    assert [finding.line for finding in dragoman.analyse("bare.po", target="hr").findings] == [1]


def test_a_sentence_is_compared_with_its_other_uses_inside_paragraphs(check):
    [finding] = check(
        entry("Close the window.", "Zatvori prozor.")
        + entry("Wait a moment. Close the window.", "Pričekaj trenutak. Ugasi prozor.")
    )
    assert finding.message == "“Close the window.” is “Ugasi prozor.” here, and “Zatvori prozor.” at line 5"


def test_xliff_codes_and_consistency_across_files(check):
    def xliff(*pairs):
        units = "".join(
            f'<trans-unit id="{number}" resname="key{number}"><source>{source}</source><target>{target}</target></trans-unit>\n'
            for number, (source, target) in enumerate(pairs)
        )
        return f'<xliff version="1.2"><file source-language="en" target-language="hr"><body>\n{units}</body></file></xliff>'

    [lost] = check(xliff(("Close", "Zatvori"), ('Press <g id="1">here</g>.', "Pritisni ovdje.")), "a.xlf")
    assert (lost.check, lost.line) == ("tags", 3)
    assert check(xliff(("Yes", "Da"), ("Close", "Blizu")), "b.xlf") == []
    _, differing = dragoman.analyse(["a.xlf", "b.xlf"]).findings
    assert (differing.file, differing.message) == (
        "b.xlf",
        "“Close” is “Blizu” here, and “Zatvori” at a.xlf:2",
    )


def test_a_project_is_checked_as_a_person_left_it(check, tmp_path):
    pairs = [("Wait 5 days.", "Čekaj 5 dana."), ("Save the file.", "Spremi datoteku.")]
    translator = dragoman.load("pseudo", memory=toy.write(tmp_path / "m", pairs), source="en", target="hr")
    (tmp_path / "a.html").write_text("<p>Wait\n5\ndays.</p>\n<p>Save the file.</p>\n")
    dragoman.translate_file(translator, "a.html", "out/a.html")
    output = tmp_path / "out/a.html"
    assert check(output.read_text("utf-8"), "out/a.html") == []
    edited = output.read_text("utf-8").replace("5", "50").replace("datoteku", "dokument")
    record = toy.contents(tmp_path / "out/.dragoman")
    numbers, terms = check(edited, "out/a.html")
    assert (numbers.check, numbers.source, terms.check) == ("numbers", "Wait 5 days.", "terms")
    assert "dokument" in edited.splitlines()[terms.line - 1]
    assert len(dragoman.analyse("out").findings) == 1
    assert toy.contents(tmp_path / "out/.dragoman") == record
