"""Writing pairs as they come, in the format that the output's name asks for."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TextIO

from dragoman.corpus.formats import READERS, format_suffix
from dragoman.documents import po_writing
from dragoman.documents.tables import guarded
from dragoman.documents.workbooks import write_table
from dragoman.documents.xmltree import attributes, xml_text
from dragoman.errors import DragomanError, FileError
from dragoman.storage import appearing, writing_text
from dragoman.text.compression import is_compressed, uncompressed_name
from dragoman.text.languages import fit, parse_language

Row = Sequence[str]  # a source, a target, and a value for each further column

FORMATS = ("tmx", "xliff", "po", "tsv", "csv", "xlsx")
_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
_LINE_BREAK = re.compile(r"\r\n|[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029\0]")
_NO_PREFIX = (".txt", ".json", ".jsonl", ".xml", ".xls", ".ods", ".html", ".docx", ".srt", ".zip")


class Layout(NamedTuple):
    source: str
    target: str
    further: Sequence[str] = ()  # the names of further columns


def layout_of(source: str, target: str) -> Layout:
    return Layout(parse_language(source), parse_language(target))


def files_of(out: str, layout: Layout) -> list[Path]:
    """A name of no known format is the prefix of plain files, and `SRC,TGT` names two."""
    path = Path(out)
    if not out.strip() or path.is_dir() or out.endswith("/"):
        raise DragomanError(
            f"'{out}' is a folder; give -o a file such as corpus.tmx, or a prefix for plain files"
        )
    if format_suffix(path) in _WRITERS or path.suffix.lower() == ".xlsx":
        return [path]
    if out.count(",") == 1:
        return list(map(Path, out.split(",")))
    if (
        format_suffix(path) in (*READERS, *_NO_PREFIX)
        or fit(format_suffix(path)[1:], layout.source) is not None
    ):
        raise FileError(
            path, "cannot be written; end it in .tmx, .xliff, .po, .tsv, .csv or .xlsx, or give a prefix"
        )
    packing = path.suffix * is_compressed(path)
    return [Path(f"{uncompressed_name(path)}.{ending}{packing}") for ending in (*layout[:2], *layout.further)]


def write_corpus(out: str, rows: Iterable[Row], layout: Layout) -> None:
    """Its files appear only once all of it is written."""
    paths = files_of(out, layout)
    if len(paths) == 1 and paths[0].suffix.lower() == ".xlsx":
        with appearing(paths[0]) as draft:
            write_table(draft, [*layout[:2], *layout.further], rows, paths[0])
        return
    with ExitStack() as stack:
        files = [stack.enter_context(writing_text(path)) for path in paths]
        if len(files) == 1:
            _WRITERS[format_suffix(paths[0])](files[0], rows, layout)
            return
        for row in rows:
            for file, text in zip(files, row, strict=False):
                file.write(f"{text if text.isprintable() else _LINE_BREAK.sub(' ', text)}\n")


def _further(row: Row, layout: Layout) -> Iterator[tuple[str, str]]:
    return zip(layout.further, row[2:], strict=True)


def _xml(text: str) -> str:
    return xml_text(text).replace("\r", "&#13;")


def _write_tmx(file: TextIO, rows: Iterable[Row], layout: Layout) -> None:
    header = {"creationtool": "Dragoman", "creationtoolversion": version("dragoman"), "segtype": "sentence"}
    header |= {"o-tmf": "plain", "adminlang": "en", "srclang": layout.source, "datatype": "plaintext"}
    file.write(f'{_XML}<tmx version="1.4">\n<header{attributes(header)}/>\n<body>\n')
    ours, theirs = (f"<tuv{attributes({'xml:lang': language})}>" for language in layout[:2])
    for row in rows:
        properties = "".join(
            f'<prop type="x-{name}">{_xml(value)}</prop>' for name, value in _further(row, layout)
        )
        file.write(f"<tu>{properties}\n  {ours}<seg>{_xml(row[0])}</seg></tuv>\n")
        file.write(f"  {theirs}<seg>{_xml(row[1])}</seg></tuv>\n</tu>\n")
    file.write("</body>\n</tmx>\n")


def _write_xliff(file: TextIO, rows: Iterable[Row], layout: Layout) -> None:
    described = {
        "original": "corpus",
        "datatype": "plaintext",
        "source-language": layout.source,
        "target-language": layout.target,
    }
    file.write(_XML)
    file.write(
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n'
        f"<file{attributes(described)}>\n<body>\n"
    )
    for number, row in enumerate(rows, 1):
        notes = "".join(f"  <note>{name}: {_xml(value)}</note>\n" for name, value in _further(row, layout))
        file.write(f'<trans-unit id="{number}" xml:space="preserve">\n  <source>{_xml(row[0])}</source>\n')
        file.write(f'  <target state="translated">{_xml(row[1])}</target>\n{notes}</trans-unit>\n')
    file.write("</body>\n</file>\n</xliff>\n")


def _write_po(file: TextIO, rows: Iterable[Row], layout: Layout) -> None:
    """Each entry has its number as its context, since a source may come twice."""
    file.write("\n".join([*po_writing.new_header(layout.source, layout.target), ""]))
    for number, row in enumerate(rows, 1):
        lines = [po_writing.comment(f"{name}: {value}", ".") for name, value in _further(row, layout)]
        lines += [
            f'msgctxt "{number}"',
            *po_writing.statement("msgid", row[0]),
            *po_writing.statement("msgstr", row[1]),
        ]
        file.write("\n".join(["", *lines, ""]))


def _write_csv(file: TextIO, rows: Iterable[Row], layout: Layout, separator: str = ",") -> None:
    file.write("\ufeff" * (separator == ","))  # by which Excel knows UTF-8
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    writer.writerow([*layout[:2], *layout.further])
    writer.writerows(
        [guarded(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")) for text in row]
        for row in rows
    )


_WRITERS: dict[str, Callable[[TextIO, Iterable[Row], Layout], None]] = {
    ".tmx": _write_tmx,
    ".xlf": _write_xliff,
    ".xliff": _write_xliff,
    ".po": _write_po,
    ".csv": _write_csv,
    ".tsv": lambda file, rows, layout: _write_csv(file, rows, layout, "\t"),
}
