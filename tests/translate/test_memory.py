"""Which of a memory's matches is used, and how a near one is repaired."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor

import engines
import pytest
import toy
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import dragoman
from dragoman.corpus.memory_entries import MemoryEntry
from dragoman.engines.base import DecodeOptions
from dragoman.translate.memory.fuzzy import FuzzyIndex
from dragoman.translate.memory.memory import TranslationMemory
from dragoman.translate.stage import Context, context_at
from dragoman.translate.terminology.glossary import Glossary
from dragoman.translate.terminology.source_terms import ProperName

OLD, NEW = "20100101T000000Z", "20260101T000000Z"
OPEN_CHOICE = ["the memory has 2 translations of it"]


def entry(target, **details):
    return MemoryEntry("Open", target, **details)


@pytest.mark.parametrize(
    ("memories", "context", "doubts"),
    [
        ([[entry("right", date=OLD)], [entry("wrong", date=NEW, key="k")]], Context(key="k"), []),
        ([[entry("right", date=NEW), entry("wrong", date=OLD), entry("wrong", date=OLD)]], Context(), []),
        (
            [[entry("right", date=OLD, key="verb"), entry("wrong", date=NEW, key="state")]],
            Context(key="verb"),
            [],
        ),
        ([[entry("right"), entry("wrong", key="state")]], Context(key="verb"), []),
        (
            [[entry("right", before="Door"), entry("wrong", date=NEW, before="File")]],
            Context(["<b>Door</b>", ""]),
            [],
        ),
        ([[entry("right", after="Shut."), entry("wrong", date=NEW)]], Context(after=["Shut. Or not."]), []),
        (
            [[entry("right", date=NEW, after="Open"), entry("wrong", date=OLD, before="Open", after="Go")]],
            Context(after=["Go"]),
            [],
        ),
        ([[entry("right"), entry("right", key="k"), entry("right", date=NEW)]], Context(), []),
        ([[entry("right"), entry("right"), entry("wrong")]], Context(), OPEN_CHOICE),
        ([[entry("wrong", date=NEW), entry("right", date=NEW)]], Context(), OPEN_CHOICE),
        ([[entry("right", date=NEW), entry("wrong")]], Context(), OPEN_CHOICE),
        (
            [[entry("right", date=NEW, key="verb"), entry("wrong", date=OLD, key="state")]],
            Context(),
            OPEN_CHOICE,
        ),
        ([[("Open.", "wrong.")], [entry("right")]], Context(), []),
    ],
)
def test_the_first_memory_wins_then_the_context_then_the_date(memories, context, doubts):
    match = TranslationMemory(*memories).match("Open", context)
    assert (match.text, match.doubts) == ("right", doubts)


def test_an_entry_is_found_among_hundreds_with_other_variables():
    memory = TranslationMemory(
        [(f"Open {{name{number}}}", f"{number}: {{name{number}}}") for number in range(600)]
    )
    assert [memory.match(f"Open {{name{number}}}").text for number in (0, 599)] == [
        "0: {name0}",
        "599: {name599}",
    ]


def test_a_catalogue_finds_its_own_context_in_a_memory(tmp_path):
    messages = (
        'msgctxt "verb"\nmsgid "Open"\nmsgstr "{}"\n\nmsgctxt "state"\nmsgid "Open"\nmsgstr "{}"\n'.format
    )
    header = 'msgid ""\nmsgstr "Language: sl\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
    (tmp_path / "old.po").write_text(header + messages("Odpri", "Odprto"))
    (tmp_path / "new.pot").write_text(messages("", ""))
    translator = dragoman.load("pseudo", source="en", target="sl", memory=tmp_path / "old.po")
    summary = dragoman.translate_file(translator, tmp_path / "new.pot", tmp_path / "new.po")
    assert (tmp_path / "new.po").read_text().endswith(messages("Odpri", "Odprto"))
    assert (summary.from_memory, summary.flagged) == (2, [])


@pytest.mark.parametrize(
    ("language", "source", "target", "text", "expected"),
    [
        ("sl", "Use 12 Nm.", "Uporabi 12 Nm.", "Use 15 Nm.", "Uporabi 15 Nm."),
        ("sl", "Use 2 of 12.", "Od 12 uporabi 2.", "Use 12 of 30.", "Od 30 uporabi 12."),
        ("sl", "Cut 5 by 5.", "Reži 5 krat 5.", "Cut 7 by 7.", "Reži 7 krat 7."),
        ("sl", "Use 1.5 mg.", "Uporabi 1,5 mg.", "Use 2.25 mg.", "Uporabi 2,25 mg."),
        ("sl", "Use 1.5 mg.", "Uporabi 1,5 mg.", "Use 1,500 mg.", "Uporabi 1.500 mg."),
        ("sl", "Use 12 mg.", "Uporabi 12 mg.", "Use 12.5 mg.", "Uporabi 12,5 mg."),
        ("sl", "Pay 1,000.", "Plačaj 1000.", "Pay 25,000.", "Plačaj 25000."),
        ("fr", "Pay 1,000.50.", "Payez 1\xa0000,50.", "Pay 2,300.75.", "Payez 2\xa0300,75."),
        ("sl", "Get version 2.5", "Dobi različico 2.5", "Get version 3.10", "Dobi različico 3.10"),
        ("sl", "Due 2020-05-12.", "Rok je 12. 5. 2020.", "Due 2024-11-03.", "Rok je 03. 11. 2024."),
        ("sl", "Come at 10:30.", "Pridi ob 10.30.", "Come at 11:45.", "Pridi ob 11.45."),
        ("ar", "Page 12", "صفحة ١٢", "Page 30", "صفحة ٣٠"),
        ("en", "あと3日。", "3 days left.", "あと１５日。", "15 days left."),
        ("sl", "Got 3 files", "Datotek: 3", "Got %d files", "Datotek: %d"),
        ("sl", "Got {n} files", "Datotek: {n}", "Got 4 files", "Datotek: 4"),
        ("sl", "See http://a.org now", "Glej http://a.org", "See http://b.org now", "Glej http://b.org"),
        ("sl", "Use <b1>12</b1> Nm.", "<b1>12</b1> Nm rabi.", "Use <i>1</i> Nm", "<i>1</i> Nm rabi"),
        ("sl", "Stop.", "Stoj.", "<b>Stop</b>", "<b>Stoj</b>"),
        ("sl", "Save as", "Shrani kot", "Save as…", "Shrani kot…"),
        ("sl", "<b>Name</b>", "<b>Ime</b>", "<b>Name:</b>", "<b>Ime:</b>"),
        ("sl", "And so on", "Itd.", "And so on.", "Itd."),
        ("fr", "Stop!", "Arrêtez !", "Stop.", "Arrêtez."),
        ("fr", "Name", "Nom", "Name:", "Nom\xa0:"),
        ("es", "Stop!", "¡Para!", "Stop.", "Para."),
        ("es", "Stop.", "Para.", "Stop!", "¡Para!"),
        ("ja", "Stop", "止まれ", "Stop.", "止まれ。"),
        ("hi", "Stop", "रुको", "Stop.", "रुको।"),
        ("en", "止まれ。", "Stop.", "止まれ！", "Stop!"),
    ],
)
def test_a_near_match_is_repaired_and_flagged(language, source, target, text, expected):
    memory = TranslationMemory([(source, target)], source="ja" if language == "en" else "en", target=language)
    match = memory.match(text)
    assert (match.text, match.from_memory) == (expected, True)
    assert match.doubts[0].startswith("repaired")


@pytest.mark.parametrize(
    ("source", "target", "text"),
    [
        ("Wait 3 days.", "Čakaj tri dni.", "Wait 4 days."),
        ("From 5 to 5.", "Do 5 od 5.", "From 5 to 7."),
        ("Cut 12 inches.", "Reži 12 palcev (30 cm).", "Cut 15 inches."),
        ("Add 2 twice.", "2-krat dodaj 2.", "Add 3 twice."),
        ("Come at 3 pm.", "Pridi ob 15.", "Come at 4 pm."),
        ("Cool to 5 C.", "Ohladi na 5 C.", "Cool to -5 C."),
        ("See http://a.org/en now", "Glej http://a.org/sl", "See http://b.org/en now"),
        ("Stop, now.", "Stoj, takoj.", "Stop now."),
        ("12.", "12.", "13."),
    ],
)
def test_no_match_where_a_repair_would_be_a_guess(source, target, text):
    assert TranslationMemory([(source, target)], source="en", target="sl").match(text) is None


def test_a_statement_serves_for_a_question_only_as_a_last_resort_and_says_so():
    pairs = [("Keep 2 files?", "Ali ohranim 2?"), ("Keep 3 files.", "Ohrani 3.")]
    assert TranslationMemory(pairs).match("Keep 3 files?").text == "Ali ohranim 3?"
    match = TranslationMemory(pairs[1:]).match("Keep 3 files?")
    assert (match.text, match.doubts) == (
        "Ohrani 3?",
        ["repaired: the memory's match is no question, and this is one"],
    )


def test_a_paragraph_is_looked_up_sentence_by_sentence():
    pairs = [
        ("Use 12 Nm.", "Uporabi 12 Nm."),
        ("Open <g1>the lid</g1> of %s.", "Od %s <g1>pokrov</g1> odpri."),
    ]
    translator = engines.scripted(str.upper, capabilities={"context": True}, memory=TranslationMemory(pairs))
    text = "Hi {a}. Sit. Use 15 Nm. Open <i>the lid</i> of {b}. Go."
    [[hypothesis]] = translator.hypotheses([text])
    assert hypothesis.text == "HI {a}. SIT. Uporabi 15 Nm. Od {b} <i>pokrov</i> odpri. GO."
    assert [doubt for doubt in hypothesis.doubts if "memory" in doubt] == [
        "repaired: the memory's match is changed from 12 to 15"
    ]
    assert not hypothesis.from_memory


def test_a_sentence_is_found_inside_a_memorys_paragraph():
    memory = TranslationMemory(
        [
            ("Close the lid. Use 12 Nm.", "Zapri pokrov. Uporabi 12 Nm."),
            ("Sit down. Then wait.", "Sedi in čakaj."),
            ("Take 5 pills. Drink water.", "Pij vodo. Vzemi 5 tablet."),
        ]
    )
    match = memory.match("Close the lid.")
    assert (match.text, match.doubts) == ("Zapri pokrov.", ["the memory has it only inside a longer segment"])
    assert memory.match("Use 15 Nm").text == "Uporabi 15 Nm"
    assert [memory.match(text) for text in ("Sit down.", "Drink water.")] == [None, None]


def test_a_repaired_match_is_marked_for_review_in_a_catalogue(tmp_path):
    (tmp_path / "a.pot").write_text('msgid "Use 12 Nm"\nmsgstr ""\n\nmsgid "Use 15 Nm"\nmsgstr ""\n')
    translator = engines.scripted(str.upper, memory=TranslationMemory([("Use 12 Nm", "Daj 12 Nm")]))
    dragoman.translate_file(translator, tmp_path / "a.pot", tmp_path / "a.po")
    exact, repaired = (tmp_path / "a.po").read_text().split("\n\n")[-2:]
    assert "Daj 12 Nm" in exact and "fuzzy" not in exact
    assert "Daj 15 Nm" in repaired and "fuzzy" in repaired


def test_a_text_depends_only_on_what_applies_to_it():
    texts = ["Use 15 Nm.", "Wait. Close the lid.", "Open a folder.", "Hi, Anna.", "Nothing."]

    def dependencies(pairs=(), terms=(), forbidden=(), names=()):
        memory = TranslationMemory([("Use 12 Nm.", "Daj 12 Nm."), *pairs])
        glossary = Glossary([("lid", "pokrov"), *terms], "en", "sl", forbidden)
        translator = engines.scripted(str, memory=memory, glossary=glossary).with_names(names)
        return translator.dependencies(texts, [context_at(texts, index) for index in range(len(texts))])

    def changed(**aids):
        return [index for index, new in enumerate(dependencies(**aids)) if new != dependencies()[index]]

    assert list(map(bool, dependencies())) == [True, True, False, False, False]
    assert changed(pairs=[("Other.", "Drugo.")], terms=[("file", "datoteka")]) == []
    assert changed(pairs=[("Use 15 Nm.", "Daj 15 Nm.")]) == [0]
    assert changed(pairs=[("Wait!", "Čakaj!")]) == [1]
    assert changed(terms=[("folder", "mapa")]) == changed(forbidden=[("folder", "imenik")]) == [2]
    assert changed(names=[ProperName("Anna", "Ana", False)]) == [3]


def test_the_fingerprint_is_the_engines_alone(toy_model, tmp_path):
    memory = toy.write(tmp_path / "m", [("dog", "kuče")])
    fingerprints = [
        dragoman.load(toy_model, memory=memory),
        dragoman.load(toy_model),
        dragoman.load("pseudo"),
    ]
    with_memory, without, other = (translator.fingerprint for translator in fingerprints)
    assert with_memory == without != other


@pytest.mark.parametrize(
    "letters", ["abcdefghijklmnopqrstuvwxyz", "日本語の文章を書くことはできますか私達学校"]
)
def test_the_index_finds_the_match_that_a_scan_finds(letters):
    rng = random.Random(1)
    words = ["".join(rng.choices(letters, k=rng.randint(2, 7))) for _ in range(300)]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 25))) for _ in range(6000)]
    queries = [
        " ".join(rng.choice(words) if rng.random() < 0.2 else word for word in text.split())
        for text in rng.sample(texts, 60)
    ]
    index = FuzzyIndex(texts)
    scanned = [
        process.extractOne(query, texts, scorer=Levenshtein.normalized_similarity, score_cutoff=0.7)
        for query in [*queries, ""]
    ]
    assert sum(map(bool, scanned)) > 40
    assert [index.find_closest(query) for query in [*queries, ""]] == [
        best and (best[2], best[1]) for best in scanned
    ]


def in_threads(work, items):
    """Map in six threads, which take turns far more often than usual."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            return list(pool.map(work, items))
    finally:
        sys.setswitchinterval(interval)


def test_threads_share_a_translator_with_a_glossary_and_a_memory():
    rng = random.Random(1)
    nouns = [f"m{''.join(rng.choices('aeiklmst', k=6))}ung" for _ in range(1200)]
    # Only the stemmer knows these plurals, and its cache has none of them.
    texts = [
        f"Nimm {number} Nm. Die {'en, '.join(nouns[number::60])}en sind im Ordner." for number in range(60)
    ]

    def new_work():
        terms = [(noun, f"term{chr(97 + number % 26)}") for number, noun in enumerate(nouns)]
        glossary = Glossary(terms, "de", "en", [("Ordner", "Ordner")])
        memory = TranslationMemory([("Nimm 12 Nm.", "Use 12 Nm."), *((text[:60], "x") for text in texts)])
        translator = engines.scripted(str, "en", "de", glossary=glossary, memory=memory)
        return lambda text: (
            translator.translate_segments([text], DecodeOptions()),
            memory.fuzzy_match(text[:55]),
        )

    alone = list(map(new_work(), texts))
    [[hypothesis]], closest = alone[5]
    assert hypothesis.text.startswith("Use 5 Nm. Die termf, termn,") and closest.percent > 90
    assert in_threads(new_work(), texts) == alone


def test_threads_share_a_real_engine_with_both(toy_model, tmp_path):
    (tmp_path / "g.csv").write_text("en,hr,Status\ndog,pseto,\ngoat,kozel,forbidden\nKing,,\n")
    memory = toy.write(tmp_path / "m", [*toy.pairs(10), ("Use 12 Nm.", "Daj 12 Nm.")])
    texts = [[f"{source} Use {number} Nm."] for number, (source, _) in enumerate(toy.pairs(40))]
    shared, alone = (dragoman.load(toy_model, glossary=tmp_path / "g.csv", memory=memory) for _ in range(2))
    assert in_threads(shared.hypotheses, texts) == list(map(alone.hypotheses, texts))


def test_a_date_pattern_is_taken_from_the_memory():
    memory = TranslationMemory([("dd/MM/yyyy", "d. M. yyyy"), ("readme.txt", "procitaj.txt")])
    translator = engines.scripted(str.upper, memory=memory)
    assert translator.translate(["dd/MM/yyyy", "MM/dd/yyyy", "a.txt"]) == [
        "d. M. yyyy",
        "MM/dd/yyyy",
        "a.txt",
    ]
