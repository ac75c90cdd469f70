"""Mnemonics: the sign in a label, as in `&File`, that marks the letter by which the keyboard reaches it."""

import re
from collections import Counter
from collections.abc import Collection

from dragoman.formats.inline import find_placeholder_offsets
from dragoman.text.script import final_marks, has_unspaced_script

_USUAL_SIGNS = "_&"
_MAX_LABEL_WORDS = 8
_MIN_TILDE_LABELS = 3  # So many labels must start with LibreOffice's tilde before it counts.
_ENTITY = re.compile(r"\w+;")
_UNDERSCORE_IN_WORD = re.compile(r"[A-Z](?:_[a-z]{2,}|[a-z]+_[a-z])\b")  # as in E_xit and Cu_t
_JOINED_BY_AND = re.compile(
    r"(?i)\b(?:drag&drop|(?:copy|cut)&paste|plug&play|(?:find|search)&replace|rock&roll)"
)
# Chinese, Japanese and Korean labels name the key in brackets.
_BRACKETED = re.compile(r" ?\(([_&~][A-Za-z])\)(?=\W*$)")


def find_mnemonic_signs(labels: Collection[str]) -> str:
    """Return the signs that mark a letter inside a word too, as far as a catalogue's labels show it."""
    initials = Counter(label[0] for label in labels if label[1:2].isupper())
    signs = "&" if initials["&"] else ""
    if initials["_"] or sum(bool(_UNDERSCORE_IN_WORD.match(label)) for label in labels) > 1:
        signs += "_"
    if initials["~"] >= _MIN_TILDE_LABELS:
        signs += "~"
    # Unlike an underscore, an ampersand has hardly another use inside a word.
    return signs or "&"


def split_mnemonic(text: str, signs: str) -> tuple[str, str]:
    """Return a label without its mnemonic, and the mnemonic's sign and letter: `File` and `&F`.

    The second string is empty if the label has none. Only `signs` count inside a word.
    """
    if text.count(" ") >= _MAX_LABEL_WORDS:
        return text, ""
    if match := _BRACKETED.search(text):
        return text[: match.start()] + text[match.end() :], match[1]
    for sign in dict.fromkeys(_USUAL_SIGNS + signs):
        offsets = _find_sign_offsets(text, sign)
        if len(offsets) != 1:
            continue
        before = text[: offsets[0]]
        after = text[offsets[0] + 1 :]
        if not after[:1].isalpha() or _ENTITY.match(after):
            continue
        _, _, word_start = before.rpartition(" ")
        is_inside_word = sign in signs and word_start.isalpha() and before[0].isupper() and after[0].islower()
        if not word_start or (is_inside_word and not _JOINED_BY_AND.search(text)):
            return before + after, sign + after[0]
    return text, ""


def insert_mnemonic(text: str, mnemonic: str, inside_words: bool = True) -> str:
    """Put a mnemonic's sign before the same letter if the translation has it, and else before its first."""
    if not mnemonic:
        return text
    sign = mnemonic[0]
    key = mnemonic[1]
    if _find_sign_offsets(text, sign):
        return text
    protected = find_placeholder_offsets(text)
    letters = [
        index for index, character in enumerate(text) if character.isalpha() and index not in protected
    ]
    if not letters:
        return text
    candidates = letters if inside_words else [index for index in letters if not text[index - 1].isalpha()]
    same_letters = (index for index in [letters[0], *candidates] if text[index].lower() == key.lower())
    offset = next(same_letters, letters[0])
    if has_unspaced_script(text[offset]):
        end = len(text) - len(final_marks(text))
        return f"{text[:end]}({sign}{key.upper()}){text[end:]}"
    return text[:offset] + sign + text[offset:]


def _find_sign_offsets(text: str, sign: str) -> list[int]:
    """Find where a sign marks a letter. It stands for itself if doubled, and so does `&` between spaces."""
    return [match.start() for match in re.finditer(f"{sign}{sign}| & |({sign})", text) if match[1]]
