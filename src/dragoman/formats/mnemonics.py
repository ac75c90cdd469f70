"""The sign in a label, as in `&File`, that marks the letter by which the keyboard reaches it."""

import re
from collections import Counter
from collections.abc import Collection

from dragoman.markup.grammar import find_placeholders
from dragoman.text.script import final_marks, has_unspaced_script

_USUAL_SIGNS = "_&"
_LONGEST_LABEL = 8  # words
_OFTEN = 3  # labels that must open with LibreOffice's tilde
_ENTITY = re.compile(r"\w+;")
_UNDERLINED_INSIDE = re.compile(r"[A-Z](?:_[a-z]{2,}|[a-z]+_[a-z])\b")
_JOINED_BY_AND = re.compile(
    r"(?i)\b(?:drag&drop|(?:copy|cut)&paste|plug&play|(?:find|search)&replace|rock&roll)"
)
# Chinese, Japanese and Korean labels name the key in brackets.
_BRACKETED = re.compile(r" ?\(([_&~][A-Za-z])\)(?=\W*$)")


def mnemonic_signs(texts: Collection[str]) -> str:
    """Return the signs that mark a letter inside a word too, as far as a catalogue's labels show it."""
    openings = Counter(text[0] for text in texts if text[1:2].isupper())
    signs = "&" if openings["&"] else ""
    if openings["_"] or sum(bool(_UNDERLINED_INSIDE.match(text)) for text in texts) > 1:
        signs += "_"
    if openings["~"] >= _OFTEN:
        signs += "~"
    # Unlike an underscore, an ampersand has hardly another use inside a word.
    return signs or "&"


def split_mnemonic(text: str, signs: str) -> tuple[str, str]:
    """Return the label without its mnemonic, and the sign with its letter."""
    if text.count(" ") >= _LONGEST_LABEL:
        return text, ""
    if bracketed := _BRACKETED.search(text):
        return text[: bracketed.start()] + text[bracketed.end() :], bracketed[1]
    for sign in dict.fromkeys(_USUAL_SIGNS + signs):
        places = _marking_places(text, sign)
        if len(places) != 1:
            continue
        before, after = text[: places[0]], text[places[0] + 1 :]
        if not after[:1].isalpha() or _ENTITY.match(after):
            continue
        word_start = before.rpartition(" ")[2]
        is_inside_label = (
            sign in signs and word_start.isalpha() and before[0].isupper() and after[0].islower()
        )
        if not word_start or (is_inside_label and not _JOINED_BY_AND.search(text)):
            return before + after, sign + after[0]
    return text, ""


def with_mnemonic(text: str, mnemonic: str, inside_words: bool = True) -> str:
    """Put the sign before the same letter if the translation has it, and else before its first."""
    if not mnemonic or _marking_places(text, mnemonic[0]):
        return text
    sign, key = mnemonic[0], mnemonic[1]
    hidden = {index for piece in find_placeholders(text) for index in range(piece.start, piece.end)}
    letters = [index for index, character in enumerate(text) if character.isalpha() and index not in hidden]
    if not letters:
        return text
    if not inside_words:
        letters = [letters[0], *(index for index in letters if not text[index - 1].isalpha())]
    index = min(letters, key=lambda index: text[index].lower() != key.lower())
    if has_unspaced_script(text[index]):
        end = len(text) - len(final_marks(text))
        return f"{text[:end]}({sign}{key.upper()}){text[end:]}"
    return text[:index] + sign + text[index:]


def _marking_places(text: str, sign: str) -> list[int]:
    """A doubled sign stands for itself, and so does an ampersand between spaces."""
    found = re.finditer(f"{sign}{sign}| & |({sign})", text)
    return [occurrence.start() for occurrence in found if occurrence[1]]
