"""Gettext PO files."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.po.catalogue import Catalogue, Entry, declared_charset
from dragoman.text.compression import expands_too_far, read_bytes
from dragoman.text.decoding import decode
from dragoman.text.lines import split_lines

_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_STATEMENT = re.compile(rf"(msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*((?:{_STRING.pattern}\s*)++)")
_ESCAPE = re.compile(r"((?:\\[0-3]?[0-7]{1,2}|\\x[0-9a-fA-F]{2})+)|\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", '"': '"', "\\": "\\"}
_DEFAULT = re.compile(r'^Default: ?"(.*)"$', re.MULTILINE | re.DOTALL)


@dataclass
class _Statement:
    """A keyword with its strings, and the comments above it."""

    line: int
    keyword: str
    strings: list[str]
    comments: list[str]
    first_line: int
    last_line: int


def read_po(path: Path, encoding: str | None = None) -> Catalogue:
    """Obsolete entries are left out."""
    data = read_bytes(path)
    return Catalogue(parse_entries(split_lines(decode(data, path, encoding, declared_charset(data))), path))


def parse_entries(lines: list[str], path: Path) -> list[Entry]:
    entries: list[Entry] = []
    previous = "msgstr"
    for statement in _statements(lines, path):
        keyword = statement.keyword
        if keyword not in _may_follow(previous):
            problem = f"{keyword} stands where {' or '.join(_may_follow(previous))} belongs; mend the entry"
            raise FileError(path, problem, statement.line)
        if previous.startswith("msgstr") and not keyword.startswith("msgstr"):
            entries.append(_start_entry(statement))
        _fill(entries[-1], keyword, _unescape("".join(statement.strings)))
        entries[-1].lines = range(entries[-1].lines.start, statement.last_line)
        if keyword in ("msgstr", "msgstr[0]"):
            entries[-1].translation_line = statement.line - 1
        previous = keyword
    if not previous.startswith("msgstr"):
        raise FileError(path, "the last entry has no msgstr; is the file cut short?", entries[-1].line)
    return entries


def _statements(lines: list[str], path: Path) -> Iterator[_Statement]:
    statement = None
    comments: list[str] = []
    first_comment = 0
    for number, line in enumerate(map(str.strip, lines), 1):
        if line.startswith("#~"):  # The comments so far were the obsolete entry's.
            comments = []
        elif line.startswith("#"):
            first_comment = first_comment if comments else number
            comments.append(line)
        elif line:
            found = _STATEMENT.fullmatch(line)
            if found and found[1]:
                if statement:
                    yield statement
                statement = _Statement(
                    number, found[1], [], comments, first_comment if comments else number, number
                )
                comments = []
            if not found or not statement:
                raise FileError(
                    path, "not a line of a PO file; check its keyword and quotation marks", number
                )
            statement.strings += _STRING.findall(found[2])
            statement.last_line = number
    if statement:
        yield statement


def _may_follow(keyword: str) -> tuple[str, ...]:
    match keyword:
        case "msgctxt":
            return ("msgid",)
        case "msgid":
            return ("msgstr", "msgid_plural")
        case "msgid_plural":
            return ("msgstr[0]",)
        case "msgstr":
            return ("msgid", "msgctxt")
    return ("msgid", "msgctxt", f"msgstr[{int(keyword[len('msgstr[') : -1]) + 1}]")


def _start_entry(first: _Statement) -> Entry:
    flags = ",".join(comment[2:] for comment in first.comments if comment.startswith("#,"))
    notes = "\n".join(comment[2:].strip() for comment in first.comments if comment.startswith("#."))
    default = _DEFAULT.search(notes)
    return Entry(
        line=first.line,
        # Zope writes a long default as several quoted lines.
        default=_unescape(default[1].replace('"\n"', "")) if default else None,
        flags=[flag.strip() for flag in flags.split(",") if flag.strip()],
        notes=notes,
        lines=range(first.first_line - 1, first.last_line),
    )


def _fill(entry: Entry, keyword: str, text: str) -> None:
    match keyword:
        case "msgctxt":
            entry.context = text
        case "msgid":
            entry.id = text
        case "msgid_plural":
            entry.plural_id = text
        case _:
            entry.translations.append(text)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return _ESCAPED.get(escape[2], escape[0])
    # Numeric escapes stand for bytes, as in C.
    codes = escape[1].split("\\")[1:]
    return bytes(int(c[1:], 16) if c[0] == "x" else int(c, 8) for c in codes).decode(errors="replace")


# Gettext MO files, the compiled form of PO.


_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}
_CONTEXT_END, _FORM_END = "\x04", "\0"


def read_mo(path: Path, encoding: str | None = None) -> Catalogue:
    data = read_bytes(path)
    try:
        order = _BYTE_ORDERS[data[:4]]
        count, ids_at, translations_at = struct.unpack_from(f"{order}3I", data, 8)
        ids, translations = (_strings(data, order, at, count) for at in (ids_at, translations_at))
    except (KeyError, ValueError, struct.error):
        raise FileError(path, "is damaged, or is no MO file; compile it again, or use its PO file") from None
    messages = dict(zip(ids, translations, strict=True))
    charset = declared_charset(messages.get(b"", b"")) or encoding or "utf-8"
    try:
        return Catalogue(
            [_entry(key.decode(charset), text.decode(charset)) for key, text in messages.items()]
        )
    except (LookupError, UnicodeError):
        raise FileError(path, f"is not valid {charset} text; correct its PO file and use that") from None


def _strings(data: bytes, order: str, table_at: int, count: int) -> list[bytes]:
    places = list(struct.iter_unpack(f"{order}2I", data[table_at : table_at + 8 * count]))
    if len(places) != count or any(start + length > len(data) for length, start in places):
        raise ValueError("a string lies outside the file")
    if expands_too_far(len(data), sum(length for length, _ in places)):
        raise ValueError("the strings overlap")
    return [data[start : start + length] for length, start in places]


def _entry(key: str, translations: str) -> Entry:
    context, has_context, ids = key.rpartition(_CONTEXT_END)
    singular, has_plural, plural = ids.partition(_FORM_END)
    return Entry(
        context=context if has_context else None,
        id=singular,
        plural_id=plural if has_plural else None,
        translations=translations.split(_FORM_END),
    )
