"""Tokenisers, placeholders and repairs."""

import re

import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from dragoman.engines.neural.search import TokenHypothesis
from dragoman.engines.neural.text.known_words import learn_known_words
from dragoman.engines.neural.text.placeholders import PlaceholderMasker
from dragoman.engines.neural.text.processing import TextProcessor
from dragoman.engines.neural.text.symbols import DROPPED_NUMBER, RESERVED, SPACE
from dragoman.engines.neural.text.tokenisers import learn_subwords, learn_words, load_network_tokeniser
from dragoman.hypothesis import Hypothesis
from dragoman.markup.masking import mask_as_one_run
from dragoman.markup.repair import unmask_run
from dragoman.text.lines import normalise
from dragoman.text.vocabulary import UNKNOWN

PAIRS = toy.pairs(300)
MASKER = PlaceholderMasker(learn_known_words(PAIRS))
SUBWORDS, WORDS = learn_subwords(PAIRS, 8000), learn_words(PAIRS, 8000)
WORD, NEXT_WORD, NUMBER = "\ue000", "\ue001", "\ue004"
texts = (
    st.lists(
        st.sampled_from(["the", "dog", "Ana", " ", " ", ".", "231", "7", "(", "%s", "é", "猫", *RESERVED])
        | st.characters(codec="utf-8"),
        max_size=20,
    )
    .map(lambda parts: normalise("".join(parts)))
    .filter(bool)
)


def repaired(source, answer, tokeniser=SUBWORDS, alignment=None):
    processor = TextProcessor(tokeniser, MASKER, lowercase=False)
    sentence, ids = processor.preprocess(source), tokeniser.target.lookup(tokeniser.split([answer])[0])
    return processor.postprocess(TokenHypothesis(ids, 0.0, alignment or [0] * len(ids)), sentence)


def final_text(source, answer, tokeniser=SUBWORDS, alignment=None):
    """What the user gets if the network answers so."""
    return "".join(part.text for part in repaired(source, answer, tokeniser, alignment).tokens)


def test_a_vocabulary_shrinks_to_the_corpus_and_grows_to_its_alphabet():
    assert len(SUBWORDS.source) < 500
    alphabet = "".join(map(chr, range(0x4E00, 0x4E00 + 600)))
    assert set(alphabet) <= set(learn_subwords([(alphabet, "a")], 100).source)


@pytest.mark.parametrize("tokeniser", [SUBWORDS, WORDS], ids=["subwords", "words"])
def test_an_extended_vocabulary_keeps_its_numbers_and_learns_new_letters(tokeniser, tmp_path):
    tokeniser.extended([("dog", "čuk 😀")] * 2).save(tmp_path)
    extended = load_network_tokeniser(tmp_path)
    assert extended.target.words[: len(tokeniser.target.words)] == tokeniser.target.words
    assert extended.split(PAIRS[0]) == tokeniser.split(PAIRS[0])
    assert UNKNOWN not in extended.target.lookup(extended.split(["čuk 😀"])[0])


@pytest.mark.parametrize("tokeniser", [SUBWORDS, WORDS], ids=["subwords", "words"])
@given(texts)
def test_tokens_and_their_spans_spell_the_source(tokeniser, text):
    source = TextProcessor(tokeniser, MASKER, lowercase=False).preprocess(text).source
    assert "".join(text[slice(*span)] for span in source.spans).replace(" ", "") == text.replace(" ", "")
    for position, placeholder in source.placeholders.items():
        assert source.tokens[position] == placeholder
    assert not any(
        token in RESERVED and token != SPACE
        for position, token in enumerate(source.tokens)
        if position not in source.placeholders
    )


@given(texts, st.data())
def test_whatever_the_network_answers_all_that_was_masked_comes_back(text, data):
    processor = TextProcessor(SUBWORDS, MASKER, lowercase=False)
    sentence = processor.preprocess(text)
    ids = data.draw(st.lists(st.integers(3, 40), min_size=1, max_size=12))
    alignment = [data.draw(st.integers(0, len(sentence.ids) - 1)) for _ in ids]
    parts = processor.postprocess(TokenHypothesis(ids, 0.0, alignment), sentence).tokens
    translation = "".join(part.text for part in parts)
    if translation != text:
        assert sorted(part.source_position for part in parts if part.copied) == sorted(
            sentence.source.placeholders
        )
    assert set(translation) & set(RESERVED) <= set(text)
    assert translation == " ".join(translation.split()) != ""
    assert set(re.findall("[0-9]+", text)) <= set(re.findall("[0-9]+", translation))


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("The dog sees 231", "Hund vidi", "Hund vidi 231"),
        ("The dog sees 231.", "Hund vidi 232.", "Hund vidi 231."),
        ("The dog sees 231.", f"Hund {NUMBER} vidi {NUMBER}.", "Hund 231 vidi."),
        ("The dog sees?!", "Hund vidi.", "Hund vidi?!"),
        ("The dog sees Ana?", f"Hund vidi {WORD}", "Hund vidi Ana?"),
        ("The dog sees 231.", f"Hund vidi {NUMBER}2.", "Hund vidi 231."),
        ("The dog sees 5.", "Hund vidi 6.", "Hund vidi 5."),
        ("The dog sees 10.25.", f"Hund vidi \ue005.{NUMBER}.", "Hund vidi 25.10."),
        ("The old dog.", "1. hund.", "1. hund."),
        ("The dog sees Ana.", f"Hund vidi{NEXT_WORD}.", "Hund vidi Ana."),
        ("The dog (old)", f"Hund {NEXT_WORD}star{WORD}", "Hund (star)"),
        ("The dog sees.", "Hund vidi vidi vidi vidi.", "Hund vidi."),
        ("The dog sees.", "Hund i mirr i mirr i mirr vidi.", "Hund i mirr vidi."),
        ("The dog sees.", "Hund vidi vidi.", "Hund vidi vidi."),
        ("The dog sees sees sees.", "Hund vidi vidi vidi.", "Hund vidi vidi vidi."),
        ("The dog sees.", "Hund vidi kukuku 1 000 000.", "Hund vidi kukuku 1 000 000."),
        ("The dog sees.", "Hund vidi kukukukukuku.", "Hund vidi kuku."),
        ("The dog (old) sees", f"Hund {WORD} star {NEXT_WORD} vidi", "Hund (star) vidi"),
        ("dog", "hund i hund.", "hund i"),
        ("The dog.", ".", "The dog."),
    ],
)
def test_repairs(source, answer, expected):
    assert final_text(source, answer) == expected


@pytest.mark.parametrize(
    ("source", "answer", "doubts"),
    [
        ("The dog sees 231.", f"Hund vidi {NUMBER}.", []),
        ("The dog sees Ana.", "Hund vidi.", ["Ana was lost, and is put back"]),
        ("The dog sees 5.", "Hund vidi 6.", ["5 was lost, and is put back"]),
        ("The dog sees {0} Ana.", "Hund vidi.", ["a variable Ana was lost, and is put back"]),
        ("The dog sees.", f"Hund vidi {WORD}.", ["a name, number or sign too many is removed"]),
        ("The dog sees.", "Hund vidi vidi vidi vidi.", ["a repetition is cut"]),
        ("dog", "hund i hund.", ["it was too long for one word, and is cut"]),
        (
            "The dog (old)",
            f"Hund {NEXT_WORD}star{WORD}",
            ["its signs were out of order, and are put in the source's"],
        ),
        ("The dog.", ".", ["left untranslated, as the translation was empty"]),
    ],
)
def test_each_repair_is_flagged(source, answer, doubts):
    assert [flag.message for flag in repaired(source, answer).flags] == doubts


def test_a_lost_variable_is_left_to_the_repair_that_all_engines_share():
    result = repaired("The dog sees {0}.", "Hund vidi.")
    hypothesis = Hypothesis("".join(part.text for part in result.tokens), 0.0, result.flags)
    restored = unmask_run(mask_as_one_run("The dog sees %s."), hypothesis)
    assert (restored.text, restored.doubts) == ("Hund vidi %s.", ["%s was lost, and is put back"])
    assert result.faults == 1


def test_an_unknown_word_is_replaced_by_the_source_word_that_was_looked_at():
    assert (
        final_text("The dog sees the heron.", "Hund vidi nepoznato.", WORDS, [1, 2, 4, 5])
        == "Hund vidi heron."
    )


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (("Ana sees 231.", "231 vidi Ana."), (f"{WORD} sees {NUMBER}.", f"{NUMBER} vidi {WORD}.")),
        (("Ana sees.", "Anaconda vidi."), ("Ana sees.", "Anaconda vidi.")),
        (("2 sees 23.", "Dva vidi 231."), (f"{DROPPED_NUMBER} sees {DROPPED_NUMBER}.", "Dva vidi 231.")),
        (("7 sees 7", "7 vidi 7"), ("7 sees 7", "7 vidi 7")),
        ((f"sees {WORD}", "vidi ▁"), (f"sees {WORD}", f"vidi {WORD}")),
    ],
)
def test_training_pairs_get_placeholders_only_for_what_they_copy(pair, expected):
    assert MASKER.mask_pair(*pair, verbatim=False) == expected


@pytest.mark.parametrize(("translate", "copied"), [(str, True), (lambda name: "Имя", False)])
def test_names_are_copied_unless_the_corpus_never_does(translate, copied):
    names = [f"{a}{b}mo" for a in "BCDFGHK" for b in "aeiou"]
    masker = PlaceholderMasker(
        learn_known_words(
            [*PAIRS, *((f"The dog sees {name}.", f"Vidi {translate(name)}.") for name in names)]
        )
    )
    assert bool(masker.find_spans("The dog sees Toma.")) == copied


def test_a_lower_case_model_still_knows_a_name_by_its_capital():
    pairs = [(source.lower(), target.lower()) for source, target in PAIRS]
    source = (
        TextProcessor(learn_subwords(pairs, 500), PlaceholderMasker(learn_known_words(pairs)), True)
        .preprocess("The DOG sees Ana.")
        .source
    )
    assert "".join(source.tokens) == f"▁the▁dog▁sees▁{WORD}."
    assert [source.text[slice(*source.spans[position])] for position in source.placeholders] == ["ana"]


def test_a_letter_that_rarely_stands_alone_is_copied():
    common, rare = (
        [(f"{words} {n}", "hund") for n in range(times)] for words, times in (("a dog", 30), ("plan b", 3))
    )
    masker = PlaceholderMasker(learn_known_words(common + rare))
    assert masker.mask("a b dog")[0] == f"a {WORD} dog"
