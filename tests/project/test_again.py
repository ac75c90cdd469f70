"""Translating again, and folders: nothing that a person wrote is lost."""

import json

import docx
import engines
import polib
import pytest
import samples
import toy
from commands import run
from projects import MAKERS, Translation, cues, entries

import dragoman
from dragoman.errors import FileError
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.project.documents import DocumentOptions
from dragoman.project.extract_insert import extract, insert


@pytest.fixture(params=MAKERS)
def project(request, tmp_path):
    return Translation(tmp_path, request.param)


def test_only_what_is_new_is_translated_and_edits_last(project):
    project.translate("One.", "Two.")
    project.edit("TWO.", "Moje.")
    assert project.translate("Zero.", "One.", "Two.") == ["Zero."]
    assert project.holds("ZERO.", "ONE.", "Moje.")
    assert project.translate("Zero.", "One.", "Two.", answer=str.lower, model="better") == ["One.", "Zero."]
    assert project.holds("zero.", "one.", "Moje.")
    assert (project.summary.translated, project.summary.kept) == (2, 1)
    assert project.translate("Zero.", "One.", "Two.", model="better") == []


def test_an_edit_whose_source_changed_is_flagged_and_in_a_copy(project):
    project.translate("One.", "Two is here.")
    project.edit("TWO IS HERE.", "Moje.")
    project.translate("One.", "Two is there.")
    assert project.holds("TWO IS THERE.")
    assert "changed or gone" in project.summary.flagged[0].reason
    assert "Moje." in (project.out.parent / ".dragoman" / f"1-{project.out.name}").read_text()
    assert project.holds("Moje.") == (project.path.suffix in (".po", ".xlf", ".xliff"))


def test_an_output_of_unknown_origin_is_not_overwritten(project):
    project.translate("One.")
    (project.out.parent / ".dragoman" / "project.sqlite").write_text("damaged")
    if project.path.suffix in (".po", ".xlf", ".xliff"):
        assert project.translate("One.", "Two.", answer=str.lower, model="other") == ["Two."]
    else:
        with pytest.raises(FileError, match="may be a person's translation"):
            project.translate("One.", "Two.", answer=str.lower)
    assert project.holds("ONE.")
    project.translate("One.", answer=str.lower, force=True)
    assert project.holds("one.")
    assert "ONE." in "".join(project.copies())


def test_a_repeated_sentence_keeps_its_own_edit_and_line_breaks(tmp_path):
    project = Translation(tmp_path, "a.srt")
    project.translate("Yes.", "Why?", "Yes.")
    project.edit(
        "WHY?\n\n3\n00:00:03,000 --> 00:00:03,900\nYES.",
        "WHY?\n\n3\n00:00:03,000 --> 00:00:03,900\n<i>Tako\nje.</i>",
    )
    project.translate("Why?", "Yes.", "No.")
    assert project.out.read_text() == cues("WHY?", "<i>Tako\nje.</i>", "NO.")


def test_an_added_cue_stops_a_new_translation(tmp_path):
    project = Translation(tmp_path, "a.srt")
    project.translate("One.")
    project.out.write_text(cues("ONE.", "Preveo netko."))
    project.translate("One.")
    with pytest.raises(FileError, match="line 7: a person added or removed"):
        project.translate("One.", "Two.")
    assert project.holds("Preveo netko.")


def test_edited_links_keep_their_addresses(tmp_path):
    project, links = Translation(tmp_path, "a.html"), 'See <a href="1">one</a> or <a href="2">two</a>'
    project.translate(links)
    project.out.write_text('<p><a href="2">Dva</a> ili <a href="1">jedan</a></p>')
    project.translate("New.", links)
    assert project.out.read_text() == '<p>NEW.</p><p><a href="2">Dva</a> ili <a href="1">jedan</a></p>'


def test_an_edit_in_word_lasts(tmp_path):
    path, out = samples.write(tmp_path, "a.docx"), tmp_path / "out.docx"
    dragoman.translate_file(engines.scripted(str.upper), path, out)
    edited = docx.Document(out)
    edited.paragraphs[0].text = "Moj naslov"
    edited.save(out)
    path.write_bytes(samples.word_document("Our "))
    translator = engines.scripted(str.upper)
    dragoman.translate_file(translator, path, out)
    assert docx.Document(out).paragraphs[0].text == "Moj naslov"
    sentences = ["Our red ferry left the harbour on page {0}", "Then stop."]
    assert set(sentences) <= set(translator.asked)
    assert all(
        any(asked in sentence for sentence in sentences) for asked in translator.asked
    )  # or their parts


def test_a_catalogue_keeps_approvals_comments_and_what_was_obsolete(tmp_path):
    project = Translation(tmp_path, "a.po")
    project.translate("One.", "Two.")
    project.edit('#, fuzzy\nmsgid "One."', '# Checked\nmsgid "One."')
    project.translate("Two.", model="other")
    project.translate("Two.", "Three.", model="other")
    assert [entry.msgid for entry in polib.pofile(project.out.read_text()).obsolete_entries()] == ["One."]
    assert project.translate("One.", "Two.", "Three.", model="other") == []
    [first, *_] = catalogue = polib.pofile(project.out.read_text())
    assert (first.msgstr, first.tcomment, first.fuzzy, len(catalogue)) == ("ONE.", "Checked", False, 3)


def test_extracting_again_and_translating_after_insert_keep_a_persons_work(tmp_path):
    project, handed = Translation(tmp_path, "a.srt"), tmp_path / "a.po"
    project.path.write_text(cues("One.", "Two."))
    extract(project.path, handed, ("en", "pl"), DocumentOptions())
    handed.write_text(handed.read_text().replace('"Two."\nmsgstr ""', '"Two."\nmsgstr "Dwa."'))
    project.path.write_text(cues("Zero.", "One.", "Two."))
    extract(project.path, handed, ("en", "pl"), DocumentOptions())
    summary = insert(project.path, handed, project.out, None, DocumentOptions())
    assert [(flag.line, flag.reason) for flag in summary.flagged] == [
        (3, "has no translation"),
        (7, "has no translation"),
    ]
    project.translate("Zero.", "One.", "Two.")
    assert project.out.read_text() == cues("ZERO.", "ONE.", "Dwa.")


def test_a_folder(toy_model, tmp_path):
    source, out = tmp_path / "in", tmp_path / "in" / "hr"
    (source / "deep").mkdir(parents=True)
    files = {
        "bad.srt": "1\nno timing\n",
        "deep/a.srt": cues("The dog sees the cat."),
        "deep/b.pot": entries("likes", "dog"),
    }
    for name, text in (files | {"logo.png": "picture", "robots.txt": "dog"}).items():
        (source / name).write_text(text)
    memory, before = toy.write(tmp_path / "m", [("dog", "kuče")]), toy.contents(source)
    done = run("translate", toy_model, source, "-o", out, "--memory", memory, "--json", status=2)
    assert "bad.srt, line 2" in done.stderr
    assert [json.loads(done.stdout)[key] for key in ("files", "translated", "from_memory")] == [2, 2, 1]
    written = {
        path.as_posix(): data.decode()
        for path, data in toy.contents(out).items()
        if ".dragoman" not in path.parts
    }
    assert [(entry.msgstr, entry.fuzzy) for entry in polib.pofile(written.pop("deep/b.po"))] == [
        ("voli", True),
        ("kuče", False),
    ]
    assert written == {"deep/a.srt": cues("Hund vidi mirra."), "logo.png": "picture", "robots.txt": "dog"}
    assert before.items() <= toy.contents(source).items()
    (source / "bad.srt").unlink()
    (out / "logo.png").write_text("redrawn")
    (source / "robots.txt").write_text("cat")
    assert (
        "0 translated, 0 from memory, 3 kept"
        in run("translate", toy_model, source, "-o", out, "--memory", memory).stderr
    )
    assert [(out / name).read_text() for name in ("logo.png", "robots.txt")] == ["redrawn", "cat"]
    assert not (out / "hr").exists()


def test_the_commands_together(tmp_path):
    (tmp_path / "a.srt").write_text(cues("Go <i>home</i>."))
    assert run("extract", "a.srt", cwd=tmp_path).stdout == "Go home.\n"
    run("extract", "a.srt", "-o", "a.xliff", cwd=tmp_path)
    run("translate", "pseudo", "a.xliff", "-o", "a.xliff", cwd=tmp_path)
    run("insert", "a.srt", "a.xliff", "-o", "b.srt", cwd=tmp_path)
    piped = run("translate", "pseudo", "--format", "srt", stdin=cues("Go <i>home</i>."))
    assert (tmp_path / "b.srt").read_text() == piped.stdout == cues("Gó <i>hómé</i>.")
    assert (
        "another format" in run("translate", "pseudo", "a.srt", "-o", "a.vtt", cwd=tmp_path, status=2).stderr
    )


@pytest.mark.parametrize(("name", "holds_its_source"), [("a.srt", False), ("a.en", False), ("a.po", True)])
def test_translating_a_file_in_place_does_not_lose_its_source(tmp_path, name, holds_its_source):
    path = tmp_path / name
    original = MAKERS[name]("One dog.", "Two cats.")
    path.write_text(original)
    summary = dragoman.translate_file(dragoman.load("pseudo"), path, path)
    assert "Óñé dóg." in path.read_text("utf-8")
    copies = list(tmp_path.glob(".dragoman/[0-9]*"))
    assert [copy.read_text() for copy in copies] == [original] * (not holds_its_source)
    assert all(str(copy) in "".join(summary.notes) for copy in copies)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.po", 'msgid "One."', '# Ask the client\nmsgid "One."'),
        ("a.xlf", "</target>", "</target><note>Ask the client</note>"),
    ],
)
def test_a_comment_on_a_models_entry_outlasts_the_model_and_is_kept_when_the_entry_goes(
    tmp_path, name, old, new
):
    catalogue = Translation(tmp_path, name)
    catalogue.translate("One.", "Two.")
    catalogue.edit(old, new)
    catalogue.translate("One.", "Two.")
    catalogue.translate("One.", "Two.", answer=str.lower, model="better")
    assert catalogue.holds("Ask the client", "one.")
    catalogue.translate("Two.", answer=str.lower, model="better")
    assert "Ask the client" in catalogue.copies()[-1]


@pytest.mark.parametrize("name", ["a.srt", "a.html", "a.md"])
def test_a_new_line_break_is_kept_and_settles_no_flag(tmp_path, name):
    def doubtful(text):
        return [Hypothesis(text.upper(), 0.0, annotations=[Flag("guessed", "unsure")])]

    project = Translation(tmp_path, name)
    project.translate("We will go to the sea.", answer=doubtful)
    project.edit("GO TO", "GO\nTO")
    project.translate("We will go to the sea.", answer=doubtful)
    assert project.holds("GO\nTO")
    assert project.reasons() == ["unsure"]


def test_a_translation_made_in_place_is_not_translated_again_but_a_new_source_is(tmp_path):
    path = tmp_path / "a.txt"
    for text in ("Open the file. Close the window.\n", "Open the new file.\n"):
        path.write_text(text)
        dragoman.translate_file(engines.scripted(str.upper), path, path)
    path.write_text("OPEN THAT NEW FILE.\n")
    with pytest.raises(dragoman.DragomanError, match="is a translation already"):
        dragoman.translate_file(engines.scripted(str.upper), path, path)
    assert path.read_text() == "OPEN THAT NEW FILE.\n"


def test_the_summary_shows_a_lost_correction_before_other_flags(tmp_path):
    def doubtful(text):
        return [Hypothesis(text.upper(), 0.0, annotations=[Flag("guessed", "unsure")])]

    page, texts = Translation(tmp_path, "a.html"), [f"Line {number}." for number in range(30)]
    page.translate(*texts, "The last one.", answer=doubtful)
    page.edit("THE LAST ONE.", "Zadnji.")
    page.translate(*texts, answer=doubtful)
    assert "Zadnji." in page.summary.as_text().splitlines()[0]
