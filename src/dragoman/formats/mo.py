"""Gettext MO files, the compiled form of PO."""

import struct
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.catalogue import Catalogue, Entry, declared_charset
from dragoman.text.compression import expands_too_far, read_bytes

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
