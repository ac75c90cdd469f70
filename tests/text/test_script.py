"""Words, sentence ends and numbers are the same thing in every script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.numbers import number_values
from dragoman.text.script import (
    TOKEN,
    WORD,
    ends_clause,
    ends_sentence,
    final_marks,
    sentence_spans,
    split_tokens,
    split_words,
    token_spans,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay 15 €.", ["Don", "t", "pay", "15"]),
        ("मैं बाज़ार जाऊँगा।", ["मैं", "बाज़ार", "जाऊँगा"]),
        ("猫とPC、ねー", ["猫", "と", "PC", "ね", "ー"]),
        ("می\u200cروم", ["می\u200cروم"]),
        ("ที่ ๑๒", ["ที่", "๑๒"]),
    ],
)
def test_words_keep_their_vowel_signs_and_joiners(text, expected):
    assert split_words(text) == expected


@pytest.mark.parametrize("mark", [*".!?…।॥؟۔。！？։።။។།", "?!", ".”", "。」", "!) "])
def test_every_script_has_its_sentence_ends(mark):
    assert ends_sentence(f"word{mark}")
    assert ends_clause(f"word{mark}")
    assert not ends_sentence(f"word{mark}word")


def test_a_colon_ends_only_a_clause():
    assert ends_clause("Name:")
    assert not ends_sentence("Name:")
    assert not ends_clause("Name,")
    assert [final_marks(text) for text in ("Really?!", "a.b", "名前：")] == ["?!", "", "："]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Ask Dr. Watson. ", "He knows."]),
        ("hi", ["मैं जाऊँगा। ", "तुम रहो।"]),
        ("ja", ["行きます。", "待って！"]),
        ("ja", ["「行こう！」と言った。", "本当?", "はい．", "「え?うそ」だ"]),
        ("zh", ["他说：“你好。”", "然后走了。"]),
        ("km", ["សួស្តី។ ", "សុខសប្បាយ។", "បាទ"]),
        ("am", ["ደህና።", "አዎ"]),
        ("ar", ["كيف حالك؟ ", "أنا بخير."]),
    ],
)
def test_sentences_are_found(language, sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, language)] == sentences


@given(st.text())
def test_tokens_and_sentences_cover_all_of_a_text(text):
    spaces = {ord(character): None for character in text if character.isspace()}
    joined = "".join(text[start:end] for start, end in token_spans(text))
    assert joined.translate(spaces) == text.translate(spaces)
    assert "".join(text[start:end] for start, end in sentence_spans(text, "en")) == text


@pytest.mark.parametrize("number", ["1,234.5", "1.234,5", "1 234,5", "1'234.5", "١٬٢٣٤٫٥", "१,२३४.५"])
def test_a_number_has_one_value_however_it_is_written(number):
    assert number_values(f"({number})") == {"1234.5": 1}


@given(st.text(st.characters(codec="ascii")) | st.text("{}0a_ ."))
def test_the_quick_way_for_ascii_finds_the_same(text):
    assert (split_words(text), split_tokens(text)) == (WORD.findall(text), TOKEN.findall(text))
