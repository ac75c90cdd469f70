"""Text of a KAG script that players may see, and that cannot be changed safely.

The attribute of a game's own macro may also select a voice or a picture, and so may a string in code.
"""

import re

from dragoman.formats.games.kag.tokens import WORDED, Token, attributes, value_of
from dragoman.formats.games.prose import has_words, is_prose
from dragoman.formats.inline import is_reading
from dragoman.text.script import ends_sentence

_SHOWN = re.compile(r"(?:text|txt|title|caption|message|msg|alt|disp|label_\w+|name|名前)\d*")
_CODE = re.compile(r"exp|cond|storage|target|graphic|file|face|\w*(?:se|exp|storage|target)|on\w+")
# The engines' own tags, whose `name` is never shown.
_WITH_A_NAME = re.compile(
    r"(?:erase)?macro|chara_\w+|\w*anim\w*|keyframe|image|free\w*|button|edit|checkbox|glink|[pm]text|plugin|filter"
    r"|input|html|layer\w*|\w*_3d|3d_\w+|vostart|voconfig|delay|font"
)
_STRING = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'""")
_HTML = re.compile(r"[\[@]\s*html\b", re.IGNORECASE)


def why_skipped(text: str, token: Token, tyrano: bool) -> str | None:
    """Say why text in a tag or in a line of code is not translated, if it holds any."""
    if token.kind == "other":
        line = text[token.start : token.end].lstrip()
        if _HTML.match(line):
            return "the text in [html] is not translated"
        is_code = not line.startswith((";", "//"))
        return "a string in [iscript] is not translated" if is_code and _has_sentence(line) else None
    if token.kind != "tag":
        return None
    for name, span in attributes(text, token).items():
        value = value_of(text[slice(*span)], tyrano)
        if name not in ("hint", *WORDED.get(token.name, ())) and _is_shown(token.name, name, value):
            return f"the attribute {name} of [{token.name}] is not translated"
    return None


def _is_shown(tag: str, name: str, value: str) -> bool:
    if name == "exp" or value.startswith("&"):
        return _has_sentence(value)
    if _CODE.fullmatch(name) or value.startswith("%") or (name == "name" and _WITH_A_NAME.fullmatch(tag)):
        return False
    if tag == "ruby":
        return name == "text" and has_words(value) and not is_reading("", value)
    if _SHOWN.fullmatch(name):
        return has_words(value) and (name != "name" or not value.isascii() or not value.islower())
    return is_prose(value) and (" " in value or ends_sentence(value))


def _has_sentence(code: str) -> bool:
    strings = ("".join(groups) for groups in _STRING.findall(code))
    return any(is_prose(string) and (" " in string or ends_sentence(string)) for string in strings)
