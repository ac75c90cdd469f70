"""A first translation of a character's name. It is enforced all through a game, so it must not be a guess."""

import re
import unicodedata

from langcodes import Language
from rapidfuzz import fuzz

from dragoman.hypothesis import Hypothesis
from dragoman.text.inflection import folded
from dragoman.text.script import has_unspaced_script

_ALIKE = 70
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa\u30fc・ \u3000]+")
# Unicode names the syllables by the Kunrei system, and names are usually written in Hepburn's.
_HEPBURN = {"si": "shi", "ti": "chi", "tu": "tsu", "hu": "fu", "zi": "ji", "di": "ji", "du": "zu"}


def first_translation(
    name: str, made: Hypothesis, is_addressed: bool, target: str | None, knows_names: bool
) -> str | None:
    """Choose between a model's translation of a name and the name itself. Return None if neither will do.

    `is_addressed` says that the dialogue uses it as a proper name, unlike a label such as Guard.
    """
    is_latin = target is not None and Language.get(target).maximize().script == "Latn"
    spelling = romanised(name) if is_latin else None
    if not made.failed and (
        knows_names or any(_resembles(made.text, own) for own in (name, spelling or name))
    ):
        return made.text
    if spelling:
        return spelling
    if has_unspaced_script(name) or name.lower() == name.upper():
        return None  # A script without capitals does not show what is a proper name.
    return name if is_addressed or made.doubts else made.text


def romanised(name: str) -> str | None:
    """Spell a name in kana with Latin letters, by Hepburn's rules."""
    name = unicodedata.normalize("NFKC", name)
    if not _KANA.fullmatch(name):
        return None
    text, doubles = "", False
    for character in name:
        words = unicodedata.name(character).lower().split()
        syllable = _HEPBURN.get(words[-1], words[-1])
        if character in "・ ":
            text += " "
        elif character == "ー":
            text += text[-1:]
        elif "small" not in words:
            text += (syllable[0].replace("c", "t") if doubles else "") + syllable
        elif syllable != "tsu":
            text = _with_small_kana(text, syllable)
        doubles = "small" in words and syllable == "tsu"
    return text.title()


def _with_small_kana(text: str, syllable: str) -> str:
    """A small kana takes the place of the vowel before it, as in kya, sho and fa."""
    if text.endswith(("shi", "chi", "ji")):
        return text[:-1] + syllable[-1]
    if re.search(r"(?:^|[aeiou ])u$", text):
        return f"{text[:-1]}w{syllable}"
    return text[:-1] + syllable


def _resembles(translation: str, name: str) -> bool:
    return fuzz.ratio(folded(translation), folded(name)) >= _ALIKE
