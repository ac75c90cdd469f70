"""Which cues and lines make one sentence, in every script, and in captions that roll."""

import re
import textwrap

import engines
import pysubs2
import pytest
from roundtrip import opened, translated

from dragoman.errors import FileError
from dragoman.markup.grammar import strip_tags

YOUTUBE = """WEBVTT
Kind: captions

00:00:00.200 --> 00:00:02.400 align:start position:0%
_
we<00:00:00.600><c> bake</c><00:00:01.100><c> bread</c>

00:00:02.400 --> 00:00:02.410 align:start position:0%
we bake bread
_

00:00:02.410 --> 00:00:04.000 align:start position:0%
we bake bread
every<00:00:03.000><c> day</c>

00:00:04.000 --> 00:00:04.010 align:start position:0%
_
_
""".replace("_", " ")


def srt(*cues):
    return "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{cue}\n\n" for n, cue in enumerate(cues, 1))


def sources(folder, name, text):
    return [strip_tags(unit.source) for unit in opened(folder, name, text).units]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        ("मैं कल|सुबह जल्दी|बाज़ार जाऊँगा।|तुम रहो।", "मैं कल सुबह जल्दी बाज़ार जाऊँगा।|तुम रहो।"),
        ("मैं कल|सुबह जल्दी|बाज़ार जाऊँगा।", "मैं कल सुबह जल्दी बाज़ार जाऊँगा।"),
        ("هل ستذهب|إلى السوق؟|ابق هنا.", "هل ستذهب إلى السوق؟|ابق هنا."),
        ("عندما تصل،|اتصل بي|شكرا", "عندما تصل، اتصل بي|شكرا"),
        ("\u202bابق هنا.\u202c|\u202bسأعود.\u202c", "\u202bابق هنا.\u202c|\u202bسأعود.\u202c"),
        ("میں کل|بازار جاؤں گا۔|تم رہو۔", "میں کل بازار جاؤں گا۔|تم رہو۔"),
        ("我明天早上|要去市场。|你留在家里。", "我明天早上要去市场。|你留在家里。"),
        ("我走了|你呢？|我留下|再见", "我走了|你呢？|我留下|再见"),
        ("我不知道……|……该怎么办。", "我不知道该怎么办。"),
        ("ነገ ጠዋት|ወደ ገበያ እሄዳለሁ።|አንተ ቆይ።", "ነገ ጠዋት ወደ ገበያ እሄዳለሁ።|አንተ ቆይ።"),
        ("Ես վաղը|շուկա կգնամ։|Դու մնա։", "Ես վաղը շուկա կգնամ։|Դու մնա։"),
        # Nothing shows where a Thai sentence ends.
        ("ฉันจะไปตลาด|คุณอยู่บ้าน", "ฉันจะไปตลาด|คุณอยู่บ้าน"),
        ("a man|a man is|a man is riding", "a man|a man is|a man is riding"),
        ("we ride\nat dawn|we ride\nat dawn", "we ride at dawn|we ride at dawn"),
        ("a man|a man\non a bike|on a bike\nin a park", "a man|a man\non a bike|on a bike\nin a park"),
    ],
)
def test_the_cues_of_a_sentence_are_joined_and_no_others(tmp_path, cues, expected):
    assert sources(tmp_path, "a.srt", srt(*cues.split("|"))) == expected.split("|")


def test_a_rolling_line_reads_the_same_in_each_cue_and_its_times_rise(tmp_path):
    translator = engines.scripted(lambda text: " ".join(reversed(text.upper().split())))
    out = translated(tmp_path, "a.vtt", YOUTUBE, translator).read_text()
    assert max(translator.asked, key=len) == "we bake bread"
    untagged = re.sub(r"<[^>]*>", "", YOUTUBE)
    expected = untagged.replace("we bake bread", "BREAD BAKE WE").replace("every day", "DAY EVERY")
    assert re.sub(r"<[^>]*>", "", out) == expected
    assert re.findall(r"<0.*?>", out) == re.findall(r"<0.*?>", YOUTUBE)


@pytest.mark.parametrize("blank", ["", " "])
def test_text_after_a_blank_first_line_belongs_to_its_cue(tmp_path, blank):
    out = translated(tmp_path, "a.srt", srt(f"{blank}\nWe bake.", "Bread."), engines.scripted(str.upper))
    assert [cue.plaintext.strip() for cue in pysubs2.load(out)] == ["WE BAKE.", "BREAD."]


def test_a_line_of_spaces_may_also_stand_between_cues(tmp_path):
    text = (
        "WEBVTT\n \n00:01.000 --> 00:02.000\nGo.\n \nNOTE A note\n \nname\n00:03.000 --> 00:04.000\nStop.\n"
    )
    assert sources(tmp_path, "a.vtt", text) == ["Go.", "Stop."]
    with pytest.raises(FileError, match="line 5: a cue needs a timing"):
        sources(tmp_path, "a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n \n00:03.000 -> 00:04.000\nStop.\n")


@pytest.mark.parametrize(
    ("sentence", "width"),
    [
        ("मैं कल सुबह अपने छोटे भाई के साथ शहर के पुराने बाज़ार जाऊँगा और वहाँ से ताज़ी सब्ज़ियाँ और फल खरीदकर लाऊँगा।", 50),
        ("سأذهب غدا صباحا مع أخي الصغير إلى السوق القديم في المدينة وسأشتري من هناك الخضار والفواكه الطازجة.", 45),
        ("我明天早上要和弟弟一起去城里的老市场买一些新鲜的蔬菜和水果然后回家给全家人做一顿丰盛的午饭再去看望祖母。", 22),
        ("พรุ่งนี้เช้าฉันจะไปตลาดเก่าในเมืองกับน้องชายเพื่อซื้อผักและผลไม้สดแล้วกลับบ้านมาทำอาหารกลางวันให้ทุกคนในครอบครัว" * 2, 50),
    ],
)  # fmt: skip
def test_wrapped_text_is_joined_in_scripts_without_capitals(tmp_path, sentence, width):
    paragraph = textwrap.fill(sentence, width)
    assert sources(tmp_path, "a.txt", f"{paragraph}\n\n{paragraph}\n") == [sentence, sentence]
    assert sources(tmp_path, "a.txt", f"{sentence}\n{sentence[20:]}\n") == [sentence, sentence[20:].strip()]


def test_double_spaces_in_a_translation_do_not_indent_a_wrapped_line(tmp_path):
    sentence = "The ferry left the harbour long before anybody had thought of asking where it was going, and it never came back to the island at all."
    double_spacing = engines.scripted(lambda text: text.upper().replace(" ", "  "))
    out = translated(tmp_path, "a.txt", textwrap.fill(sentence, 60), double_spacing)
    lines = out.read_text().splitlines()
    assert " ".join(lines).split() == sentence.upper().split()
    assert [line[0].isalpha() for line in lines] == [True, True, True]
