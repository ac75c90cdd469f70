"""What is saved in the editor reaches the output, whatever happens in between."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import docx
import engines
import novels
import polib
import pytest
from editing import Editing, shouting
from projects import MAKERS, cues

import dragoman
from dragoman.errors import FileError
from dragoman.util.web.revisions import ConflictError

EVERY_FORMAT = pytest.mark.parametrize("name", MAKERS)


def translate(editing, *texts, path=None, **options):
    if texts:
        editing.path.write_text(MAKERS[editing.path.name](*texts))
    return dragoman.translate_file(shouting(), path or editing.path, editing.out, **options)


@EVERY_FORMAT
def test_a_sentence_of_a_paragraph_is_confirmed_by_itself(tmp_path, name):
    editing = Editing.of(tmp_path, name, "One cat. Two dogs.", "Six hens.")
    assert [row.source for row in editing.table.rows] == ["One cat.", "Two dogs.", "Six hens."]
    editing.save("Two dogs.", "Dwa psy.")
    editing.save("Six hens.", "Sześć", "edited")
    expected = [("ONE CAT.", "draft"), ("Dwa psy.", "confirmed"), ("Sześć", "edited")]
    assert editing.shown() == editing.reopened().shown() == expected
    assert "ONE CAT. Dwa psy." in editing.delivered() and "Sześć" in editing.out.read_text()
    assert editing.shown() == editing.reopened().shown() == expected


@EVERY_FORMAT
@pytest.mark.parametrize("was_delivered", [False, True])
def test_translating_a_new_version_keeps_the_work(tmp_path, name, was_delivered):
    editing = Editing.of(tmp_path, name, "One cat. Two dogs.", "Six hens.", "Ten owls sit here.")
    editing.save("Two dogs.", "Dwa psy.")
    editing.save("Six hens.", "Sześć kur.")
    editing.save("Ten owls sit here.", "Dziesięć sów tu siedzi.")
    if was_delivered:
        editing.delivered()
    summary = translate(editing, "A new start.", "Old rats. Two dogs.", "Six hens.", "Ten owls sat here.")
    text = editing.out.read_text()
    assert all(
        part in text for part in ("A NEW START.", "OLD RATS. Dwa psy.", "Sześć kur.", "TEN OWLS SAT HERE.")
    )
    assert any("Dziesięć sów tu siedzi." in flag.reason for flag in summary.flagged)
    again = editing.reopened()
    assert again.shown()[2:4] == [("Dwa psy.", "confirmed"), ("Sześć kur.", "confirmed")]
    assert "Dziesięć sów tu siedzi." in [
        match.target for match in again.session.aids.matches(again.table.rows[4])
    ]


@EVERY_FORMAT
def test_the_editor_opens_a_new_version_itself(tmp_path, name):
    Editing.of(tmp_path, name, "One cat. Two dogs.", "Six hens.").save("Two dogs.", "Dwa psy.")
    editing = Editing.of(tmp_path, name, "Six hens.", "Old rats. Two dogs.")
    assert "OLD RATS. Dwa psy." in editing.delivered()


@EVERY_FORMAT
def test_each_sentence_goes_its_own_way_and_comes_back(tmp_path, name):
    first = "One cat. Two dogs. Six hens. Ten owls. Big rats."
    editing = Editing.of(tmp_path, name, first)
    editing.save("One cat.", "Kot i psy.")
    editing.save("Two dogs.", "")
    editing.save("Six hens.", "Sześć k", "edited")
    editing.save("Ten owls.", "Dziesięć sów.")
    before = editing.shown()
    [flag] = [
        flag
        for flag in translate(editing, "Six hens. Go.", "One cat. Two dogs. Big rats.").flagged
        if "your" in flag.reason
    ]
    assert "Dziesięć sów." in flag.reason and "Kot" not in flag.reason
    assert "Sześć k GO." in editing.out.read_text() and "Kot i psy. BIG RATS." in editing.out.read_text()
    translate(editing, first)
    assert editing.reopened().shown() == before


@EVERY_FORMAT
@pytest.mark.parametrize("is_translated_between", [False, True])
def test_a_source_that_changes_under_the_editor_is_delivered_whole(tmp_path, name, is_translated_between):
    editing = Editing.of(tmp_path, name, "One cat. Two dogs.")
    editing.save("One cat.", "Jeden kot.")
    version = editing.table.version
    editing.path.write_text(MAKERS[name]("One cat. Two dogs. Go."))
    if is_translated_between:
        translate(editing)
    editing.save("Two dogs.", "Dwa psy.")
    assert "Jeden kot. Dwa psy. GO." in editing.delivered()
    assert [state for _, state in editing.shown()] == ["confirmed", "confirmed", "draft"]
    assert editing.table.version != version


@EVERY_FORMAT
@pytest.mark.parametrize("copy", ["untranslated", "drafted"])
def test_an_old_copy_of_the_output_takes_nothing_back(tmp_path, name, copy):
    editing = Editing.of(tmp_path, name, "One cat.", "Two dogs.", "Six hens.")
    old = editing.delivered() if copy == "drafted" else editing.out.read_text()
    editing.save("Two dogs.", "Dwa psy.")
    editing.delivered()
    editing.out.write_text(old.replace("ONE CAT.", "Jeden kot."))
    assert "Dwa psy." in editing.delivered()
    assert editing.shown()[1:] == [("Dwa psy.", "confirmed"), ("SIX HENS.", "draft")]
    assert editing.shown()[0][0] == ("Jeden kot." if copy == "drafted" else "ONE CAT.")
    assert "old copy" in editing.row("Two dogs.").flags[0]


@EVERY_FORMAT
def test_the_file_and_the_editor_may_change_different_sentences_of_a_paragraph(tmp_path, name):
    editing = Editing.of(tmp_path, name, "One cat. Two dogs. Six hens.")
    text = editing.delivered()
    editing.save("One cat.", "Jeden kot.")
    editing.out.write_text(text.replace("SIX HENS.", "Sześć kur."))
    translate(editing)
    editing.save("Two dogs.", "Dwa p", "edited")
    assert "Jeden kot. Dwa p Sześć kur." in editing.delivered().replace("\n", " ")
    assert [target for target, _ in editing.shown()] == ["Jeden kot.", "Dwa p", "Sześć kur."]


def test_an_edit_in_the_file_confirms_no_other_sentence(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat. Two dogs. Six hens.")
    editing.save("One cat.", "Jeden kot.")
    editing.out.write_text(editing.delivered().replace("SIX HENS.", "Sześć kur."))
    assert [state for _, state in editing.reopened().shown()] == ["confirmed", "edited", "confirmed"]


def test_saves_during_deliveries_all_stay(tmp_path):
    editing = Editing.of(tmp_path, "a.en", *(f"Line {number}." for number in range(60)))
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(
            lambda: [editing.save(f"Line {number}.", f"Wiersz {number}.") for number in range(60)]
        )
        while not saving.done():
            editing.delivered()
        saving.result()
    assert editing.delivered().splitlines() == [f"Wiersz {number}." for number in range(60)]
    assert editing.table.counts["confirmed"] == 60


def test_an_added_paragraph_gets_advice_that_loses_nothing(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat.")
    editing.out.write_text(editing.delivered() + "\n\nA translator's note.")
    editing.save("One cat.", "Jeden kot.")
    with pytest.raises(FileError, match="rename it"):
        editing.delivered()
    editing.out.rename(tmp_path / "old.txt")
    assert editing.delivered() == "Jeden kot."


def test_a_renamed_file_gets_its_sentences_back_as_repetitions(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("One cat.")
    editing = Editing(tmp_path / "in", tmp_path / "out")
    editing.save("One cat.", "Jeden kot.")
    (tmp_path / "in/a.txt").rename(tmp_path / "in/b.txt")
    editing.delivered()
    assert editing.shown() == editing.reopened().shown() == [("Jeden kot.", "memory")]
    assert (tmp_path / "out/b.txt").read_text() == "Jeden kot."


def test_xliff_waits_for_review_and_then_says_that_a_person_confirmed(tmp_path):
    target = '</source><target state="needs-review-translation">Jeden kot.</target>'
    (tmp_path / "a.xlf").write_text(MAKERS["a.xlf"]("One cat.").replace("</source>", target))
    editing = Editing(tmp_path / "a.xlf", tmp_path / "b.xlf")
    assert editing.shown() == [("Jeden kot.", "edited")]
    editing.save("One cat.", "Jeden kot.")
    assert '<target state="translated">Jeden kot.' in editing.delivered()
    assert editing.reopened().shown() == [("Jeden kot.", "confirmed")]


@EVERY_FORMAT
def test_a_deleted_output_comes_back(tmp_path, name):
    editing = Editing.of(tmp_path, name, "One cat.", "Two dogs.")
    editing.save("Two dogs.", "Dwa psy.")
    first = editing.delivered()
    editing.out.unlink()
    assert editing.delivered() == first
    editing.out.unlink()
    translate(editing)
    assert editing.out.read_text() == first


@EVERY_FORMAT
def test_edits_in_the_file_and_in_the_editor_merge(tmp_path, name):
    editing = Editing.of(tmp_path, name, "One cat.", "Two dogs.", "Six hens.")
    text = editing.delivered()
    editing.save("One cat.", "Jeden kot.")
    editing.out.write_text(text.replace("TWO DOGS.", "Dwa psy.").replace("SIX HENS.", "Kury z pliku."))
    editing.save("Six hens.", "Sześć kur.")
    text = editing.delivered()
    assert [target for target, _ in editing.shown()] == ["Jeden kot.", "Dwa psy.", "Sześć kur."]
    assert "Jeden kot." in text and "Dwa psy." in text and "Sześć kur." in text
    assert "Kury z pliku." in editing.row("Six hens.").flags[0]
    editing.save("Six hens.", "Sześć kur.")
    editing.delivered()
    assert editing.row("Six hens.").flags == editing.reopened().row("Six hens.").flags == []


def test_a_page_that_has_not_seen_an_edit_in_the_file_cannot_overwrite_it(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat.")
    editing.save("One cat.", "Jeden kot.")
    base = editing.row("One cat.").revision.number
    editing.delivered()
    editing.out.write_text("Jedna kotka.")
    with pytest.raises(ConflictError):
        editing.reopened().save("One cat.", "Kot.", base=base)


def test_duplicate_late_and_rival_saves_after_a_restart(tmp_path):
    first = Editing.of(tmp_path, "a.txt", "One cat.")
    first.save("One cat.", "Jeden kot.", sequence=5, base=0)
    editing = first.reopened()
    editing.save("One cat.", "Jeden kot.", sequence=5, base=0)
    editing.save("One cat.", "Jed", "edited", sequence=4, base=0)
    with pytest.raises(ConflictError):
        editing.save("One cat.", "Kot.", device="other", base=0)
    history = editing.session.journal.history(editing.row("One cat.").id)
    assert [revision.target for revision in history] == ["ONE CAT.", "Jeden kot."]


def test_a_save_that_misses_the_disk_changes_nothing(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat.")
    editing.shown()
    shutil.rmtree(tmp_path / ".dragoman")
    with pytest.raises(FileError, match="cannot be used"):
        editing.save("One cat.", "Jeden kot.")
    assert editing.shown() == [("ONE CAT.", "draft")]


def test_work_counts_after_the_journal_was_deleted(tmp_path):
    first = Editing.of(tmp_path, "a.txt", "One cat.", "Two dogs.")
    first.save("One cat.", "Jeden kot.")
    first.delivered()
    first.session.journal.path.unlink()
    editing = first.reopened()
    editing.save("Two dogs.", "Dwa psy.")
    assert editing.delivered() == "Jeden kot.\n\nDwa psy."


def test_force_starts_afresh_and_keeps_a_copy(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat.")
    editing.save("One cat.", "Jeden kot.")
    summary = translate(editing, force=True)
    assert "1-editor.sqlite" in " ".join(summary.notes)
    assert b"Jeden kot." in (tmp_path / ".dragoman/1-editor.sqlite").read_bytes()
    assert editing.reopened().shown() == [("ONE CAT.", "draft")]


def test_the_page_shows_it_when_another_run_has_started_afresh(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat.", "Two dogs.")
    editing.save("One cat.", "Jeden kot.")
    translate(editing, force=True)
    editing.save("Two dogs.", "Dwa psy.")
    assert editing.delivered() == "ONE CAT.\n\nDwa psy."
    assert editing.shown() == [("ONE CAT.", "draft"), ("Dwa psy.", "confirmed")]


def test_another_language_is_refused_for_work_that_was_never_delivered(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat.")
    editing.save("One cat.", "Jeden kot.")
    with pytest.raises(FileError, match="another language"):
        dragoman.translate_file(shouting(target="de"), editing.path, editing.out)


def test_a_source_is_never_replaced(tmp_path):
    (tmp_path / "a.srt").write_text(cues("One cat."))
    with pytest.raises(FileError, match="is the source"):
        Editing(tmp_path / "a.srt", tmp_path / "a.srt")


def test_a_private_source_has_a_private_journal(tmp_path):
    (tmp_path / "a.txt").write_text("One cat.")
    (tmp_path / "a.txt").chmod(0o600)
    assert Editing(tmp_path / "a.txt", tmp_path / "b.txt").session.journal.path.stat().st_mode & 0o077 == 0


CATALOGUE = """\
msgid ""
msgstr ""
"Language: pl\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2);\\n"

# Ask the client.
msgid "Open the door."
msgstr "Otwórz drzwi."

#, fuzzy
msgid "Close the door."
msgstr "Zamknij okno."

msgid "_Save"
msgstr ""

#, c-format
msgid "%d cat"
msgid_plural "%d cats"
msgstr[0] ""
msgstr[1] ""
msgstr[2] ""
"""


@pytest.mark.parametrize("out", ["pl.po", "out.po"])
def test_a_catalogue_keeps_its_comments_forms_and_states(tmp_path, out):
    (tmp_path / "pl.po").write_text(CATALOGUE)
    editing = Editing(tmp_path / "pl.po", tmp_path / out)
    assert editing.shown()[:2] == [("Otwórz drzwi.", "confirmed"), ("Zamknij okno.", "edited")]
    editing.save("Open the door.", "Otwórz bramę.")
    editing.save("Close the door.", "Zamknij okno.")
    editing.save(editing.table.rows[2].source, "Zapisz")
    editing.save("%d cats", "%d koty")
    assert editing.shown()[-1] == ("%d CATS", "draft")
    editing.delivered()
    opened, closed, save, cats = polib.pofile(editing.out)
    assert (opened.msgstr, opened.tcomment, opened.fuzzy) == ("Otwórz bramę.", "Ask the client.", False)
    assert (closed.fuzzy, save.msgstr, save.fuzzy, cats.fuzzy) == (False, "Zapi_sz", False, True)
    editing.save("%d cat", "%d kot")
    editing.save("%d cats", "%d kotów", occurrence=1)
    editing.reopened().delivered()
    cats = polib.pofile(editing.out)[-1]
    assert (list(cats.msgstr_plural.values()), cats.fuzzy) == (["%d kot", "%d koty", "%d kotów"], False)
    assert {state for _, state in editing.reopened().shown()} == {"confirmed"}


def test_a_catalogue_takes_other_placeholders_only_on_purpose(tmp_path):
    (tmp_path / "pl.po").write_text(CATALOGUE)
    editing = Editing(tmp_path / "pl.po", tmp_path / "out.po")
    assert editing.save("Close the door.", "<b>Zamknij</b> drzwi.") == "added <b> </b>"
    assert editing.save("Close the door.", "<b>Zamknij</b> drzwi.", overrules=True) is None
    assert editing.save("Close the door.", "<b>Zamknij</b> bramę.") is None
    assert editing.save("%d cats", "%s koty", overrules=True)
    assert 'msgstr "<b>Zamknij</b> bramę."' in editing.delivered() and "%s" not in editing.out.read_text()


def test_one_confirmed_plural_form_stays_confirmed(tmp_path):
    (tmp_path / "pl.po").write_text(CATALOGUE)
    editing = Editing(tmp_path / "pl.po", tmp_path / "out.po")
    editing.save("%d cats", "%d koty")
    editing.session.close()
    assert editing.reopened().shown()[-3:] == [
        ("%d CAT", "draft"),
        ("%d koty", "confirmed"),
        ("%d CATS", "draft"),
    ]


def test_tags_move_and_cannot_be_broken(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Press ")
    paragraph.add_run("Save").bold = True
    paragraph.add_run(" now. Then go.")
    document.save(tmp_path / "a.docx")
    editing = Editing(tmp_path / "a.docx", tmp_path / "b.docx")
    source = "Press <b1>Save</b1> now."
    for broken in ("Naciśnij Zapisz.", "</b1>Zapisz<b1> teraz.", "<b1>Zapisz</b1> <b1>teraz</b1>.", ""):
        assert editing.save(source, broken, overrules=True)
        assert editing.shown()[0] == (broken, "edited")
        editing.session.deliver()
        assert any(run.bold for run in docx.Document(editing.out).paragraphs[0].runs)
    assert editing.save(source, "<b1>Zapisz</b1> naciśnij.") is None
    editing.session.deliver()
    runs = docx.Document(editing.out).paragraphs[0].runs
    assert [(run.text, bool(run.bold)) for run in runs] == [("Zapisz", True), (" naciśnij. THEN GO.", False)]


def test_sentences_that_a_pair_of_tags_joins_are_one_row(tmp_path):
    editing = Editing.of(tmp_path, "a.html", "Go <b>now. Or</b> stay. <i>Be still. Wait.</i> End.")
    sources = [row.source for row in editing.table.rows]
    assert sources == ["Go <b1>now. Or</b1> stay.", "Be still.", "Wait.", "End."]
    assert editing.delivered() == "<p>GO <b>NOW. OR</b> STAY. <i>BE STILL. WAIT.</i> END.</p>"


def test_two_sentences_are_joined_by_confirming_one_empty(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "One cat. Two dogs. Go.", "One cat.")
    editing.save("One cat.", "Kot i psy.")
    assert editing.save("Two dogs.", "") is None
    assert editing.save("One cat.", "", occurrence=1) == "it has no translation"
    editing.save("One cat.", "", "draft", occurrence=1)
    assert editing.delivered() == "Kot i psy. GO.\n\nONE CAT."
    editing.save("One cat.", "", "draft")
    assert editing.delivered() == "ONE CAT. TWO DOGS. GO.\n\nONE CAT."


def test_a_translation_that_was_corrected_by_hand_opens_by_sentence(tmp_path):
    (tmp_path / "a.txt").write_text("One cat is here. Two dogs are there.")
    dragoman.translate_file(shouting(), tmp_path / "a.txt", tmp_path / "b.txt")
    (tmp_path / "b.txt").write_text("Jeden kot jest tu. TWO DOGS ARE THERE.")
    editing = Editing(tmp_path / "a.txt", tmp_path / "b.txt", engines.scripted(str.lower))
    assert editing.shown() == [("Jeden kot jest tu.", "confirmed"), ("TWO DOGS ARE THERE.", "edited")]


def test_a_folder_shares_repetitions_and_names_a_broken_file(tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/a.srt").write_text(cues("One cat."))
    (tmp_path / "in/deep/b.html").write_text("<p>Go. One <b>cat</b>.</p>")
    (tmp_path / "in/c.po").write_text("msgid broken")
    editing = Editing(tmp_path / "in", tmp_path / "out")
    assert "c.po, line 1" in editing.session.summary.errors[0]
    editing.save("One cat.", "Jeden kot.")
    editing.session.deliver()
    assert "Jeden" in (tmp_path / "out/deep/b.html").read_text()
    assert [row.unit.file.label for row in editing.table.rows] == ["a.srt", "deep/b.html", "deep/b.html"]


@pytest.mark.parametrize(
    "name, script", [("game/script.rpy", novels.RENPY), ("data/scenario/first.ks", novels.KAG)]
)
def test_a_game_has_its_speakers_and_keeps_the_work(tmp_path, name, script):
    (tmp_path / "in" / name).parent.mkdir(parents=True)
    (tmp_path / "in" / name).write_text(script)
    editing = Editing(tmp_path / "in", tmp_path / "out")
    spoken = next(row for row in editing.table.rows if row.unit.text_unit.speaker and row.source == row.key)
    editing.save(spoken.source, "Zażółć jaźń.")
    editing.shown()
    assert translate(editing).errors == []
    scripts = [path for path in editing.out.rglob("*") if path.suffix in (".rpy", ".ks")]
    assert any(
        "Zażółć jaźń."
        in path.read_bytes().decode("utf-16" if path.read_bytes()[:2] == b"\xff\xfe" else "utf-8")
        for path in scripts
    )
    again = editing.reopened()
    assert again.row(spoken.source).state == "confirmed"
    assert [row.id for row in again.table.rows] == [row.id for row in editing.table.rows]


@EVERY_FORMAT
@pytest.mark.parametrize("seed", [0, 2, 22])
def test_no_order_of_events_loses_a_saved_sentence(tmp_path, name, seed):
    rng = random.Random(seed)
    editing = Editing.of(
        tmp_path, name, "Ant one. Ant two.", "Bee one.", "Cow one. Cow two. Cow six.", "Doe one."
    )
    saved = {}
    for step in range(25):
        event = rng.choice(
            ["save", "save", "save", "kill", "deliver", "stop", "translate", "delete", "rewrite"]
        )
        if event == "save":
            source = rng.choice(editing.table.rows).source
            saved[source] = (f"Tekst {'x' * step}.", rng.choice(["edited", "confirmed"]))
            editing.save(source, *saved[source])
        elif event == "deliver":
            editing.delivered()
        elif event == "translate":
            translate(editing)
        elif event == "rewrite":
            sources = rng.sample([row.source for row in editing.table.rows], len(editing.table.rows))
            editing.path.write_text(MAKERS[name](" ".join(sources[:3]), sources[3], " ".join(sources[4:])))
            editing.delivered()
        elif event == "delete":
            editing.out.unlink(missing_ok=True)
        else:
            if event == "stop":
                editing.session.close()
            editing = editing.reopened()
        shown = {row.source: (row.sentence.target, row.state) for row in editing.table.rows}
        assert {source: shown[source] for source in saved} == saved
    text = " ".join(editing.delivered().replace('"\n"', "").split())
    assert all(target in text for target, _ in saved.values())
