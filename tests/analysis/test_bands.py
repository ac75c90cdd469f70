"""Counting, and the bands, against figures worked out by hand and against a slow, obvious version."""

import math
import random

import pytest
import toy

import dragoman
from dragoman.analysis import bands
from dragoman.analysis.counting import count_sentence, split_sentences

SAVE = "Save the file before you close the main window."
SAVED = "Spremi datoteku prije zatvaranja glavnog prozora."


@pytest.fixture
def quote(tmp_path):
    def analyse(lines, pairs=(), name="job.en"):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        memory = toy.write(tmp_path / "memory", pairs) if pairs else ()
        result = dragoman.analyse(tmp_path / name, memory=memory, source="en", target="hr").as_json()
        assert sum(result["bands"].values()) == result["words"]
        return {band: words for band, words in result["bands"].items() if words}

    return analyse


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't send the e-mail - not yet.", [6]),
        ("Dr. Smith left. He paid 1,000.50 euros.", [3, 4]),
        ("Save <b>the</b> fi<i>le</i>, %(name)s &amp; {count}.", [3]),
        ("See https://example.org/a and notes.txt", [4]),
        ("Bonjour ! Ça va ?", [1, 2]),
        ("First line\nSecond line", [2, 2]),
        ("%s: %s", [0]),
        ("今日は晴れです。明日は雨。", [4, 2]),
    ],
)
def test_words_are_counted_by_sentence_and_without_markup(text, words):
    assert [count_sentence(sentence).words for sentence in split_sentences(text, "en")] == words


def test_characters_leave_out_spaces_and_markup():
    [sentence] = split_sentences("Save <b>it</b> as %s now.", "en")
    assert count_sentence(sentence).characters == len("Saveitasnow.")


@pytest.mark.parametrize(
    ("again", "is_repetition"),
    [
        ("Open page 3 of %s.", True),
        ("Open  <b>page 3</b> of {name}.", True),
        ("Open page 4 of %s.", False),
        ("open page 3 of %s.", False),
        ("Open page 3 of %s!", False),
    ],
)
def test_a_repetition_may_differ_only_in_markup(quote, again, is_repetition):
    assert quote(["Open page 3 of %s.", again]) == (
        {"repetitions": 4, "new": 4} if is_repetition else {"new": 8}
    )


def test_another_address_is_no_repetition(quote):
    assert quote(["Open a.txt now.", "Open b.txt now."]) == {"new": 6}


def test_a_sentence_repeats_inside_a_paragraph(quote):
    assert quote([SAVE, f"Wait a moment. {SAVE}"]) == {"repetitions": 9, "new": 12}


def test_a_repeated_exact_match_stays_exact_and_a_repeated_fuzzy_one_does_not(quote):
    assert quote([SAVE, SAVE], [(SAVE, SAVED)]) == {"100": 18}
    fuzzy = SAVE.replace("main", "last")
    assert quote([fuzzy, fuzzy], [(SAVE, SAVED)]) == {"repetitions": 9, "85-94": 9}


@pytest.mark.parametrize(
    ("text", "band"),
    [
        ("Wait %d days, or 5.", "100"),
        ("Wait %s days, or 1200.", "95-99"),
        ("Wait %s <b>days</b>, or 5.", "95-99"),
        ("Wait %s days, or 5!", "95-99"),
    ],
)
def test_a_match_that_translate_must_repair_is_a_high_fuzzy_one(quote, text, band):
    assert quote([text], [("Wait %s days, or 5.", "Čekaj %s dana, ili 5.")]) == {band: 4}


def test_a_paragraph_matches_whole_even_if_its_translation_is_one_sentence(quote):
    paragraph = f"Wait a moment. {SAVE}"
    assert quote([paragraph], [(paragraph, f"Pričekaj, pa {SAVED}")]) == {"100": 12}


def test_each_sentence_of_a_changed_paragraph_has_its_own_band(quote):
    memory = [
        (
            f"Wait 5 minutes. {SAVE} Then restart the program.",
            f"Čekaj 5 minuta. {SAVED} Zatim ponovno pokreni program.",
        )
    ]
    changed = f"Wait 6 minutes. {SAVE} Then restart the programme. Dogs bark."
    assert quote([changed], memory) == {"100": 9, "95-99": 3, "85-94": 4, "new": 2}


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        previous, row = row, [i]
        for j, b in enumerate(second, 1):
            row.append(min(previous[j] + 1, row[-1] + 1, previous[j - 1] + (a != b)))
    return row[-1]


def obvious_bands(lines, sources):
    counts = {}
    for index, line in enumerate(lines):
        best = max(1 - edit_distance(line, source) / max(len(line), len(source)) for source in sources)
        percent = math.floor(100 * best)
        if percent == 100:
            band = "100"
        elif line in lines[:index]:
            band = "repetitions"
        else:
            band = (
                "95-99"
                if percent >= 95
                else "85-94"
                if percent >= 85
                else "75-84"
                if percent >= 75
                else "new"
            )
        counts[band] = counts.get(band, 0) + len(line.split())
    return counts


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_bands_are_those_of_an_exhaustive_search(quote, monkeypatch, seed, is_compiled):
    if is_compiled:
        monkeypatch.setattr(bands, "_MIN_FOR_COMPILED_SEARCH", 0)
        monkeypatch.setattr(bands, "_QUERIES_AT_ONCE", 7)
    rng = random.Random(seed)
    words = [*toy.NOUNS, *toy.ADJECTIVES, *toy.VERBS, "žaba", "𐐨𐐩"]
    sources = [" ".join(rng.choices(words, k=rng.randint(1, 8))).capitalize() for _ in range(45)]

    def changed(source):
        letters = list(source)
        for _ in range(rng.choice([0, 1, 1, 2, 3, 5, 8])):
            position = rng.randrange(len(letters))
            if letters[position] != " ":
                letters[position] = rng.choice(["x", "y", letters[position] + "z"])
        return "".join(letters)

    lines = [changed(rng.choice(sources)) for _ in range(45)]
    lines += rng.sample(lines, 8)
    expected = obvious_bands(lines, sources)
    assert len(expected) == 6
    assert quote(lines, [(source, source.upper()) for source in sources]) == expected


def test_the_quote_agrees_with_what_translate_does(tmp_path):
    pairs = toy.pairs(160)
    memory = toy.write(tmp_path / "memory", pairs[:60])
    template = tmp_path / "app.pot"
    template.write_text("".join(f'msgid "{source}"\nmsgstr ""\n\n' for source, _ in pairs[40:]))
    languages = {"source": "en", "target": "hr"}
    segments = dragoman.analyse(template, memory=memory, **languages).as_json()["segment_bands"]
    summary = dragoman.translate_file(
        dragoman.load("pseudo", memory=memory, **languages), template, tmp_path / "hr.po"
    )
    comments = [
        line.split()[1] for line in (tmp_path / "hr.po").read_text().splitlines() if "% match" in line
    ]
    percents = [int(comment.rstrip("%")) for comment in comments]
    assert segments["100"] == 20
    assert segments["100"] + segments["95-99"] == summary.from_memory + sum(
        percent >= 95 for percent in percents
    )
    assert segments["85-94"] == sum(85 <= percent < 95 for percent in percents) > 0
    assert segments["75-84"] == sum(75 <= percent < 85 for percent in percents) > 0
