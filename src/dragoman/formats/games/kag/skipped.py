"""Finding the text of a KAG script that players may see, and that cannot be changed safely.

The attribute of a game's own macro may also select a voice or a picture, and so may a string in code.
"""

import re

from dragoman.formats.games.kag.lexer import Token, find_attributes, is_text_attribute, unquote_value
from dragoman.formats.games.prose import has_words, is_prose
from dragoman.formats.inline import is_reading
from dragoman.text.script import ends_sentence

_SHOWN_ATTRIBUTE = re.compile(r"(?:text|txt|title|caption|message|msg|alt|disp|label_\w+|name|名前)\d*")
_CODE_ATTRIBUTE = re.compile(r"exp|cond|storage|target|graphic|file|face|\w*(?:se|exp|storage|target)|on\w+")
# These are the engines' own tags whose `name` is never shown.
_TAG_WITH_HIDDEN_NAME = re.compile(
    r"(?:erase)?macro|chara_\w+|\w*anim\w*|keyframe|image|free\w*|button|edit|checkbox|glink|[pm]text|plugin|filter"
    r"|input|html|layer\w*|\w*_3d|3d_\w+|vostart|voconfig|delay|font"
)
_STRING = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'""")
_HTML_TAG = re.compile(r"[\[@]\s*html\b", re.IGNORECASE)


def find_skip_reason(text: str, token: Token, is_tyrano: bool) -> str | None:
    """Say why text in a tag or in a line of code is not translated, if it holds any."""
    if token.kind == "other":
        line = text[token.start : token.end].lstrip()
        if _HTML_TAG.match(line):
            return "the text in [html] is not translated"
        is_code = not line.startswith((";", "//"))
        return "a string in [iscript] is not translated" if is_code and _has_sentence(line) else None
    if token.kind != "tag":
        return None
    for name, (start, end) in find_attributes(text, token).items():
        value = unquote_value(text[start:end], is_tyrano)
        if not is_text_attribute(token.name, name) and _is_shown(token.name, name, value):
            return f"the attribute {name} of [{token.name}] is not translated"
    return None


def _is_shown(tag: str, attribute: str, value: str) -> bool:
    if attribute == "exp" or value.startswith("&"):
        return _has_sentence(value)
    if _CODE_ATTRIBUTE.fullmatch(attribute) or value.startswith("%"):
        return False
    if tag == "ruby":
        return attribute == "text" and has_words(value) and not is_reading("", value)
    if attribute == "name":
        is_identifier = value.isascii() and value.islower()
        return not _TAG_WITH_HIDDEN_NAME.fullmatch(tag) and has_words(value) and not is_identifier
    if _SHOWN_ATTRIBUTE.fullmatch(attribute):
        return has_words(value)
    return _is_sentence(value)


def _has_sentence(code: str) -> bool:
    return any(_is_sentence("".join(groups)) for groups in _STRING.findall(code))


def _is_sentence(string: str) -> bool:
    return is_prose(string) and (" " in string or ends_sentence(string))
