"""The escapes with which Moses keeps its own markup apart from words."""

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
_FROM_ESCAPES = {escaped: mark for mark, escaped in _ESCAPES.items()}
ESCAPED = re.compile("|".join(_FROM_ESCAPES))


def escape(word: str) -> str:
    return word.translate(_TO_ESCAPES)


def unescape(word: str) -> str:
    return ESCAPED.sub(lambda found: _FROM_ESCAPES[found[0]], word) if "&" in word else word
