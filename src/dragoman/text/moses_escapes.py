"""Moses's escapes for the characters that its own file formats use, such as `|` and `<`."""

import re

_ESCAPES = {
    "&": "&amp;",
    "|": "&#124;",
    "<": "&lt;",
    ">": "&gt;",
    "'": "&apos;",
    '"': "&quot;",
    "[": "&#91;",
    "]": "&#93;",
}
_TO_ESCAPES = str.maketrans(_ESCAPES)
_FROM_ESCAPES = {escaped: character for character, escaped in _ESCAPES.items()}
ESCAPED = re.compile("|".join(_FROM_ESCAPES))


def escape(word: str) -> str:
    """Replace each of Moses's special characters by its XML entity."""
    return word.translate(_TO_ESCAPES)


def unescape(word: str) -> str:
    """Undo `escape`. Other entities stay as they are."""
    return ESCAPED.sub(lambda match: _FROM_ESCAPES[match[0]], word) if "&" in word else word
