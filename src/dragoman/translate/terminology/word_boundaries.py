"""Telling whether a term stands by itself, or is only a part of a longer word or name.

Tokens do not show that where a hyphen joins words, or in a script without spaces.
"""

import regex

from dragoman.text.editing import Span
from dragoman.text.languages import base_language
from dragoman.text.script import HAN

HYPHENS = "-‐‑"

_HAN = regex.compile(f"[{HAN}]")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")
_KATAKANA = regex.compile(r"[\p{Katakana}ーｰﾞﾟ]")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
# These may follow a noun with no change of script.
_KANJI_SUFFIX = regex.compile("[君様殿氏嬢姫達]|先生|先輩|後輩|部長|課長|社長|会長|隊長|博士|教授|自身")
_KANA_SUFFIX = regex.compile("サン|チャン|クン|サマ|センパイ|タチ")
_PARTICLE = regex.compile(
    "[はがをにのともへでやかねよだ]|って|さん|さま|ちゃん|くん|たち|せんぱい|せんせい|なら|なの|なん|まで|じゃ|こそ|しか"
)
_BEFORE_A_NOUN = "はがをにのともへでやらねよてたなるお"
_THAI_LEADING_VOWELS = "เแโใไເແໂໃໄ"
_THAI_FOLLOWING_VOWELS = "ะาำๅະາຳ"
_PART_BEFORE = regex.compile(rf"(?r)([\p{{L}}\p{{M}}]{{1,40}})[{HYPHENS}]")
_PART_AFTER = regex.compile(rf"[{HYPHENS}]([\p{{L}}\p{{M}}]{{1,40}})")
_CONTRACTION = regex.compile(r"['’]t\b")
_CONTEXT_CHARACTERS = 200


def part_before(text: str, start: int) -> Span | None:
    """Return the word that a hyphen joins to the front of a term."""
    part = _PART_BEFORE.match(text, 0, start)
    return part.span(1) if part else None


def part_after(text: str, end: int) -> Span | None:
    """Return the word that a hyphen joins to the end of a term."""
    part = _PART_AFTER.match(text, end)
    return part.span(1) if part else None


def starts_word(text: str, span: Span, is_name: bool, language: str | None) -> bool:
    """Tell whether nothing before a term in a source text belongs to the same word."""
    start, end = span
    if part := part_before(text, start):
        # In `R-Ren`, the hyphen marks a stammer.
        is_stammer = text[start:end].lower().startswith(text[slice(*part)].lower())
        return is_stammer and is_name
    if text.endswith(("O'", "O’"), 0, start):
        return False
    return starts_unspaced_word(text, span, is_name, language)


def ends_word(text: str, span: Span, is_name: bool, language: str | None) -> bool:
    """Tell whether nothing after a term in a source text makes it another word."""
    _, end = span
    if part := part_after(text, end):
        # `Ren-chan` and `Pepper-like` are about the person, and `Anne-Marie` is another.
        return is_name and text[slice(*part)].islower() and not part_after(text, part[1])
    return not _CONTRACTION.match(text, end) and ends_unspaced_word(text, span, is_name, language)


def starts_unspaced_word(text: str, span: Span, is_name: bool, language: str | None) -> bool:
    """Tell whether a word may begin here, as far as a script without spaces shows it."""
    start, end = span
    if start == 0 or text[start].isascii():
        return True
    before = text[start - 1]
    first = text[start]
    if _KATAKANA.match(first):
        return not _KATAKANA.match(before)
    if _HAN.match(first) and _HAN.match(before):
        return _may_touch_han(text, span, is_name, language)
    if _HIRAGANA.fullmatch(text, start, end) and _HIRAGANA.match(before):
        return before in _BEFORE_A_NOUN
    return before not in _THAI_LEADING_VOWELS


def ends_unspaced_word(text: str, span: Span, is_name: bool, language: str | None) -> bool:
    """Tell whether a word may end here, as far as a script without spaces shows it."""
    start, end = span
    if end == len(text) or text[end - 1].isascii():
        return True
    last = text[end - 1]
    after = text[end]
    if _KATAKANA.match(last):
        return not _KATAKANA.match(after) or bool(_KANA_SUFFIX.match(text, end))
    if _HAN.match(last) and _HAN.match(after):
        return bool(_KANJI_SUFFIX.match(text, end)) or _may_touch_han(text, span, is_name, language)
    # One kanji before hiragana is often the stem of a verb, as 光 is in 光る.
    if _HIRAGANA.match(after) and (end - start == 1 or _HIRAGANA.fullmatch(text, start, end)):
        return bool(_PARTICLE.match(text, end))
    return after not in _THAI_FOLLOWING_VOWELS


def _may_touch_han(text: str, span: Span, is_name: bool, language: str | None) -> bool:
    # A run of kanji is one Japanese word. In a run of Chinese, only a one-character name is unsure.
    start, end = span
    if language:
        is_japanese = base_language(language) == "ja"
    else:
        is_japanese = bool(_KANA.search(text, max(0, start - _CONTEXT_CHARACTERS), end + _CONTEXT_CHARACTERS))
    return not is_japanese and not (is_name and end - start == 1)
