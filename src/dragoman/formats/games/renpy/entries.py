"""Reading and writing the entries of a translation file: blocks of dialogue, and `old` and `new` pairs."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.games.renpy.dialect import Dialect
from dragoman.formats.games.renpy.lexer import (
    LogicalLine,
    parse_python_string,
    parse_say_string,
    quote_python_string,
    quote_say_string,
    read_logical_lines,
)
from dragoman.formats.games.renpy.says import Say, parse_say
from dragoman.formats.games.renpy.script import DialogueBlock, ScriptString
from dragoman.util.paths import StrPath

_HEADER = re.compile(r"translate\s+(\w+)\s+(\w+)\s*:")
_NOT_A_SAY = re.compile(r"(?:voice|play|queue|show|scene|hide|old|new)\b|\$")


class Entry(NamedTuple):
    """A block of dialogue, a pair of strings, or any other statement of a translation file."""

    language: str  # empty for any other statement, such as a style
    identifier: str  # of a block; empty for a pair
    line: int
    span: tuple[int, int]
    source: str | None = None  # None in a block without its comment, or without a say
    target: str | None = None  # None in a block that is not one say
    target_span: tuple[int, int] = (0, 0)  # of the target's literal
    who: str = ""

    @property
    def name(self) -> str:
        """Return what identifies the entry, which Ren'Py allows only once in a language."""
        return self.identifier or string_entry_name(self.source)


def string_entry_name(source: str | None) -> str:
    """Return the `Entry.name` of the pair that translates a string."""
    return f"old {source}"


def read_entries(text: str, path: StrPath) -> Iterator[Entry]:
    """Yield a translation file's entries in order. `path` is for error messages."""
    statement: list[LogicalLine] = []
    for line in read_logical_lines(text, path):
        if line.code and not line.indent:
            yield from _read_statement(statement, path)
            statement = []
        if line.code or statement:
            statement.append(line)
    yield from _read_statement(statement, path)


def render_entries(
    script_name: str,
    language: str,
    blocks: Iterable[DialogueBlock],
    strings: Iterable[ScriptString],
    dialect: Dialect,
) -> str:
    """Write the untranslated entries for a script, in the layout of Ren'Py's own.

    Each entry repeats its source, since Ren'Py would show an empty one as empty.
    """
    script_name = "".join(filter(str.isprintable, script_name))
    sections = [_render_block(script_name, language, block, dialect) for block in blocks]
    pairs = [_render_pair(script_name, string) for string in strings]
    if pairs:
        sections += [f"translate {language} strings:\n", *pairs]
    return "\n".join(sections)


def _render_block(script_name: str, language: str, block: DialogueBlock, dialect: Dialect) -> str:
    statements = list(block.leading_statements)
    if block.say:
        statements.append(block.say.render(quote_say_string(block.text), dialect.clause_order))
    comments = "".join(f"    # {line}\n" for statement in statements for line in statement.split("\n"))
    body = "".join(f"    {statement}\n" for statement in statements)
    return f"# {script_name}:{block.line}\ntranslate {language} {block.identifier}:\n\n{comments}{body}"


def _render_pair(script_name: str, string: ScriptString) -> str:
    literal = quote_python_string(string.text)
    return f"    # {script_name}:{string.line}\n    old {literal}\n    new {literal}\n"


def _read_statement(lines: list[LogicalLine], path: StrPath) -> Iterator[Entry]:
    # An unindented comment at the end belongs to the next statement.
    while lines and not lines[-1].code and not lines[-1].indent:
        lines.pop()
    if not lines:
        return
    header = _HEADER.fullmatch(lines[0].code)
    span = lines[0].start, lines[-1].end
    if not header or header[2] == "python":
        yield Entry("", "", lines[0].number, span)
    elif header[2] == "strings":
        yield from _read_pairs([line for line in lines[1:] if line.code], header[1], path)
    else:
        yield _read_block(lines, Entry(header[1], header[2], lines[0].number, span))


def _read_block(lines: list[LogicalLine], entry: Entry) -> Entry:
    """Add a block's source, which is in a comment, and its target to the entry for its header."""
    comments = (line.comment[1:].strip() for line in lines if line.comment)
    original = next(filter(None, map(_parse_dialogue, comments)), None)
    source = parse_say_string(original.literal) if original else None
    who = original.who if original else ""
    says = []
    for line in lines[1:]:
        if line.code and (say := _parse_dialogue(line.code)):
            says.append((line, say))
    if len(says) != 1 or says[0][1].literal.startswith(('"""', "'''")):
        return entry._replace(source=source, who=who)
    [(line, say)] = says
    start = line.start + say.literal_start
    target = parse_say_string(say.literal)
    target_span = start, start + len(say.literal)
    return Entry(entry.language, entry.identifier, line.number, entry.span, source, target, target_span, who)


def _parse_dialogue(code: str) -> Say | None:
    return None if _NOT_A_SAY.match(code) else parse_say(code)


def _read_pairs(lines: list[LogicalLine], language: str, path: StrPath) -> Iterator[Entry]:
    for old, new in zip_longest(lines[::2], lines[1::2]):
        if new is None or not old.code.startswith("old") or not new.code.startswith("new"):
            raise FileError(path, "each old string needs a new one after it; mend the pair", old.number)
        target_literal = new.code.removeprefix("new").strip()
        yield Entry(
            language=language,
            identifier="",
            line=new.number,
            span=(old.start, new.end),
            source=parse_python_string(old.code.removeprefix("old").strip()),
            target=parse_python_string(target_literal),
            target_span=(new.end - len(target_literal), new.end),
        )
