"""An NScripter script as a row of labels, commands and lines of text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.formats.source import SourceFile

_STRING = r'"[^"\r\n]*"?|`[^`\r\n]*`?'
_VALUE = rf"(?:{_STRING}|\((?:[^()\r\n]|\([^()\r\n]*\))*\)|\*\w+|-?[%$?]*\w+(?:\[[^\]\r\n]*\])*)"
_SUM = rf"{_VALUE}(?:[ \t]*(?:[-+*/]|mod\b)[ \t]*{_VALUE})*"
_TEST = rf"(?:[fl]chk[ \t]*{_VALUE}|{_SUM}[ \t]*[<>=!]{{1,2}}[ \t]*{_SUM})"
_CONDITION = re.compile(
    rf"(?:not)?if\b[ \t]*{_TEST}(?:[ \t]*[&|]{{1,2}}[ \t]*{_TEST})*", re.IGNORECASE | re.ASCII
)
# Arguments go on over the end of a line next to a comma.
_COMMAND = re.compile(rf"([A-Za-z_]\w*)(?:{_STRING}|,\s*(?:;[^\r\n]*\s*)*|\s*(?=,)\S|[^:;\r\n])*+", re.ASCII)
_LABEL = re.compile(r"\*+[ \t]*(\w*)", re.ASCII)
_BETWEEN = re.compile(r"[ \t:~]*")
_LINE = re.compile(r"[^\r\n]*")
_LINE_END = re.compile(r"\r\n?|\n|\Z")
STRING = re.compile(_STRING)


class Statement(NamedTuple):
    kind: Literal["label", "command", "text", "comment"]
    start: int
    end: int
    name: str = ""
    is_conditional: bool = False


def read_statements(source: SourceFile) -> Iterator[Statement]:
    text, at, is_conditional = source.text, 0, False
    while (at := _end(_BETWEEN, text, at)) < len(text):
        if line_end := _LINE_END.match(text, at):
            at, is_conditional = line_end.end(), False
        elif condition := _CONDITION.match(text, at):
            yield Statement("command", at, at := condition.end(), "if")
            is_conditional = True
        elif text.startswith(("langjp", "langen"), at):
            at, is_conditional = at + len("langjp"), True
        elif command := _COMMAND.match(text, at):
            yield Statement("command", at, at := command.end(), command[1].lower())
        elif label := _LABEL.match(text, at):
            yield Statement("label", at, at := label.end(), label[1].lower())
        else:
            yield Statement(
                "comment" if text[at] == ";" else "text", at, at := _end(_LINE, text, at), "", is_conditional
            )


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at
