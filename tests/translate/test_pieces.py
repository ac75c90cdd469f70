"""The sentences of a line are joined as the target's script wants."""

import engines
import pytest


@pytest.mark.parametrize(
    ("sentences", "gap"),
    [
        (["猫だ。", "Windowsだ。"], ""),
        (["他说：“好。”", "然后走了。"], ""),
        (["本当?", "「はい」"], ""),
        (["Yes.", "No."], " "),
        (["네.", "아니요."], " "),
        (["สวัสดี", "สบายดี"], " "),
        (["សួស្តី។", "បាទ។"], " "),
    ],
)
@pytest.mark.parametrize(("language", "source"), [("en", ["One. ", "Two."]), ("ja", ["一つ。", "二つ。"])])
def test_sentences_are_spaced_for_the_target(language, source, sentences, gap):
    answers = dict(zip(map(str.strip, source), sentences, strict=True))
    translator = engines.scripted(answers.get, source=language)
    assert translator.translate(["".join(source)]) == [gap.join(sentences)]


def test_the_parts_of_a_long_japanese_sentence_are_words_apart_in_english():
    assert engines.scripted(lambda text: "cat", source="ja").translate(["猫" * 1500]) == ["cat cat"]
    assert engines.scripted(str.upper).translate(["a" * 1500]) == ["A" * 1500]
