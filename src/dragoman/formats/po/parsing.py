"""Parsing gettext's PO files, and the MO files that are compiled from them."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.po.catalogue import Catalogue, PoEntry, declared_charset
from dragoman.text.compression import expands_too_far, read_bytes
from dragoman.text.decoding import decode
from dragoman.text.lines import split_lines

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
# A line has a keyword, unless it continues the line before, and then one or more strings.
_STATEMENT = re.compile(rf"(msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*((?:{_STRING.pattern}\s*)++)")
# The first group is a run of octal and hexadecimal escapes, and the second is any other escaped character.
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{2})+)|\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", '"': '"', "\\": "\\"}
_DEFAULT_COMMENT = re.compile(r'^Default: ?"(.*)"$', re.MULTILINE | re.DOTALL)

_MO_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}  # by the magic number
_MO_CONTEXT_END = "\x04"
_MO_FORM_END = "\0"


@dataclass
class _Statement:
    """A keyword with its strings, and the comments above it. Lines count from 1."""

    line: int
    keyword: str
    strings: list[str]
    comments: list[str]
    first_line: int  # that of its first comment, if it has any
    last_line: int


def read_po(path: Path, encoding: str | None = None) -> Catalogue:
    """Read a PO or POT file, without its obsolete entries."""
    data = read_bytes(path)
    text = decode(data, path, encoding, declared_charset(data))
    return Catalogue(parse_entries(split_lines(text), path))


def parse_entries(lines: list[str], path: Path) -> list[PoEntry]:
    """Parse the lines of a PO file, with the header as an entry. `path` names the file in errors."""
    entries: list[PoEntry] = []
    previous_keyword = "msgstr"
    for statement in _parse_statements(lines, path):
        keyword = statement.keyword
        expected = _keywords_after(previous_keyword)
        if keyword not in expected:
            problem = f"{keyword} stands where {' or '.join(expected)} belongs; mend the entry"
            raise FileError(path, problem, statement.line)
        if previous_keyword.startswith("msgstr") and not keyword.startswith("msgstr"):
            entries.append(_start_entry(statement))
        _add_statement(entries[-1], statement)
        previous_keyword = keyword
    if not previous_keyword.startswith("msgstr"):
        raise FileError(path, "the last entry has no msgstr; is the file cut short?", entries[-1].line)
    return entries


def _parse_statements(lines: list[str], path: Path) -> Iterator[_Statement]:
    statement = None
    comments: list[str] = []
    first_comment_line = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("#~"):  # The comments so far were the obsolete entry's.
            comments = []
        elif line.startswith("#"):
            if not comments:
                first_comment_line = number
            comments.append(line)
        elif line:
            match = _STATEMENT.fullmatch(line)
            if match and match[1]:
                if statement:
                    yield statement
                first_line = first_comment_line if comments else number
                statement = _Statement(number, match[1], [], comments, first_line, number)
                comments = []
            if not match or not statement:
                problem = "not a line of a PO file; check its keyword and quotation marks"
                raise FileError(path, problem, number)
            statement.strings += _STRING.findall(match[2])
            statement.last_line = number
    if statement:
        yield statement


def _keywords_after(keyword: str) -> tuple[str, ...]:
    match keyword:
        case "msgctxt":
            return ("msgid",)
        case "msgid":
            return ("msgstr", "msgid_plural")
        case "msgid_plural":
            return ("msgstr[0]",)
        case "msgstr":
            return ("msgid", "msgctxt")
    form = int(keyword.removeprefix("msgstr[").removesuffix("]"))
    return ("msgid", "msgctxt", f"msgstr[{form + 1}]")


def _start_entry(statement: _Statement) -> PoEntry:
    """Make an entry from the comments above its first statement."""
    flags = ",".join(comment[2:] for comment in statement.comments if comment.startswith("#,"))
    notes = "\n".join(comment[2:].strip() for comment in statement.comments if comment.startswith("#."))
    default = _DEFAULT_COMMENT.search(notes)
    return PoEntry(
        line=statement.line,
        # Zope writes a long default as several quoted lines.
        default=_unescape(default[1].replace('"\n"', "")) if default else None,
        flags=[flag.strip() for flag in flags.split(",") if flag.strip()],
        notes=notes,
        line_indices=range(statement.first_line - 1, statement.last_line),
    )


def _add_statement(entry: PoEntry, statement: _Statement) -> None:
    text = _unescape("".join(statement.strings))
    entry.line_indices = range(entry.line_indices.start, statement.last_line)
    match statement.keyword:
        case "msgctxt":
            entry.context = text
        case "msgid":
            entry.id = text
        case "msgid_plural":
            entry.plural_id = text
        case _:
            if not entry.translations:
                entry.msgstr_index = statement.line - 1
            entry.translations.append(text)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_decode_escape, text) if "\\" in text else text


def _decode_escape(escape: re.Match[str]) -> str:
    numeric_escapes, character = escape.groups()
    if numeric_escapes is None:
        return _ESCAPED.get(character, escape[0])
    # Numeric escapes stand for bytes, as in C.
    codes = numeric_escapes.split("\\")[1:]
    values = (int(code[1:], 16) if code.startswith("x") else int(code, 8) for code in codes)
    return bytes(values).decode(errors="replace")


def read_mo(path: Path, encoding: str | None = None) -> Catalogue:
    """Read a compiled catalogue. `encoding` counts only if its header names none."""
    data = read_bytes(path)
    try:
        byte_order = _MO_BYTE_ORDERS[data[:4]]
        # These follow the magic number and the revision.
        count, ids_offset, translations_offset = struct.unpack_from(f"{byte_order}3I", data, 8)
        ids = _read_string_table(data, byte_order, ids_offset, count)
        translations = _read_string_table(data, byte_order, translations_offset, count)
    except (KeyError, ValueError, struct.error):
        raise FileError(path, "is damaged, or is no MO file; compile it again, or use its PO file") from None
    messages = dict(zip(ids, translations, strict=True))
    charset = declared_charset(messages.get(b"", b"")) or encoding or "utf-8"
    try:
        entries = [
            _parse_mo_entry(key.decode(charset), text.decode(charset)) for key, text in messages.items()
        ]
    except (LookupError, UnicodeError):
        raise FileError(path, f"is not valid {charset} text; correct its PO file and use that") from None
    return Catalogue(entries)


def _read_string_table(data: bytes, byte_order: str, offset: int, count: int) -> list[bytes]:
    """Read the strings of a table that has a length and an offset, of four bytes each, for each string."""
    table = list(struct.iter_unpack(f"{byte_order}2I", data[offset : offset + 8 * count]))
    if len(table) != count or any(start + length > len(data) for length, start in table):
        raise ValueError("a string lies outside the file")
    if expands_too_far(len(data), sum(length for length, _ in table)):
        raise ValueError("the strings overlap")
    return [data[start : start + length] for length, start in table]


def _parse_mo_entry(key: str, translations: str) -> PoEntry:
    context, has_context, ids = key.rpartition(_MO_CONTEXT_END)
    singular, has_plural, plural = ids.partition(_MO_FORM_END)
    return PoEntry(
        context=context if has_context else None,
        id=singular,
        plural_id=plural if has_plural else None,
        translations=translations.split(_MO_FORM_END),
    )
