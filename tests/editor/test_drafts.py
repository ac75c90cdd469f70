"""Drafts follow what a person confirms, and never replace what they typed."""

import engines
import novels
import pytest
from editing import Editing, shouting
from serving import until

import dragoman
from dragoman.editor.search import RowFilter
from dragoman.editor.word_choices import WordChooser
from dragoman.errors import DragomanError
from dragoman.translate.memory.memory import TranslationMemory
from dragoman.translate.terminology.glossary import Glossary


def test_repetitions_follow_at_once_and_go_back(tmp_path):
    editing = Editing.of(tmp_path, "a.html", "One cat.", "Go. One cat.", "One cat.", "One <b>cat</b>.")
    editing.save("One cat.", "Mój", "edited", occurrence=2)
    editing.save("One cat.", "Jeden kot.")
    targets = [row.sentence.target for row in editing.table.rows]
    assert targets[2:4] == ["Jeden kot.", "Mój"] and "<b1>" in targets[4] and "Jeden" in targets[4]
    editing.save("One cat.", "Jeden kot.", "edited")
    assert editing.row("One cat.", 1).sentence.target == "ONE CAT."


def test_a_repetition_in_a_paragraph_with_other_work_reaches_the_file(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "Go. One cat.", "One cat.")
    editing.save("Go.", "Idź.")
    editing.save("One cat.", "Jeden kot.", occurrence=1)
    dragoman.translate_file(shouting(), editing.path, editing.out)
    assert editing.out.read_text() == "Idź. Jeden kot.\n\nJeden kot."


def test_the_background_drafts_all_and_follows_every_repetition(tmp_path):
    editing = Editing.of(tmp_path, "a.en", *(f"Line {number}. One cat." for number in range(300)))
    editing.session.start()
    until(lambda: editing.table.counts["draft"] == 600)
    editing.save("One cat.", "Jeden kot.")
    until(lambda: editing.table.counts["memory"] == 299)
    editing.session.close()
    assert editing.out.read_text().count("Jeden kot.") == 300


def test_a_draft_that_comes_late_replaces_nothing(tmp_path):
    def answer(text):
        if not typed:
            typed.append(text)
            editing.save("One cat.", "Jed", "edited")
        return text.upper()

    typed = []
    editing = Editing.of(tmp_path, "a.txt", "One cat.", translator=engines.scripted(answer))
    editing.shown()
    assert editing.shown() == editing.reopened().shown() == [("Jed", "edited")]


def test_the_engine_learns_a_word_and_forgets_it(tmp_path, toy_model):
    texts = "The dog sees the cat.", "The dog follows the old king."
    editing = Editing.of(tmp_path, "a.txt", *texts, translator=dragoman.load(toy_model))
    [_, (before, _)] = editing.shown()
    editing.save(texts[0], "Brundo vidi mirra.")
    assert before.startswith("Hund") and editing.shown()[1][0] == before.replace("Hund", "Brundo")
    assert editing.reopened(translator=dragoman.load(toy_model)).shown() == editing.shown()
    assert editing.session.complete(editing.row(texts[1]), "Bru")[0].startswith("Brundo prati")
    editing.save(texts[0], "", "draft")
    assert editing.shown()[1][0] == before


def test_an_unknown_word_is_doubtful(tmp_path, toy_model):
    editing = Editing.of(tmp_path, "a.txt", "The dog sees the zeppelin.", translator=dragoman.load(toy_model))
    [(target, _)] = editing.shown()
    [row] = RowFilter(flag="untranslated").select(editing.table.rows)
    assert [target[start:end] for start, end in row.sentence.doubtful_words] == ["zeppelin"]
    assert RowFilter(confidence=row.sentence.confidence).select(editing.table.rows) == []
    assert RowFilter(confidence=1).select(editing.table.rows) == [row]


def test_a_provider_is_not_paid_twice(tmp_path):
    (tmp_path / "a.txt").write_text("One cat. Two dogs.")
    dragoman.translate_file(shouting(), tmp_path / "a.txt", tmp_path / "b.txt")
    (tmp_path / "a.txt").write_text("One cat. Two dogs.\n\nSix hens.")
    for expected in (["Six hens."], []):
        editing = Editing(tmp_path / "a.txt", tmp_path / "b.txt", is_remote=True)
        editing.save("One cat.", "Jeden kot.")
        editing.session.complete(editing.row("Two dogs."), "Dw")
        editing.delivered()
        assert editing.translator.asked == expected


def test_a_person_can_work_while_the_model_fails(tmp_path):
    def refuse(text):
        raise DragomanError("the quota is spent")

    editing = Editing.of(tmp_path, "a.txt", "One cat.", "Two dogs.", translator=engines.scripted(refuse))
    editing.session.start()
    assert editing.session.problem == "the quota is spent"
    editing.session.refresh = lambda rows: None
    editing.save("One cat.", "Jeden kot.")
    del editing.session.refresh
    summary = editing.session.deliver()
    assert editing.out.read_text() == "Jeden kot.\n\nTwo dogs." and "quota is spent" in summary.notes[-1]
    editing.session.close()


def test_an_added_term_is_used_checked_and_kept(tmp_path):
    glossary = Glossary([("cat", "kot")], "en", "pl")
    editing = Editing.of(
        tmp_path, "a.txt", "One cat.", "The cat sits.", translator=shouting(glossary=glossary)
    )
    editing.save("One cat.", "Jeden kot.")
    editing.session.set_term("cat", "mruczek")
    assert "mruczek" in editing.shown()[1][0]
    assert "mruczek" in editing.row("One cat.").flags[0]
    again = editing.reopened()
    assert [term.targets for term in again.session.aids.terms(again.row("One cat."))] == [["mruczek"]]
    again.session.set_term("cat", None)
    assert again.shown()[1][0] == "THE CAT SITS."


def test_a_characters_name_goes_into_every_line(tmp_path):
    (tmp_path / "in/game").mkdir(parents=True)
    (tmp_path / "in/game/script.rpy").write_text(novels.RENPY)
    editing = Editing(tmp_path / "in", tmp_path / "out")
    editing.save("Rose", "Różyczka")
    editing.session.set_term("Kit", "Krzyś")
    for opened in (editing, editing.reopened()):
        opened.shown()
        assert opened.row("Rose").flags == []
        text = " ".join(target for target, _ in opened.shown())
        assert "COINS, Różyczka." in text and "AND Krzyś PICKED" in text


def test_matches_and_the_concordance_have_the_project_before_the_memory(tmp_path):
    memory = TranslationMemory([("Open the red door.", "Otwórz czerwone drzwi."), ("A door.", "Drzwi.")])
    texts = "Open the big door.", "Open the old door."
    editing = Editing.of(tmp_path, "a.txt", *texts, translator=shouting(memory=memory))
    editing.save(texts[0], "Otwórz duże drzwi.")
    aids = editing.session.aids
    assert [(match.percent, match.origin) for match in aids.matches(editing.row(texts[1]))] == [
        (88, "memory"),
        (83, "this project"),
    ]
    assert [match.origin for match in aids.matches(editing.row(texts[0]))] == ["memory"]
    assert [line.origin for line in aids.concordance("DRZWI")] == ["this project", "memory", "memory"]
    assert aids.concordance("d.or") == []


def test_a_confirmed_sentence_is_still_checked(tmp_path):
    editing = Editing.of(tmp_path, "a.txt", "Wait 30 days.", "Go away.", "Go away.")
    editing.save("Wait 30 days.", "Czekaj 13 dni.")
    editing.save("Go away.", "Odejdź.")
    editing.save("Go away.", "Idź sobie.", occurrence=1)
    for opened in (editing, editing.reopened()):
        opened.shown()
        assert [row.flag_codes for row in opened.table.rows] == [{"numbers"}, {"memory"}, {"memory"}]
        assert +opened.table.flag_counts == {"any": 3, "numbers": 1, "memory": 2}
        assert +opened.table.words == {"confirmed": 7}


@pytest.mark.parametrize(
    "typed, rest, first",
    [
        ("Vidim ", "datoteka.", "datoteko"),
        ("Vidim dat", "oteka.", "datoteko"),
        ("Vidim Lin", "ija.", "Linux"),
        ("", "Gledam datoteka.", "Vidim"),
    ],
)
def test_other_words_are_endings_names_and_earlier_wordings(typed, rest, first):
    chooser = WordChooser()
    chooser.learn("I see the file.", "Vidim datoteko.")
    choices = chooser.choose("I see the Linux file.", typed, rest, "Gledam datoteka.", 3)
    assert choices[0] == first and (typed + rest).split()[len(typed.split(" ")) - 1].strip(".") not in choices


def test_no_word_is_offered_where_none_can_start():
    chooser = WordChooser()
    chooser.learn("I see the file.", "Vidim datoteko.")
    assert chooser.choose("I see the file.", "Vidim,", " da", "", 3) == []
