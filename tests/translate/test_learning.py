"""Learning from corrections, and from a memory's fuzzy matches."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import toy
from engines import scripted
from hypothesis import given
from hypothesis import strategies as st
from projects import cues

import dragoman
from dragoman.engines.base import ExampleLimits
from dragoman.translate.memory.examples import ExampleStore
from dragoman.translate.memory.ngram_index import NgramIndex

PAIRS = toy.pairs(60, seed=7)
SOURCES = [source for source, _ in PAIRS]


@pytest.fixture
def translator(toy_model):
    return dragoman.load(toy_model, threads=1)


def test_a_new_word_is_used_in_the_next_sentence_and_is_no_longer_flagged(translator):
    assert translator.hypotheses(["The king follows the dragon."])[0][0].doubts
    translator.learn("The dog sees the dragon.", "Hund vidi zmaja.")
    [[best]] = translator.hypotheses(["The <b>king</b> follows the dragon."])
    assert (best.text, best.doubts) == ("<b>Valdor</b> prati zmaja.", [])
    assert ("dragon", "zmaja") in {
        ("The <b>king</b> follows the dragon."[slice(*source)], best.text[slice(*target)])
        for source, target in best.links
    }


def test_a_corrected_term_wins_over_the_model_and_over_earlier_corrections(translator):
    for source, target in PAIRS:
        translator.learn(source, target)
    for word in ("gleda", "motri"):
        translator.learn("The old dog sees the cat.", f"Hund star {word} mirra.")
        assert translator.translate(["The old dog sees the cat.", "The king sees the small goat."]) == [
            f"Hund star {word} mirra.",
            f"Valdor {word} kozela malen.",
        ]
    assert translator.hypotheses(["The old dog sees the cat."])[0][0].doubts == []


def test_a_memory_that_the_model_was_trained_on_changes_nothing(translator, toy_model, toy_corpus):
    assert dragoman.load(toy_model, memory=toy_corpus).translate(SOURCES) == translator.translate(SOURCES)


def test_a_close_match_keeps_all_but_the_words_that_differ(translator):
    translator.learn(
        "Every morning the dog quietly follows the red cat through town.",
        "Kroz grad svako jutro hund polako slijedi mirra crven.",
    )
    assert translator.translate(["Every morning the dog quietly follows the small cat through town."]) == [
        "Kroz grad svako jutro hund polako slijedi mirra malen."
    ]


def test_numbers_and_variables_are_never_taken_from_an_example(translator):
    translator.learn("The dog %s greets the cat 12 times.", "Hund %s pozdravlja mirra 12 puta.")
    assert translator.translate(["The king {name} greets the cat 45 times."]) == [
        "Valdor {name} pozdravlja mirra 45 puta."
    ]


def test_a_wrong_correction_and_an_unrelated_memory_spoil_nothing(translator):
    before = translator.translate(SOURCES)
    translator.learn("The happy teacher feeds the quiet fish 40 times.", "Danas pada kiša, a sutra snijeg.")
    assert translator.translate(SOURCES) == before
    for number in range(50):
        translator.learn(
            f"Open the file of report {'x' * number}.", f"Otvori datoteku izvješća {'x' * number}."
        )
    assert translator.translate(SOURCES) == before


def test_a_memory_has_the_same_effect_and_no_model_folder_changes(translator, toy_model, tmp_path):
    files = toy.contents(toy_model)
    pairs = [(source, target.replace("vidi", "gleda")) for source, target in toy.pairs(40, seed=2)]
    for pair in pairs:
        translator.learn(*pair)
    from_memory = dragoman.load(toy_model, memory=toy.write(tmp_path / "memory", pairs))
    assert translator.translate(SOURCES) == from_memory.translate(SOURCES)
    assert "gleda" in " ".join(translator.translate(SOURCES))
    assert toy.contents(toy_model) == files


def test_what_is_learnt_wins_over_the_memory_and_is_a_fuzzy_match(toy_model, tmp_path):
    translator = dragoman.load(toy_model, memory=toy.write(tmp_path / "memory", [("Save it.", "Spremi.")]))
    assert translator.translate(["Save it."]) == ["Spremi."]
    translator.learn("Save it.", "Pohrani.")
    assert translator.translate(["Save it."]) == ["Pohrani."]
    assert translator.memory.fuzzy_match("Save it!").target == "Pohrani."
    translator.learn("Open it. Save it.", "Otvori to. Sačuvaj.")
    assert translator.translate(["Save it."]) == ["Sačuvaj."]


def test_threads_may_translate_while_others_learn(translator):
    def work(number):
        word = "zmaj" + "abcdefghij"[number // 10] + "abcdefghij"[number % 10]
        translator.learn(f"The dog sees the {word[::-1]}.", f"Hund vidi {word}.")
        own, *others = translator.translate([f"The king likes the {word[::-1]}.", *SOURCES[:5]])
        return own == f"Valdor voli {word}." and others == [target for _, target in PAIRS[:5]]

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(100)))


@pytest.mark.parametrize("pair", [("", "a"), ("a", " \n"), ("a" * 10_001, "b"), ("a\ud800", "b")])
def test_a_pair_that_cannot_be_learnt_is_refused(translator, pair):
    with pytest.raises(dragoman.DragomanError, match="a pair to learn"):
        translator.learn(*pair)


some_text = st.lists(
    st.sampled_from(
        ["the", "dog", "Sees", "zmaj", ".", ",", "7", "%s", "<b>", "</b>", "😀", "語", "(", "\n", " ", " "]
    ),
    min_size=1,
    max_size=20,
).map(" ".join)


@given(st.lists(st.tuples(some_text, some_text), max_size=4), some_text)
def test_any_pairs_leave_a_translation_with_its_markup(toy_model, pairs, text):
    translator = dragoman.load(toy_model, threads=1)
    translator.learn_all(pair for pair in pairs if all(side.strip() for side in pair))
    [[best]] = translator.hypotheses([f"The cat {text}"])
    assert best.text.count("%s") == text.count("%s")
    assert 0 <= best.confidence <= 1


def test_an_engine_without_examples_still_repeats_what_it_has_learnt():
    translator = scripted(str.upper)
    translator.learn("Save 3 files.", "Zapisz 3 pliki.")
    assert translator.translate(["Save 3 files.", "Save 4 files.", "Save."]) == [
        "Zapisz 3 pliki.",
        "Zapisz 4 pliki.",
        "SAVE.",
    ]


def test_a_documents_edits_teach_its_other_sentences_and_not_the_translator(translator, tmp_path):
    source, out = tmp_path / "a.srt", tmp_path / "b.srt"
    source.write_text(cues("The dog sees the cat.", "The king sees the goat.", "A bird likes a fish."))
    dragoman.translate_file(translator, source, out)
    out.write_text(out.read_text().replace("Hund vidi", "Hund gleda"))
    summary = dragoman.translate_file(translator, source, out)
    assert "Hund gleda mirra." in out.read_text() and "Valdor gleda kozela." in out.read_text()
    assert (summary.translated, summary.kept) == (1, 2)
    assert dragoman.translate_file(translator, source, out).translated == 0
    assert translator.translate(["The king sees the goat."]) == ["Valdor vidi kozela."]


def test_a_long_pair_becomes_an_example_for_each_sentence():
    store = ExampleStore("en", "hr")
    store.add([(" ".join(SOURCES[:20]), " ".join(target for _, target in PAIRS[:20]))])
    [[found, *_]] = store.find([SOURCES[3]], ExampleLimits(5))
    assert (found.example.source, found.example.target) == PAIRS[3]


sentences = st.lists(st.sampled_from(["alpha", "bravos", "to", "a", "charlie"]), min_size=1, max_size=6)


@given(st.lists(sentences, max_size=12), sentences, st.sets(st.integers(0, 11)))
def test_the_index_finds_every_long_word_and_only_sentences_that_share_one(stored, query, removed):
    index = NgramIndex()
    for words in stored:
        index.add([" ".join(words)])
    for row in removed & set(range(len(stored))):
        index.remove(row)
    [found] = index.search([" ".join(query).upper()], 20, 0.0)
    rows = found["row"].tolist()
    kept = [words for row, words in enumerate(stored) if row not in removed]
    assert len(set(rows)) == len(rows) and not removed & set(rows)
    assert all(set(stored[row]) & set(query) for row in rows)
    long_words = {word for word in query if len(word) > 2}
    assert {word for row in rows for word in stored[row]} & long_words == set().union(*kept) & long_words
    assert sorted(found["weight"], reverse=True) == found["weight"].tolist()
    assert all(0 < similarity <= 1.0001 for similarity in found["similarity"])
