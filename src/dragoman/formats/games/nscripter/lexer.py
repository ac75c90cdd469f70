"""Splitting an NScripter script into labels, commands and lines of text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.formats.source import SourceFile

STRING = r'"[^"\r\n]*"?|`[^`\r\n]*`?'
_VALUE = rf"(?:{STRING}|\((?:[^()\r\n]|\([^()\r\n]*\))*\)|\*\w+|-?[%$?]*\w+(?:\[[^\]\r\n]*\])*)"
_SUM = rf"{_VALUE}(?:[ \t]*(?:[-+*/]|mod\b)[ \t]*{_VALUE})*"
_TEST = rf"(?:[fl]chk[ \t]*{_VALUE}|{_SUM}[ \t]*[<>=!]{{1,2}}[ \t]*{_SUM})"
_CONDITION = re.compile(
    rf"(?:not)?if\b[ \t]*{_TEST}(?:[ \t]*[&|]{{1,2}}[ \t]*{_TEST})*", re.IGNORECASE | re.ASCII
)
# Arguments go on over the end of a line next to a comma.
_COMMAND = re.compile(rf"([A-Za-z_]\w*)(?:{STRING}|,\s*(?:;[^\r\n]*\s*)*|\s*(?=,)\S|[^:;\r\n])*+", re.ASCII)
_LABEL = re.compile(r"\*+[ \t]*(\w*)", re.ASCII)
_SEPARATORS = re.compile(r"[ \t:~]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_LINE_END = re.compile(r"\r\n?|\n|\Z")
_LANGUAGE_PREFIXES = ("langjp", "langen")  # The rest of such a line applies in one language only.


class Statement(NamedTuple):
    """A span of a script. Several statements may share a line."""

    kind: Literal["label", "command", "text", "comment"]
    start: int
    end: int
    name: str = ""  # of a label or a command, in lower case
    is_conditional: bool = False  # It is text that follows a condition on its line.


def read_statements(source: SourceFile) -> Iterator[Statement]:
    """Yield a script's statements in order. The condition of an `if` is a command by itself."""
    text = source.text
    start = _skip(_SEPARATORS, text, 0)
    is_conditional = False
    while start < len(text):
        if match := _LINE_END.match(text, start):
            end = match.end()
            is_conditional = False
        elif match := _CONDITION.match(text, start):
            end = match.end()
            is_conditional = True
            yield Statement("command", start, end, "if")
        elif text.startswith(_LANGUAGE_PREFIXES, start):
            end = start + len(_LANGUAGE_PREFIXES[0])
            is_conditional = True
        elif match := _COMMAND.match(text, start):
            end = match.end()
            yield Statement("command", start, end, match[1].lower())
        elif match := _LABEL.match(text, start):
            end = match.end()
            yield Statement("label", start, end, match[1].lower())
        else:
            end = _skip(_REST_OF_LINE, text, start)
            yield Statement("comment" if text[start] == ";" else "text", start, end, "", is_conditional)
        start = _skip(_SEPARATORS, text, end)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
