"""The entries of a translation file: blocks of dialogue, and `old` and `new` pairs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.renpy.lexer import Logical, logical_lines, python_value, said
from dragoman.formats.games.renpy.says import parse_say
from dragoman.util.paths import StrPath

_HEADER = re.compile(r"translate\s+(\w+)\s+(\w+)\s*:")
_NO_SAY = re.compile(r"(?:voice|play|queue|show|scene|hide|old|new)\b|\$")


class Entry(NamedTuple):
    language: str  # empty for any other statement, such as a style
    identifier: str  # of a block; empty for a pair
    line: int
    span: tuple[int, int]
    source: str | None = None  # None in a block without its comment, or without a say
    target: str | None = None  # None in a block that is not one say
    literal: tuple[int, int] = (0, 0)  # of the target
    who: str = ""

    @property
    def name(self) -> str:
        """Ren'Py allows each only once in a language."""
        return self.identifier or f"old {self.source}"


def read_entries(text: str, name: StrPath) -> Iterator[Entry]:
    statement: list[Logical] = []
    for logical in logical_lines(text, name):
        if logical.code and not logical.indent:
            yield from _entries_of(statement, name)
            statement = []
        if logical.code or statement:
            statement.append(logical)
    yield from _entries_of(statement, name)


def _entries_of(lines: list[Logical], name: StrPath) -> Iterator[Entry]:
    while lines and not lines[-1].code and not lines[-1].indent:
        lines.pop()
    if not lines:
        return
    header, span = _HEADER.fullmatch(lines[0].code), (lines[0].start, lines[-1].end)
    if not header or header[2] == "python":
        yield Entry("", "", lines[0].line, span)
    elif header[2] == "strings":
        yield from _pairs([one for one in lines[1:] if one.code], header[1], name)
    else:
        yield _block(lines, Entry(header[1], header[2], lines[0].line, span))


def _block(lines: list[Logical], entry: Entry) -> Entry:
    comments = (one.comment[1:].strip() for one in lines if one.comment)
    original = next((say for code in comments if not _NO_SAY.match(code) and (say := parse_say(code))), None)
    says = [
        (one, say)
        for one in lines[1:]
        if one.code and not _NO_SAY.match(one.code) and (say := parse_say(one.code))
    ]
    source, who = (said(original.literal), original.who) if original else (None, "")
    if len(says) != 1 or says[0][1].literal.startswith(('"""', "'''")):
        return entry._replace(source=source, who=who)
    [(logical, say)] = says
    literal = logical.start + say.start, logical.start + say.start + len(say.literal)
    return Entry(
        entry.language, entry.identifier, logical.line, entry.span, source, said(say.literal), literal, who
    )


def _pairs(lines: list[Logical], language: str, name: StrPath) -> Iterator[Entry]:
    for old, new in zip(lines[::2], [*lines[1::2], None], strict=False):
        if new is None or not old.code.startswith("old") or not new.code.startswith("new"):
            raise FileError(name, "each old string needs a new one after it; mend the pair", old.line)
        source, target = (python_value(one.code[3:].strip()) for one in (old, new))
        yield Entry(
            language,
            "",
            new.line,
            (old.start, new.end),
            source,
            target,
            (new.end - len(new.code[3:].lstrip()), new.end),
        )
