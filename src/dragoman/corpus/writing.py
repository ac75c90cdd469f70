"""Writing pairs as they come, in the format that the output's name asks for."""

import csv
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, repeat
from pathlib import Path
from typing import NamedTuple, TextIO

from dragoman.corpus.pairs import OriginalUnits
from dragoman.errors import DragomanError, FileError
from dragoman.formats.pairs import KEY_PROPERTY
from dragoman.formats.po import writing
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
from dragoman.util.storage import atomic_path, atomic_text_file

OUTPUT_FORMATS = ("tmx", "xliff", "po", "tsv", "csv", "xlsx")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029\0]")
_NO_PREFIX = (".txt", ".json", ".jsonl", ".xml", ".xls", ".ods", ".html", ".docx", ".srt", ".zip")


CorpusRow = Sequence[str]  # a source, a target, and a value for each further column


class CorpusLayout(NamedTuple):
    source: str
    target: str
    extra_columns: Sequence[str] = ()  # the names of further columns

    def extra_values(self, row: CorpusRow) -> Iterator[tuple[str, str]]:
        """Pair the name of each further column with its value in a row."""
        return zip(self.extra_columns, row[2:], strict=True)


def make_layout(source: str, target: str) -> CorpusLayout:
    return CorpusLayout(parse_language(source), parse_language(target))


def corpus_output_files(out: str, layout: CorpusLayout) -> list[Path]:
    """A name of no known format is the prefix of plain files, and `SRC,TGT` names two."""
    path = Path(out)
    if not out.strip() or path.is_dir() or out.endswith("/"):
        raise DragomanError(
            f"'{out}' is a folder; give -o a file such as corpus.tmx, or a prefix for plain files"
        )
    if format_suffix(path) in (*_XML_WRITERS, *_PLAIN_WRITERS) or path.suffix.lower() == ".xlsx":
        return [path]
    if out.count(",") == 1:
        return list(map(Path, out.split(",")))
    if (
        corpus_spec(path)
        or format_suffix(path) in _NO_PREFIX
        or match_language(format_suffix(path)[1:], layout.source) is not None
    ):
        raise FileError(
            path, "cannot be written; end it in .tmx, .xliff, .po, .tsv, .csv or .xlsx, or give a prefix"
        )
    packing = path.suffix * is_compressed(path)
    return [
        Path(f"{uncompressed_name(path)}.{ending}{packing}")
        for ending in (*layout[:2], *layout.extra_columns)
    ]


def can_hold_originals(out: str) -> bool:
    """Tell whether an output's format has room for tags and metadata."""
    return format_suffix(Path(out)) in _XML_WRITERS


def write_corpus(
    out: str, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits | None = None
) -> None:
    """Its files appear only once all of it is written."""
    paths = corpus_output_files(out, layout)
    if len(paths) == 1 and paths[0].suffix.lower() == ".xlsx":
        with atomic_path(paths[0]) as draft:
            write_xlsx(draft, [*layout[:2], *layout.extra_columns], rows, paths[0])
        return
    with ExitStack() as stack:
        files = [stack.enter_context(atomic_text_file(path)) for path in paths]
        if len(files) == 1:
            _write_one_file(files[0], format_suffix(paths[0]), rows, layout, originals or OriginalUnits())
            return
        for row in rows:
            for file, text in zip(files, row, strict=False):
                file.write(f"{text if text.isprintable() else _LINE_BREAK.sub(' ', text)}\n")


def _write_one_file(
    file: TextIO, suffix: str, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> None:
    if suffix in _XML_WRITERS:
        _XML_WRITERS[suffix](file, rows, layout, originals)
    else:
        _PLAIN_WRITERS[suffix](file, rows, layout)


def _write_po(file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout) -> None:
    """Each entry has its number as its context, since a source may come twice."""
    file.write("\n".join([*writing.build_header(layout.source, layout.target), ""]))
    for number, row in enumerate(rows, 1):
        lines = [writing.format_comment(f"{name}: {value}", ".") for name, value in layout.extra_values(row)]
        lines += [
            f'msgctxt "{number}"',
            *writing.format_statement("msgid", row[0]),
            *writing.format_statement("msgstr", row[1]),
        ]
        file.write("\n".join(["", *lines, ""]))


def _write_csv(file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout, separator: str = ",") -> None:
    file.write("\ufeff" * (separator == ","))  # by which Excel knows UTF-8
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow([*layout[:2], *layout.extra_columns])
    writer.writerows(
        [escape_formula(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")) for text in row]
        for row in rows
    )


_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'


def write_tmx(
    file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> None:
    """Write TMX 1.4. Further columns become properties."""
    units = _with_units(rows, layout, originals)
    first = list(islice(units, 1))
    source = _source_label(first[0][1] if first else None, layout)
    file.write(f'{_XML}<tmx version="1.4">\n{merge_headers(originals.headers, source)}\n<body>\n')
    for row, unit in chain(first, units):
        written = build_tmx_unit(layout[:2], [row[:1], row[1:2]]) if unit is None else serialise_element(unit)
        opening, _, rest = written.partition(">")
        label = _source_label(unit, layout)
        if label != source and (unit is None or not unit.get("srclang")):
            opening += format_attributes({"srclang": label})
        file.write(f"{opening}>")
        for name, value in layout.extra_values(row):
            file.write(f'\n  <prop type="x-{name}">{escape_exactly(value)}</prop>')
        file.write(f"{rest}\n")
    file.write("</body>\n</tmx>\n")


def write_xliff(
    file: TextIO, rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> None:
    """Write XLIFF 1.2. Further columns become notes."""
    described = {
        "original": "corpus",
        "datatype": "plaintext",
        "source-language": layout.source,
        "target-language": layout.target,
    }
    file.write(f'{_XML}<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n')
    file.write(f"<file{format_attributes(described)}>\n<body>\n")
    for number, (row, unit) in enumerate(_with_units(rows, layout, originals), 1):
        sides: list[Sequence[SegmentPart]] = [row[:1], row[1:2]]
        notes = [f"{name}: {value}" for name, value in layout.extra_values(row)]
        key = None
        if unit is not None:
            sides = [portable_parts(segment, Path()) for segment in unit.iterfind("tuv/seg")]
            notes += [note.text or "" for note in unit.iter("note")]
            key = unit.findtext(f"prop[@type='{KEY_PROPERTY}']")
        numbers: dict[Hashable, int] = {}
        source, target = (write_inline_xml(parts, numbers, "xliff") for parts in sides)
        file.write(f'<trans-unit id="{number}"{format_attributes({"resname": key})} xml:space="preserve">\n')
        file.write(f'  <source>{source}</source>\n  <target state="translated">{target}</target>\n')
        file.writelines(f"  <note>{escape_exactly(note)}</note>\n" for note in notes)
        file.write("</trans-unit>\n")
    file.write("</body>\n</file>\n</xliff>\n")


def _with_units(
    rows: Iterable[CorpusRow], layout: CorpusLayout, originals: OriginalUnits
) -> Iterator[tuple[CorpusRow, Element | None]]:
    for row, original in zip(rows, chain(originals.units, repeat("")), strict=False):
        if not original:
            yield row, None
            continue
        unit = relabel_unit(original, layout[:2])
        for segment, text in zip(unit.iterfind("tuv/seg"), row, strict=False):
            if len(segment) == 0 and text.isprintable():  # Cleaning may have undone escapes in it.
                segment.text = text
        yield row, unit


def _source_label(unit: Element | None, layout: CorpusLayout) -> str:
    return layout.source if unit is None else unit.findall("tuv")[0].get(XML_LANG, "")


_XML_WRITERS = {".tmx": write_tmx, ".xlf": write_xliff, ".xliff": write_xliff}
_PLAIN_WRITERS: dict[str, Callable[[TextIO, Iterable[CorpusRow], CorpusLayout], None]] = {
    ".po": _write_po,
    ".csv": _write_csv,
    ".tsv": lambda file, rows, layout: _write_csv(file, rows, layout, "\t"),
}
