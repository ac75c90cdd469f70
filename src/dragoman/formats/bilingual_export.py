"""Segments as a PO, XLIFF or XLSX file for a translator's own tool, and reading that file back."""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.document import TextUnit, strip_outer_markup
from dragoman.formats.games.renpy.languages import renpy_language_code
from dragoman.formats.inline import TAG_TEMPLATES, NativeCode, TextFragment
from dragoman.formats.office.review_sheet import Record, read_records, write_workbook
from dragoman.formats.po import writing
from dragoman.formats.po.catalogue import declared_charset
from dragoman.formats.po.parsing import parse_entries
from dragoman.formats.registry import document_spec
from dragoman.formats.source import SourceFile
from dragoman.formats.tables import read_tables
from dragoman.formats.xliff.document import XliffDocument
from dragoman.formats.xliff.segments import NO_LANGUAGE
from dragoman.formats.xml.tree import escape_text, format_attributes
from dragoman.markup.grammar import find_placeholders, find_tag_pairs
from dragoman.text.languages import parse_language_label
from dragoman.text.lines import normalise

Languages = tuple[str | None, str | None]


class RepeatContext(NamedTuple):
    """What tells a segment from its repetitions when the document has changed."""

    total: int = 0  # of segments with its source, or 0 if that is unknown
    before: str = ""  # a checksum of the neighbour's source
    after: str = ""


class ReturnedSegment(NamedTuple):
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
    repeat_context: RepeatContext = RepeatContext()
    is_in_order: bool = True  # whether the file keeps the order of the document


class ExportedSegment(NamedTuple):
    file: str
    unit: TextUnit
    occurrence: int = 1
    state: str = ""
    flags: str = ""
    repeat_context: RepeatContext = RepeatContext()


def number_repeats(rows: Sequence[ExportedSegment]) -> list[ExportedSegment]:
    """Give each row its setting, and its number among those with the same source."""
    seen: Counter[str] = Counter()
    result = []
    for row, setting in zip(rows, find_repeat_contexts([row.unit.source for row in rows]), strict=True):
        seen[row.unit.source] += 1
        result.append(row._replace(occurrence=seen[row.unit.source], repeat_context=setting))
    return result


def find_repeat_contexts(sources: Sequence[str]) -> list[RepeatContext]:
    """Give the setting of each of a document's segments."""
    texts = list(map(normalise, sources))
    totals = Counter(texts)
    sums = [f"{zlib.crc32(text.encode(errors='replace')):08x}" for text in ("", *texts, "")]
    return [RepeatContext(totals[text], sums[at], sums[at + 2]) for at, text in enumerate(texts)]


def _setting(written: str) -> RepeatContext:
    found = re.fullmatch(r"(\d{1,8}) (\w+) (\w+)", written.strip())
    return RepeatContext(int(found[1]), found[2], found[3]) if found else RepeatContext()


def _occurrence(written: str | None) -> int:
    return int(written) if written and written.isdecimal() and len(written) < 9 else 1


def _remarks(unit: TextUnit) -> list[str]:
    form = "" if unit.count is None else f"The plural form for {unit.count}"
    told = [
        unit.speaker and f"Speaker: {unit.speaker}",
        unit.scene and f"Scene: {unit.scene}",
        unit.note,
        form,
    ]
    return list(filter(None, told))


def _write_po(name: str, handed: Sequence[ExportedSegment], languages: Languages) -> bytes:
    lines = writing.build_header(*languages)
    for file, unit, occurrence, *_ in handed:
        lines += ["", *(writing.format_comment(remark, ".") for remark in _remarks(unit))]
        lines.append(writing.format_comment(f"{file.replace(' ', '_')}:{unit.line}", ":"))
        lines += [f'msgctxt "{occurrence}"'] * (occurrence > 1)
        lines += [*writing.format_statement("msgid", unit.source), 'msgstr ""']
    return "\n".join([*lines, ""]).encode(errors="replace")


def _read_po(source: SourceFile) -> Iterator[ReturnedSegment]:
    source.declared_encoding = declared_charset(source.data)
    language = None
    for entry in parse_entries([line.text for line in source.lines()], source.path):
        if entry.is_header:
            stated = re.search(r"(?m)^Language: *(\S+)", entry.translations[0])
            language = parse_language_label(stated[1]) if stated else None
        else:
            yield ReturnedSegment(
                entry.id,
                _occurrence(entry.context),
                entry.translations[0],
                not entry.fuzzy,
                language=language,
                line=entry.line or 0,
                is_approved=not entry.fuzzy,
            )


def _write_xliff(name: str, handed: Sequence[ExportedSegment], languages: Languages) -> bytes:
    described = {"original": name, "datatype": "plaintext", "source-language": languages[0] or NO_LANGUAGE}
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">',
        f"  <file{format_attributes(described | {'target-language': languages[1]})}>",
        "    <body>",
    ]
    for _, unit, occurrence, *_ in handed:
        # By content, so that a segment keeps its id when others come and go.
        key = f"{zlib.crc32(unit.source.encode()):08x}-{occurrence}"
        lines.append(f'      <trans-unit id="{key}" xml:space="preserve">')
        lines.append(f"        <source>{_with_inline_codes(unit)}</source>")
        lines += [
            *(f"        <note>{escape_text(remark)}</note>" for remark in _remarks(unit)),
            "      </trans-unit>",
        ]
    return "\n".join([*lines, "    </body>", "  </file>", "</xliff>", ""]).encode(errors="replace")


def _with_inline_codes(unit: TextUnit) -> str:
    """A code's id spells our tag: `b1` for a pair, and else `b1-open`, `b1-close` or `m2-lone`."""
    codes = unit.fragments[0].codes
    pieces = [piece for piece in find_placeholders(unit.source) if piece.text in codes]
    pairs = find_tag_pairs(pieces)
    written: list[str] = []
    closing, at = set(pairs.values()), 0
    for number, piece in enumerate(pieces):
        name = piece.text.strip("</>")
        lone = f'<x id="{name}-{codes[piece.text].shape}"/>'
        written += (
            escape_text(unit.source[at : piece.start]),
            f'<g id="{name}">' if number in pairs else "</g>" if number in closing else lone,
        )
        at = piece.end
    return "".join([*written, escape_text(unit.source[at:])])


def _read_xliff(source: SourceFile) -> Iterator[ReturnedSegment]:
    document = XliffDocument(source)
    language = document.languages[1] and parse_language_label(document.languages[1])
    for unit in document.units:
        occurrence = unit.key.partition("\0")[0].rpartition("-")[2]
        ours, theirs = (
            _with_our_tags(unit.fragments[0], text) for text in (unit.fragments[0].text, unit.target)
        )
        yield ReturnedSegment(
            ours,
            _occurrence(occurrence),
            theirs,
            unit.finished,
            language=language,
            line=unit.line,
            is_approved=unit.finished,
        )


def _with_our_tags(place: TextFragment, text: str) -> str:
    def tag(code: NativeCode) -> str:
        element, _ = code.native
        name, _, shape = element.get("id", "").partition("-")
        return TAG_TEMPLATES.get(shape or code.shape, "").format(name) if name else ""

    return "".join(tag(part) if isinstance(part, NativeCode) else part for part in place.parts(text))


def _write_sheet(name: str, handed: Sequence[ExportedSegment], languages: Languages) -> bytes:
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
        for draft in [strip_outer_markup(unit.target)]
    )
    return write_workbook(records, name)


def _read_sheet(source: SourceFile) -> Iterator[ReturnedSegment]:
    for line, record in read_records(read_tables(source.path), source.path):
        folder = re.search(r"(?:^|/)tl/(\w+)/", record.file)
        yield ReturnedSegment(
            record.source,
            _occurrence(record.occurrence),
            record.translation,
            finished=True,
            draft=record.draft,
            language=renpy_language_code(folder[1]) if folder else None,
            line=line,
            is_approved=record.is_approved,
            suggestion=record.suggestion,
            flags=record.flags,
            repeat_context=_setting(record.setting),
            is_in_order=False,
        )


class ExchangeFormat(NamedTuple):
    """How `extract` writes a file of one format, and how `insert` reads it back."""

    write: Callable[[str, Sequence[ExportedSegment], Languages], bytes]
    read: Callable[[SourceFile], Iterator[ReturnedSegment]]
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
