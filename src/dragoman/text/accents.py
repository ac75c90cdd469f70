"""The accents of pseudo-localisation, which mark every word and leave it readable."""

import unicodedata

import regex

from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.script import UNSPACED

_ACCENTED = str.maketrans("aceinosuyzACEINOSUYZ", "áçéíñóšúýžÁÇÉÍÑÓŠÚÝŽ")
# This matches the first letter of a word that got no accent.
_BARE_WORD = regex.compile(
    r"(?<![\w\p{M}])(?![\w\p{M}]*[áçéíñóšúýžÁÇÉÍÑÓŠÚÝŽ])"
    # A run of a script without spaces is marked at its end, so that it can still be searched for.
    rf"(?:[{UNSPACED}]*(?=[{UNSPACED}])\K)?\p{{L}}\p{{M}}*"
)


def add_accents(text: str) -> EditedText:
    """Put an accent on every word. The result also maps the text's spans to their new places."""
    accented = text.translate(_ACCENTED)
    # A word without any of those letters, as in another script, gets a mark on its first one.
    marks = [
        TextEdit(*first.span(), unicodedata.normalize("NFC", first[0] + "\u0307"))
        for first in _BARE_WORD.finditer(accented)
    ]
    return EditedText(accented, marks)
