"""Writing a corpus row by row, in the format that the output's name asks for."""

import csv
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple, TextIO

from dragoman.corpus.pairs import OriginalUnits
from dragoman.errors import DragomanError, FileError
from dragoman.formats.pairs import KEY_PROPERTY
from dragoman.formats.po.writing import build_header, format_comment, format_statement
from dragoman.formats.registry import corpus_spec, format_suffix
from dragoman.formats.tables import escape_formula, write_xlsx
from dragoman.formats.tmx import (
    build_tmx_unit,
    escape_exactly,
    merge_headers,
    relabel_unit,
    serialise_element,
    write_inline_xml,
)
from dragoman.formats.xml.inline_codes import SegmentPart, portable_parts
from dragoman.formats.xml.parsing import XML_LANG, Element
from dragoman.formats.xml.tree import format_attributes
from dragoman.text.compression import is_compressed, uncompressed_name
from dragoman.text.languages import match_language, parse_language
from dragoman.util.options import option
from dragoman.util.storage import atomic_path, atomic_text_file

OUTPUT_FORMATS = ("tmx", "xliff", "po", "tsv", "csv", "xlsx")

# A name with one of these suffixes is more likely a mistake than the prefix of plain files.
_REFUSED_SUFFIXES = (".txt", ".json", ".jsonl", ".xml", ".xls", ".ods", ".html", ".docx", ".srt", ".zip")
# This matches whatever some program takes for the end of a line.
_LINE_BREAK = re.compile(r"\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029\0]")
_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'

# A row has a source, a target, and a value for each extra column.
CorpusRow = Sequence[str]


class CorpusLayout(NamedTuple):
    """The languages and the columns of a corpus that is being written."""

    source: str
    target: str
    extra_columns: Sequence[str] = ()

    @property
    def languages(self) -> tuple[str, str]:
        """Return the source and the target language."""
        return self.source, self.target

    @property
    def column_names(self) -> list[str]:
        """Return a heading for each value of a row."""
        return [self.source, self.target, *self.extra_columns]

    def extra_values(self, row: CorpusRow) -> Iterator[tuple[str, str]]:
        """Pair the name of each extra column with its value in a row."""
        return zip(self.extra_columns, row[2:], strict=True)


def make_layout(source: str, target: str) -> CorpusLayout:
    """Return a layout without extra columns, for two language codes as the user typed them."""
    return CorpusLayout(parse_language(source), parse_language(target))


def corpus_output_files(out: str, layout: CorpusLayout) -> list[Path]:
    """Return the files that an output's name stands for.

    A name with a known suffix is one file, `SRC,TGT` is two plain files, and any other name is a prefix.
    """
    path = Path(out)
    if not out.strip() or path.is_dir() or out.endswith("/"):
        raise DragomanError(
            f"'{out}' is a folder; give {option('-o')} a file such as corpus.tmx, or a prefix for plain files"
        )
    suffix = format_suffix(path)
    if suffix in _XML_WRITERS or suffix in _TEXT_WRITERS or _is_workbook(path):
        return [path]
    if out.count(",") == 1:
        return [Path(name) for name in out.split(",")]
    if (
        corpus_spec(path)
        or suffix in _REFUSED_SUFFIXES
        or match_language(suffix[1:], layout.source) is not None
    ):
        raise FileError(
            path, "cannot be written; end it in .tmx, .xliff, .po, .tsv, .csv or .xlsx, or give a prefix"
        )
    compression = path.suffix if is_compressed(path) else ""
    return [Path(f"{uncompressed_name(path)}.{name}{compression}") for name in layout.column_names]


def can_hold_originals(out: str) -> bool:
    """Tell whether an output's format has room for inline codes and metadata."""
    return format_suffix(Path(out)) in _XML_WRITERS


def write_corpus(
    out: str, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits | None = None
) -> None:
    """Write rows to the file or files that `out` names. They appear only once all rows are written."""
    paths = corpus_output_files(out, layout)
    if len(paths) > 1:
        _write_plain_files(paths, rows)
        return
    [path] = paths
    if _is_workbook(path):
        with atomic_path(path) as staging:
            write_xlsx(staging, layout.column_names, rows, path)
        return
    suffix = format_suffix(path)
    with atomic_text_file(path) as file:
        if suffix in _XML_WRITERS:
            _XML_WRITERS[suffix](file, rows, layout, originals or OriginalUnits())
        else:
            _TEXT_WRITERS[suffix](file, rows, layout)


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _write_plain_files(paths: list[Path], rows: Iterable[CorpusRow]) -> None:
    with ExitStack() as stack:
        files = [stack.enter_context(atomic_text_file(path)) for path in paths]
        for row in rows:
            for file, text in zip(files, row, strict=False):
                line = text if text.isprintable() else _LINE_BREAK.sub(" ", text)
                file.write(f"{line}\n")


def _write_po(file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout) -> None:
    """Write a PO file. Each entry has its number as its context, since a source may come twice."""
    file.write("\n".join([*build_header(layout.source, layout.target), ""]))
    for number, row in enumerate(rows, 1):
        source, target = row[:2]
        lines = [format_comment(f"{name}: {value}", ".") for name, value in layout.extra_values(row)]
        lines.append(f'msgctxt "{number}"')
        lines += format_statement("msgid", source)
        lines += format_statement("msgstr", target)
        file.write("\n".join(["", *lines, ""]))


def _write_delimited(file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout, separator: str) -> None:
    if separator == ",":
        file.write("\ufeff")  # Excel recognises UTF-8 only by the byte order mark.
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow(layout.column_names)
    writer.writerows(
        [escape_formula(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")) for text in row]
        for row in rows
    )


def _write_tmx(
    file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> None:
    """Write TMX 1.4. Extra columns become properties."""
    rows_and_units = _attach_original_units(rows, layout, originals)
    # The header names the source language as the first unit spells it.
    peeked = list(islice(rows_and_units, 1))
    first_unit = next((unit for _, unit in peeked), None)
    header_label = _source_label(first_unit, layout)
    header = merge_headers(originals.headers, header_label)
    file.write(f'{_XML_DECLARATION}<tmx version="1.4">\n{header}\n<body>\n')
    languages = layout.languages
    for row, unit in chain(peeked, rows_and_units):
        xml = build_tmx_unit(languages, _as_parts(row)) if unit is None else serialise_element(unit)
        start_tag, _, rest = xml.partition(">")
        label = _source_label(unit, layout)
        if label != header_label and (unit is None or not unit.get("srclang")):
            start_tag += format_attributes({"srclang": label})
        file.write(f"{start_tag}>")
        for name, value in layout.extra_values(row):
            file.write(f'\n  <prop type="x-{name}">{escape_exactly(value)}</prop>')
        file.write(f"{rest}\n")
    file.write("</body>\n</tmx>\n")


def _write_xliff(
    file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> None:
    """Write XLIFF 1.2. Extra columns become notes."""
    file_attributes = {
        "original": "corpus",
        "datatype": "plaintext",
        "source-language": layout.source,
        "target-language": layout.target,
    }
    file.write(f'{_XML_DECLARATION}<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n')
    file.write(f"<file{format_attributes(file_attributes)}>\n<body>\n")
    for number, (row, unit) in enumerate(_attach_original_units(rows, layout, originals), 1):
        notes = [f"{name}: {value}" for name, value in layout.extra_values(row)]
        if unit is None:
            sides = _as_parts(row)
            key = None
        else:
            sides = [portable_parts(segment, Path()) for segment in unit.iterfind("tuv/seg")]
            key = unit.findtext(f"prop[@type='{KEY_PROPERTY}']")
            notes += [note.text or "" for note in unit.iter("note")]
        code_ids: dict[Hashable, int] = {}  # Both sides share these, so that a code has one id.
        source, target = (write_inline_xml(parts, code_ids, "xliff") for parts in sides)
        file.write(f'<trans-unit id="{number}"{format_attributes({"resname": key})} xml:space="preserve">\n')
        file.write(f'  <source>{source}</source>\n  <target state="translated">{target}</target>\n')
        file.writelines(f"  <note>{escape_exactly(note)}</note>\n" for note in notes)
        file.write("</trans-unit>\n")
    file.write("</body>\n</file>\n</xliff>\n")


def _as_parts(row: CorpusRow) -> list[Sequence[SegmentPart]]:
    """Return a row's source and target as segments without inline codes."""
    source, target = row[:2]
    return [[source], [target]]


def _attach_original_units(
    rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> Iterator[tuple[CorpusRow, Element | None]]:
    """Yield each row with the <tu> element that it was read from, if there is one."""
    for row, original in zip(rows, chain(originals.units, repeat("")), strict=False):
        if not original:
            yield row, None
            continue
        unit = relabel_unit(original, layout.languages)
        for segment, text in zip(unit.iterfind("tuv/seg"), row, strict=False):
            # Cleaning may have undone escapes, so a segment without inline codes takes the row's text.
            if len(segment) == 0 and text.isprintable():
                segment.text = text
        yield row, unit


def _source_label(unit: Element | None, layout: CorpusLayout) -> str:
    if unit is None:
        return layout.source
    return unit.findall("tuv")[0].get(XML_LANG, "")


_XML_WRITERS = {".tmx": _write_tmx, ".xlf": _write_xliff, ".xliff": _write_xliff}
_TEXT_WRITERS: dict[str, Callable[[TextIO, Iterable[CorpusRow], CorpusLayout], None]] = {
    ".po": _write_po,
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
}
