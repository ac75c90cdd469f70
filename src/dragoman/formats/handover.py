"""Segments as a PO, XLIFF or XLSX file for a translator's own tool, and reading that file back."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats import po_writing
from dragoman.formats.catalogue import declared_charset
from dragoman.formats.document import Unit, core_of
from dragoman.formats.games.renpy.languages import language_of
from dragoman.formats.inline import SHAPES, Code, Place
from dragoman.formats.po import parse_entries
from dragoman.formats.registry import document_spec
from dragoman.formats.sheet import Record, read_records, write_workbook
from dragoman.formats.source import Source
from dragoman.formats.tables import read_tables
from dragoman.formats.xliff import NO_LANGUAGE
from dragoman.formats.xliff_document import XliffDocument
from dragoman.formats.xmltree import attributes, xml_text
from dragoman.markup.grammar import find_placeholders, tag_pairs
from dragoman.text.languages import label_language
from dragoman.text.lines import normalise

Languages = tuple[str | None, str | None]


class Setting(NamedTuple):
    """What tells a segment from its repetitions when the document has changed."""

    total: int = 0  # of segments with its source, or 0 if that is unknown
    before: str = ""  # a checksum of the neighbour's source
    after: str = ""


class Returned(NamedTuple):
    source: str
    occurrence: int  # among segments with the same source, from 1
    target: str
    finished: bool
    draft: str = ""  # the translation that was handed over for proofreading
    language: str | None = None
    line: int = 0
    is_approved: bool = False
    suggestion: str = ""  # what a model wrote into a sheet
    flags: str = ""  # those that its translator could see
    setting: Setting = Setting()
    is_in_order: bool = True  # whether the file keeps the order of the document


class Handed(NamedTuple):
    file: str
    unit: Unit
    occurrence: int = 1
    state: str = ""
    flags: str = ""
    setting: Setting = Setting()


def numbered(rows: Sequence[Handed]) -> list[Handed]:
    """Give each row its setting, and its number among those with the same source."""
    seen: Counter[str] = Counter()
    result = []
    for row, setting in zip(rows, settings_of([row.unit.source for row in rows]), strict=True):
        seen[row.unit.source] += 1
        result.append(row._replace(occurrence=seen[row.unit.source], setting=setting))
    return result


def settings_of(sources: Sequence[str]) -> list[Setting]:
    """Give the setting of each of a document's segments."""
    texts = list(map(normalise, sources))
    totals = Counter(texts)
    sums = [f"{zlib.crc32(text.encode(errors='replace')):08x}" for text in ("", *texts, "")]
    return [Setting(totals[text], sums[at], sums[at + 2]) for at, text in enumerate(texts)]


def _setting(written: str) -> Setting:
    found = re.fullmatch(r"(\d{1,8}) (\w+) (\w+)", written.strip())
    return Setting(int(found[1]), found[2], found[3]) if found else Setting()


def _occurrence(written: str | None) -> int:
    return int(written) if written and written.isdecimal() and len(written) < 9 else 1


def _remarks(unit: Unit) -> list[str]:
    form = "" if unit.count is None else f"The plural form for {unit.count}"
    told = [
        unit.speaker and f"Speaker: {unit.speaker}",
        unit.scene and f"Scene: {unit.scene}",
        unit.note,
        form,
    ]
    return list(filter(None, told))


def _write_po(name: str, handed: Sequence[Handed], languages: Languages) -> bytes:
    lines = po_writing.new_header(*languages)
    for file, unit, occurrence, *_ in handed:
        lines += ["", *(po_writing.comment(remark, ".") for remark in _remarks(unit))]
        lines.append(po_writing.comment(f"{file.replace(' ', '_')}:{unit.line}", ":"))
        lines += [f'msgctxt "{occurrence}"'] * (occurrence > 1)
        lines += [*po_writing.statement("msgid", unit.source), 'msgstr ""']
    return "\n".join([*lines, ""]).encode(errors="replace")


def _read_po(source: Source) -> Iterator[Returned]:
    source.declared_encoding = declared_charset(source.data)
    language = None
    for entry in parse_entries([line.text for line in source.lines()], source.path):
        if entry.is_header:
            stated = re.search(r"(?m)^Language: *(\S+)", entry.translations[0])
            language = label_language(stated[1]) if stated else None
        else:
            yield Returned(
                entry.id,
                _occurrence(entry.context),
                entry.translations[0],
                not entry.fuzzy,
                language=language,
                line=entry.line or 0,
                is_approved=not entry.fuzzy,
            )


def _write_xliff(name: str, handed: Sequence[Handed], languages: Languages) -> bytes:
    described = {"original": name, "datatype": "plaintext", "source-language": languages[0] or NO_LANGUAGE}
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">',
        f"  <file{attributes(described | {'target-language': languages[1]})}>",
        "    <body>",
    ]
    for _, unit, occurrence, *_ in handed:
        # By content, so that a segment keeps its id when others come and go.
        key = f"{zlib.crc32(unit.source.encode()):08x}-{occurrence}"
        lines.append(f'      <trans-unit id="{key}" xml:space="preserve">')
        lines.append(f"        <source>{_with_inline_codes(unit)}</source>")
        lines += [
            *(f"        <note>{xml_text(remark)}</note>" for remark in _remarks(unit)),
            "      </trans-unit>",
        ]
    return "\n".join([*lines, "    </body>", "  </file>", "</xliff>", ""]).encode(errors="replace")


def _with_inline_codes(unit: Unit) -> str:
    """A code's id spells our tag: `b1` for a pair, and else `b1-open`, `b1-close` or `m2-lone`."""
    codes = unit.places[0].codes
    pieces = [piece for piece in find_placeholders(unit.source) if piece.text in codes]
    pairs = tag_pairs(pieces)
    written: list[str] = []
    closing, at = set(pairs.values()), 0
    for number, piece in enumerate(pieces):
        name = piece.text.strip("</>")
        lone = f'<x id="{name}-{codes[piece.text].shape}"/>'
        written += (
            xml_text(unit.source[at : piece.start]),
            f'<g id="{name}">' if number in pairs else "</g>" if number in closing else lone,
        )
        at = piece.end
    return "".join([*written, xml_text(unit.source[at:])])


def _read_xliff(source: Source) -> Iterator[Returned]:
    document = XliffDocument(source)
    language = document.languages[1] and label_language(document.languages[1])
    for unit in document.units:
        occurrence = unit.key.partition("\0")[0].rpartition("-")[2]
        ours, theirs = (_with_our_tags(unit.places[0], text) for text in (unit.places[0].text, unit.target))
        yield Returned(
            ours,
            _occurrence(occurrence),
            theirs,
            unit.finished,
            language=language,
            line=unit.line,
            is_approved=unit.finished,
        )


def _with_our_tags(place: Place, text: str) -> str:
    def tag(code: Code) -> str:
        element, _ = code.native
        name, _, shape = element.get("id", "").partition("-")
        return SHAPES.get(shape or code.shape, "").format(name) if name else ""

    return "".join(tag(part) if isinstance(part, Code) else part for part in place.parts(text))


def _write_sheet(name: str, handed: Sequence[Handed], languages: Languages) -> bytes:
    records = (
        Record(
            file,
            str(unit.line),
            unit.scene,
            unit.speaker,
            unit.source,
            draft,
            str(occurrence),
            draft,
            "",
            state,
            flags,
            setting=" ".join(map(str, setting)) if setting.total > 1 else "",
        )
        for file, unit, occurrence, state, flags, setting in handed
        for draft in [core_of(unit.target)]
    )
    return write_workbook(records, name)


def _read_sheet(source: Source) -> Iterator[Returned]:
    for line, record in read_records(read_tables(source.path), source.path):
        folder = re.search(r"(?:^|/)tl/(\w+)/", record.file)
        yield Returned(
            record.source,
            _occurrence(record.occurrence),
            record.translation,
            finished=True,
            draft=record.draft,
            language=language_of(folder[1]) if folder else None,
            line=line,
            is_approved=record.is_approved,
            suggestion=record.suggestion,
            flags=record.flags,
            setting=_setting(record.setting),
            is_in_order=False,
        )


class ExchangeFormat(NamedTuple):
    """How `extract` writes a file of one format, and how `insert` reads it back."""

    write: Callable[[str, Sequence[Handed], Languages], bytes]
    read: Callable[[Source], Iterator[Returned]]
    has_drafts: bool = False  # It can show existing translations for proofreading.


PO_EXCHANGE = ExchangeFormat(_write_po, _read_po)
XLIFF_EXCHANGE = ExchangeFormat(_write_xliff, _read_xliff)
SHEET_EXCHANGE = ExchangeFormat(_write_sheet, _read_sheet, has_drafts=True)


def find_exchange(path: Path) -> tuple[str, ExchangeFormat]:
    """Return the name of the format that a file's suffix asks for, and how segments travel in it."""
    spec = document_spec(path)
    if spec is None or spec.exchange is None:
        raise FileError(path, "segments travel as .po, .xliff or .xlsx; give it one of those endings")
    return spec.name, resolve_name(spec.exchange)


def find_returned_exchange(path: Path) -> tuple[str, ExchangeFormat]:
    """Do as `find_exchange` for a file that has come back, which may be a sheet saved as CSV or TSV."""
    is_saved_sheet = path.suffix.lower() in (".csv", ".tsv")
    return find_exchange(path.with_suffix(".xlsx") if is_saved_sheet else path)
