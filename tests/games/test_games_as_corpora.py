import logging
import random

import engines
import novels
import pytest

import dragoman
from dragoman.corpus.reading import read_corpus, read_memory_entries
from dragoman.errors import FileError
from dragoman.text.lines import read_lines
from dragoman.translate.memory.memory import TranslationMemory


@pytest.fixture
def renpy(tmp_path):
    game = novels.write(tmp_path / "ferry", "renpy")
    dragoman.translate_file(engines.scripted(str.upper), game, game)
    (game / "characters.csv").unlink()
    dragoman.translate_file(engines.scripted(str.title, target="fr"), game, game)
    return game


@pytest.mark.parametrize(
    ("languages", "pair"),
    [
        (
            ("en", "pl"),
            ("You owe me {0} coins, Rose. Pay 100% of it.", "YOU OWE ME {0} COINS, ROSE. PAY 100% OF IT."),
        ),
        (("pl", "en"), ("RUN AWAY", "Run away")),
        (("fr", "pl"), ("The Boat Goes.", "THE BOAT GOES.")),
    ],
)
def test_a_renpy_game_pairs_any_two_of_its_languages(renpy, languages, pair):
    assert pair in read_corpus(renpy, *languages)


@pytest.mark.parametrize("part", ["game", "game/tl", "game/tl/polish", "game/tl/polish/script.rpy"])
def test_a_part_of_it_does_too(renpy, part):
    assert read_corpus(renpy / part, "en", "pl") == read_corpus(renpy, "en", "pl")


def test_a_missing_language_is_told_those_that_are_there(renpy):
    with pytest.raises(FileError, match="french, polish"):
        read_corpus(renpy, "en", "de")


@pytest.mark.parametrize("kind", novels.FILES)
def test_part_one_is_a_memory_for_the_sequel(tmp_path, kind):
    game, first, second = novels.write(tmp_path / "game", kind), tmp_path / "first", tmp_path / "second"
    dragoman.translate_file(engines.scripted(str.upper), game, first, width=500)
    memory = TranslationMemory(
        read_memory_entries(first if kind == "renpy" else f"{game},{first}", "en", "pl", None)
    )
    translator = engines.scripted(str, memory=memory)
    dragoman.translate_file(translator, game, second, width=500)
    assert translator.asked == [] and novels.contents(second) == novels.contents(first)


def two_scripts(folder, scenes):
    for side, name in enumerate(("en.ks", "pl.ks")):
        lines = (
            f"*s{index}\n" + "".join(f"{line}[p]\n" for line in scene[side])
            for index, scene in enumerate(scenes)
        )
        (folder / name).write_text("".join(lines), "utf-16")
    return f"{folder / 'en.ks'},{folder / 'pl.ks'}"


def test_lines_that_cannot_be_paired_are_counted_and_left_out(tmp_path, caplog):
    scenes = [
        (["Hello.", "Goodbye."], ["Cześć.", "Żegnaj."]),
        (["[bg storage=a]Day.", "Night."], ["Dzień.", "[bg storage=a]Noc."]),
        (["Yes, [emb exp=a].", "No."], ["Nie.", "Tak, [emb exp=a]."]),
    ]
    with caplog.at_level(logging.WARNING, "dragoman"):
        assert read_corpus(two_scripts(tmp_path, scenes), "en", "pl") == [
            ("Hello.", "Cześć."),
            ("Goodbye.", "Żegnaj."),
        ]
    assert "lines differ: 2. Lines left out: 4" in caplog.text


@pytest.fixture(scope="module")
def dialogue(shared):
    sides = (read_lines(shared / f"data/quest-en-pl/dev.{code}.xz") for code in ("en", "pl"))
    pairs = (tuple(" ".join(text.split()) for text in pair) for pair in zip(*sides, strict=True))
    return [
        pair
        for pair in pairs
        if not set("[]<>\\{$") & set("".join(pair)) and all(text[0].isalpha() for text in pair)
    ]


def test_inserted_and_merged_lines_are_aligned(dialogue, tmp_path):
    scenes = []
    right = set(dialogue)
    for number in range(len(dialogue) // 12):
        sources, targets = map(list, zip(*dialogue[number * 12 :][:12], strict=True))
        if number % 2:
            targets.insert(number % 11, dialogue[number - 200][1])
        else:
            targets[4:6] = [" ".join(targets[4:6])]
            right.add((" ".join(sources[4:6]), targets[4]))
        scenes.append((sources, targets))
    aligned = read_corpus(two_scripts(tmp_path, scenes), "en", "pl")
    assert len(aligned) > 0.75 * len(dialogue) and len(set(aligned) - right) < 0.005 * len(aligned)
    assert len(set(aligned) & right - set(dialogue)) > len(scenes) / 4


def test_a_line_lost_and_another_added_is_noticed(dialogue, tmp_path):
    pairs = dialogue
    rng = random.Random(1)
    scenes = []
    for number in range(len(pairs) // 12):
        sources, targets = map(list, zip(*pairs[number * 12 :][:12], strict=True))
        if number % 2:
            lost, added = sorted(rng.sample(range(12), 2))
            del targets[lost]
            targets.insert(added, rng.choice(pairs)[1])
        scenes.append((sources, targets))
    aligned = read_corpus(two_scripts(tmp_path, scenes), "en", "pl")
    right = {tuple(" ".join(text.split()) for text in pair) for pair in pairs}
    assert len(aligned) > 0.75 * len(pairs) and sum(pair not in right for pair in aligned) < 0.01 * len(
        aligned
    )
