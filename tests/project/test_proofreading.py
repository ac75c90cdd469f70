"""Sheets and catalogues from several people merge."""

import shutil

import engines
import novels
import openpyxl
import polib
import pytest
from projects import Translation, cues

import dragoman
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.project.documents import DocumentOptions
from dragoman.project.extract_insert import extract, insert

TEXTS = "One.", "Two.", "Three."


def changed(sheet, name, column="Translation", alone=False, **by_source):
    """A proofreader's copy, with other values in the rows of these sources."""
    workbook = openpyxl.load_workbook(sheet)
    head, *rows = workbook.active.iter_rows()
    position = [cell.value for cell in head].index(column)
    for row in reversed(rows):
        key = row[4].value.split()[0].strip(".,")
        if key in by_source:
            row[position].value = by_source[key]
        elif alone:
            workbook.active.delete_rows(row[0].row)
    workbook.save(sheet.with_name(name))
    return sheet.with_name(name)


def column(sheet, name):
    head, *rows = openpyxl.load_workbook(sheet).active.values
    return [row[head.index(name)] for row in rows]


class Film(Translation):
    def __init__(self, folder):
        super().__init__(folder, "a.srt")
        self.path.write_text(cues(*TEXTS))
        self.sheet = folder / "lines.xlsx"

    def insert(self, returned):
        self.summary = insert(self.path, returned, self.out, "pl", DocumentOptions())
        return self.out.read_text()

    def extract(self):
        self.sheet.unlink(missing_ok=True)
        extract(self.path, self.sheet, ("en", "pl"), DocumentOptions(), self.out)


@pytest.fixture(params=["from the translation", "translated by itself"])
def film(request, tmp_path):
    film = Film(tmp_path)
    if request.param == "from the translation":
        film.translate(*TEXTS)
        film.extract()
    else:
        extract(film.path, film.sheet, ("en", "pl"), DocumentOptions())
        dragoman.translate_file(engines.scripted(str.upper), film.sheet, film.sheet)
    return film


def test_each_sheet_changes_only_its_own_rows_in_any_order_and_any_number_of_times(film):
    first, second = (
        changed(film.sheet, "a.xlsx", One="Raz."),
        changed(film.sheet, "b.xlsx", alone=True, Two="Dwa."),
    )
    for sheet in (first, second, film.sheet, first, second):
        film.insert(sheet)
        assert film.reasons() == []
    assert film.out.read_text() == cues("Raz.", "Dwa.", "THREE.")
    assert [(segment.author, segment.origin) for segment in film.segments()[:2]] == [
        ("person", "a.xlsx"),
        ("person", "b.xlsx"),
    ]


def test_a_row_that_two_changed_keeps_the_first_and_is_flagged_until_someone_decides(film):
    film.insert(changed(film.sheet, "a.xlsx", One="Raz."))
    second = changed(film.sheet, "b.xlsx", One="Jeden.")
    for _ in range(2):
        assert film.insert(second) == cues("Raz.", "TWO.", "THREE.")
        [reason] = film.reasons()
        assert "b.xlsx has “Jeden.”" in reason
    film.translate(*TEXTS)
    assert film.reasons() == [reason]
    film.extract()
    film.insert(changed(film.sheet, "c.xlsx", "State", One="OK"))
    assert film.insert(second) == cues("Raz.", "TWO.", "THREE.")
    assert film.reasons() == []


def test_a_proofreader_may_think_again_but_an_old_sheet_undoes_no_later_edit(film):
    film.insert(changed(film.sheet, "a.xlsx", One="Raz."))
    sheet = changed(film.sheet, "a.xlsx", One="Jeden.")
    assert film.insert(sheet).count("Jeden.") == 1
    assert "Raz." in film.copies()[-1]
    film.edit("Jeden.", "Moje.")
    assert film.insert(sheet) == cues("Moje.", "TWO.", "THREE.")


def test_an_unchanged_row_does_not_undo_a_better_model(tmp_path):
    film = Film(tmp_path)
    film.translate(*TEXTS)
    film.extract()
    film.translate(*TEXTS, answer=str.lower, model="better")
    assert film.insert(changed(film.sheet, "a.xlsx", One="Raz.")) == cues("Raz.", "two.", "three.")


def test_a_sheet_shows_flags_and_approving_a_row_deals_with_them(tmp_path):
    film = Film(tmp_path)
    film.translate(
        *TEXTS,
        answer=lambda text: [
            Hypothesis(text.upper(), 0.0, annotations=[Flag("guessed", "unsure")] * ("T" in text))
        ],
    )
    film.edit("ONE.", "Raz.")
    film.extract()
    assert column(film.sheet, "Translation") == ["Raz.", "TWO.", "THREE."]
    assert column(film.sheet, "State") == ["edited", "flagged", "flagged"]
    assert column(film.sheet, "Flags") == [None, "unsure", "unsure"]
    film.insert(changed(film.sheet, "a.xlsx", "State", Two="approved"))
    assert [segment.state for segment in film.segments()] == ["edited", "approved", "flagged"]
    film.translate(*TEXTS, answer=str.lower, model="better")
    assert film.out.read_text() == cues("Raz.", "TWO.", "three.")


def test_the_flags_of_a_sheets_own_draft_go_with_it(tmp_path):
    film = Film(tmp_path)
    extract(film.path, film.sheet, ("en", "pl"), DocumentOptions())
    doubting = engines.scripted(
        lambda text: [Hypothesis(text.upper(), 0.0, annotations=[Flag("guessed", "unsure")] * ("T" in text))]
    )
    dragoman.translate_file(doubting, film.sheet, film.sheet)
    assert column(film.sheet, "State") == ["draft", "flagged", "flagged"]
    film.insert(changed(film.sheet, "a.xlsx", Two="Dwa."))
    assert [(flag.line, flag.reason) for flag in film.summary.flagged] == [(11, "unsure")]


def test_a_changed_row_whose_source_is_gone_is_named(film):
    film.path.write_text(cues("One.", "Two."))
    film.insert(changed(film.sheet, "a.xlsx", Three="Trzy."))
    [flag] = film.summary.flagged
    assert (flag.file[-6:], flag.line) == ("a.xlsx", 4)


def test_copies_of_a_po_file_merge_too(tmp_path):
    film = Film(tmp_path)
    exported = tmp_path / "all.po"
    extract(film.path, exported, ("en", "pl"), DocumentOptions())
    dragoman.translate_file(engines.scripted(str.upper), exported, exported)
    for name, source, target in (
        ("a.po", "One.", "Raz."),
        ("b.po", "Two.", "Dwa."),
        ("c.po", "Two.", "Para."),
    ):
        old = f'#, fuzzy\nmsgid "{source}"\nmsgstr "{source.upper()}"'
        (tmp_path / name).write_text(
            exported.read_text().replace(old, f'msgid "{source}"\nmsgstr "{target}"')
        )
    film.insert(tmp_path / "a.po")
    assert film.insert(tmp_path / "b.po") == cues("Raz.", "Dwa.", "THREE.")
    assert film.reasons() == []
    assert film.insert(tmp_path / "c.po") == cues("Raz.", "Para.", "THREE.")
    assert film.reasons() == ["it replaces “Dwa.” from b.po"]


@pytest.mark.parametrize("game_copy", ["game", "out"])
def test_a_games_sheets_merge_whichever_copy_is_the_input(tmp_path, game_copy):
    game, out, sheet = novels.write(tmp_path / "game", "renpy"), tmp_path / "out", tmp_path / "lines.xlsx"
    dragoman.translate_file(engines.scripted(str.upper), game, out)
    shutil.copytree(out, tmp_path / "before")
    extract(out, sheet, (None, "pl"), DocumentOptions())
    for returned in (changed(sheet, "a.xlsx", Here="Proszę."), changed(sheet, "b.xlsx", Run="Uciekaj")):
        assert insert(tmp_path / game_copy, returned, out, None, DocumentOptions()).flagged == []
    before, after = (
        (tmp_path / name / "game/tl/polish/script.rpy").read_text() for name in ("before", "out")
    )
    assert after == before.replace("HERE YOU ARE.", "Proszę.").replace("RUN AWAY", "Uciekaj")


@pytest.mark.parametrize("name", ["lines.xlsx", "lines.po"])
@pytest.mark.parametrize(
    ("texts", "wanted", "unused"),
    [
        (["Tom?", "Ready.", "Ana?", "Ready.", "Ivo?", "Ready."], ["READY.", "Spremna.", "Spreman."], 0),
        (["Ivo?", "Ready."], ["Spreman."], 1),
    ],
)
def test_a_row_finds_its_own_repetition_in_a_new_version(tmp_path, name, texts, wanted, unused):
    film, exported = Film(tmp_path), tmp_path / name
    film.translate("Ana?", "Ready.", "Ivo?", "Ready.")
    extract(film.path, exported, ("en", "pl"), DocumentOptions(), film.out if name.endswith("x") else None)
    if name.endswith("x"):
        workbook = openpyxl.load_workbook(exported)
        workbook.active["F3"], workbook.active["F5"] = "Spremna.", "Spreman."
        workbook.active.delete_rows(4)
        workbook.save(exported)
    else:
        catalogue = polib.pofile(exported)
        catalogue[1].msgstr, catalogue[3].msgstr = "Spremna.", "Spreman."
        catalogue.save()
    film.translate(*texts)
    film.insert(exported)
    assert [segment.target for segment in film.segments() if segment.source == "Ready."] == wanted
    assert len(film.reasons()) == unused


def test_a_sheet_of_two_columns_gives_each_repetition_its_own_row(tmp_path):
    film = Film(tmp_path)
    film.translate("Ready.", "Ready.")
    table = tmp_path / "a.csv"
    table.write_text("Source,Translation\nReady.,Spremna.\nReady.,Spreman.\n")
    assert film.insert(table) == cues("Spremna.", "Spreman.")


def test_each_plural_form_gets_its_own_row_though_no_language_is_named(tmp_path):
    template, out, sheet = tmp_path / "a.pot", tmp_path / "pl.po", tmp_path / "lines.xlsx"
    template.write_text('msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n')
    dragoman.translate_file(engines.scripted(str.title), template, out)
    extract(template, sheet, (None, None), DocumentOptions(), out)
    workbook = openpyxl.load_workbook(sheet)
    workbook.active["F3"], workbook.active["F4"] = "%d pliki", "%d plików"
    workbook.save(sheet)
    insert(template, sheet, out, None, DocumentOptions())
    assert polib.pofile(out)[0].msgstr_plural == {0: "%d File", 1: "%d pliki", 2: "%d plików"}


@pytest.mark.parametrize("name", ["all.po", "all.xliff"])
def test_a_models_entries_stay_a_models_and_keep_their_flags(tmp_path, name):
    film = Film(tmp_path)
    exported = tmp_path / name
    extract(film.path, exported, ("en", "pl"), DocumentOptions())
    doubting = engines.scripted(
        lambda text: [Hypothesis(text.upper(), 0.0, annotations=[Flag("guessed", "unsure")] * ("T" in text))]
    )
    dragoman.translate_file(doubting, exported, exported)
    exported.write_text(exported.read_text().replace("TWO.", "Dwa."))
    film.insert(exported)
    assert [segment.author for segment in film.segments()] == ["machine", "person", "machine"]
    assert [(flag.line, flag.reason) for flag in film.summary.flagged] == [(11, "unsure")]


@pytest.mark.parametrize("name", ["all.po", "all.xlsx"])
def test_a_model_replaces_a_trial_that_was_inserted(tmp_path, name):
    film = Film(tmp_path)
    exported = tmp_path / name
    extract(film.path, exported, ("en", "pl"), DocumentOptions())
    dragoman.translate_file(dragoman.load("pseudo"), exported, exported)
    film.insert(exported)
    assert film.translate(*TEXTS) == sorted(TEXTS)


def test_an_approval_does_not_settle_a_conflict_that_its_sheet_never_showed(film):
    first = changed(changed(film.sheet, "a.xlsx", One="Raz."), "a.xlsx", "State", One="ok")
    film.insert(first)
    film.insert(changed(film.sheet, "b.xlsx", One="Jeden."))
    film.insert(changed(first, "a.xlsx", Two="Dwa."))
    [reason] = film.reasons()
    assert "Jeden." in reason
