"""Reading and writing the text tags and interpolated variables inside a Ren'Py string."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from dragoman.formats.inline import NativeCode, Ruby, TextFragment, build_fragment, is_reading

_ESCAPE_OR_CODE = re.compile(r"\[\[|\{\{|%%|%\([^()]*\)[-#0 +\d.]*[a-zA-Z]|\{rt\}[^{}]*\{/rt\}|\{[^{}]*\}|\[")
# A reading is over what {rb} encloses, or over the character before it. Ren'Py 8.2 added 【word｜reading】.
_RUBY = re.compile(
    r"""(?:\{rb\}(?P<enclosed>[^{}\[\]%]++)\{/rb\}|(?P<single>[^{}\[\]%]))
      (?P<notes>(?:\{a?rt\}[^{}]*+\{/a?rt\})++)
    | 【(?P<bracketed>[^【】｜|{}\[\]%]++)[｜|](?P<reading>[^【】{}\[\]]++)】""",
    re.VERBOSE,
)
_STRING_OR_BRACKET = re.compile(r"""'[^']*'|"[^"]*"|[\[\]]""")
_FORMAT_SPECIFIER = re.compile(r"%(?:\([^()]*\))?[-#0+\d.]*[a-zA-Z]")
# These tags have no closing tag. They become breaks (`seg`), variables (`v`) and marks (`m`).
_LONE_TAGS = {"p": "seg", "clear": "seg", "vspace": "seg", "image": "v"}
_LONE_TAGS |= dict.fromkeys(["w", "nw", "fast", "done", "space"], "m")
_HTML_LIKE_TAGS = ("a", "b", "i", "u")  # These keep their names in a unit's text.


class _OpenTag(NamedTuple):
    name: str
    position: int  # among the text's parts
    code: NativeCode


def read_text(text: str, doubles_percent: bool, numbers: dict[Hashable, int] | None = None) -> TextFragment:
    """Turn a string's text tags and variables into inline codes, and undo its escapes."""
    if not any(char in text for char in "[{%【"):
        return TextFragment(text)
    parts: list[str | NativeCode | Ruby] = []
    open_tags: list[_OpenTag] = []
    occurrences: Counter[str] = Counter()
    for is_code, token in _split_with_rubies(text, doubles_percent):
        if not is_code or isinstance(token, Ruby):
            parts.append(token)
            continue
        name = token[1:-1].partition("=")[0] if token.startswith("{") else ""
        occurrences[token] += 1
        code = NativeCode("lone", _inline_code_name(name), (token, occurrences[token]), token, token)
        if name.startswith("/") and (opener := _pop_open_tag(open_tags, name[1:])):
            pair_name = opener.name if opener.name in _HTML_LIKE_TAGS else "g"
            parts[opener.position] = opener.code._replace(shape="open", name=pair_name)
            code = opener.code._replace(shape="close", name=pair_name, native=token)
        elif name.isidentifier() and name not in _LONE_TAGS:
            open_tags.append(_OpenTag(name, len(parts), code))
        parts.append(code)
    return build_fragment(parts, numbers)


def _inline_code_name(tag_name: str) -> str:
    is_variable = not tag_name or tag_name.isdecimal()  # `{0}` is a variable of `str.format`.
    return "v" if is_variable else _LONE_TAGS.get(tag_name, "m")


def _pop_open_tag(open_tags: list[_OpenTag], name: str) -> _OpenTag | None:
    """Remove and return the tag that a closing tag belongs to, if the two are properly nested."""
    if not any(tag.name == name for tag in open_tags):
        return None
    # A tag of the game's own may need no closing, and so does not stand in the way.
    while open_tags[-1].name not in (name, *_HTML_LIKE_TAGS):
        open_tags.pop()
    return open_tags.pop() if open_tags[-1].name == name else None


def _split_with_rubies(text: str, doubles_percent: bool) -> Iterator[tuple[bool, str | Ruby]]:
    position = 0
    if "rt}" in text or "【" in text:  # The pattern is slow, and few texts have a reading.
        for match in _RUBY.finditer(text):
            base = match["enclosed"] or match["single"] or match["bracketed"]
            if is_reading(base, match["notes"] or match["reading"]):
                yield from _split_codes(text[position : match.start()], doubles_percent)
                yield False, Ruby(base, NativeCode("lone", "m", match.start(), match[0]))
                position = match.end()
    yield from _split_codes(text[position:], doubles_percent)


def _split_codes(text: str, doubles_percent: bool) -> Iterator[tuple[bool, str]]:
    """Yield each stretch of unescaped text and each code, with whether it is a code."""
    position = 0
    while match := _ESCAPE_OR_CODE.search(text, position):
        yield False, text[position : match.start()]
        position = _find_bracket_end(text, match.start()) if match[0] == "[" else match.end()
        token = text[match.start() : position]
        if token == "%%" and not doubles_percent:
            yield False, token
        elif token in ("[[", "{{", "%%"):
            yield False, token[0]
        else:
            yield True, token
    yield False, text[position:]


def _find_bracket_end(text: str, start: int) -> int:
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(text, start):
        if match[0] == "[":
            depth += 1
        elif match[0] == "]":
            depth -= 1
        if not depth:
            return match.end()
    return len(text)


def write_text(fragment: TextFragment, text: str, doubles_percent: bool, language: str | None) -> str:
    """Put a fragment's codes back into its translation, and escape the rest."""
    written = ""
    for part in fragment.output_parts(text, language):
        if isinstance(part, NativeCode):
            written += part.native
        else:
            escaped = part.replace("[", "[[").replace("{", "{{")
            written += escaped.replace("%", "%%") if doubles_percent else escaped
    return written


def write_string(fragment: TextFragment, text: str, language: str | None) -> str:
    """Write the translation of an `old` string.

    Ren'Py does not format these with `%`. If the source has format specifiers, the game's own code does,
    and then every other percent sign is doubled.
    """
    unused = Counter(_FORMAT_SPECIFIER.findall(fragment.text.replace("%%", "")))

    def escape_percent(match: re.Match[str]) -> str:
        unused[match[0]] -= 1
        return match[0] if unused[match[0]] >= 0 or match[0] == "%%" else f"%{match[0]}"

    if unused or any(code.native.startswith("%") for code in fragment.codes.values()):
        text = re.sub(rf"%%|{_FORMAT_SPECIFIER.pattern}|%", escape_percent, text)
    return write_text(fragment, text, doubles_percent=False, language=language)
