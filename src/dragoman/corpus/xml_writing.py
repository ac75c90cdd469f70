"""Writing a corpus as TMX or XLIFF, with the tags and metadata that its pairs came with."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TextIO

from dragoman.corpus.pairing import Originals
from dragoman.corpus.rows import Layout, Row
from dragoman.formats.codes import Part, portable_parts
from dragoman.formats.pairs import KEY_PROPERTY
from dragoman.formats.tmx_writing import (
    exact_text,
    inline_xml,
    merged_header,
    new_unit,
    relabelled,
    serialised,
)
from dragoman.formats.xmlfiles import XML_LANG, Element
from dragoman.formats.xmltree import attributes

_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'


def write_tmx(file: TextIO, rows: Iterable[Row], layout: Layout, originals: Originals) -> None:
    """Write TMX 1.4. Further columns become properties."""
    units = _with_units(rows, layout, originals)
    first = list(islice(units, 1))
    source = _source_label(first[0][1] if first else None, layout)
    file.write(f'{_XML}<tmx version="1.4">\n{merged_header(originals.headers, source)}\n<body>\n')
    for row, unit in chain(first, units):
        written = new_unit(layout[:2], [row[:1], row[1:2]]) if unit is None else serialised(unit)
        opening, _, rest = written.partition(">")
        label = _source_label(unit, layout)
        if label != source and (unit is None or not unit.get("srclang")):
            opening += attributes({"srclang": label})
        file.write(f"{opening}>")
        for name, value in layout.named(row):
            file.write(f'\n  <prop type="x-{name}">{exact_text(value)}</prop>')
        file.write(f"{rest}\n")
    file.write("</body>\n</tmx>\n")


def write_xliff(file: TextIO, rows: Iterable[Row], layout: Layout, originals: Originals) -> None:
    """Write XLIFF 1.2. Further columns become notes."""
    described = {
        "original": "corpus",
        "datatype": "plaintext",
        "source-language": layout.source,
        "target-language": layout.target,
    }
    file.write(f'{_XML}<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n')
    file.write(f"<file{attributes(described)}>\n<body>\n")
    for number, (row, unit) in enumerate(_with_units(rows, layout, originals), 1):
        sides: list[Sequence[Part]] = [row[:1], row[1:2]]
        notes = [f"{name}: {value}" for name, value in layout.named(row)]
        key = None
        if unit is not None:
            sides = [portable_parts(segment, Path()) for segment in unit.iterfind("tuv/seg")]
            notes += [note.text or "" for note in unit.iter("note")]
            key = unit.findtext(f"prop[@type='{KEY_PROPERTY}']")
        numbers: dict[Hashable, int] = {}
        source, target = (inline_xml(parts, numbers, "xliff") for parts in sides)
        file.write(f'<trans-unit id="{number}"{attributes({"resname": key})} xml:space="preserve">\n')
        file.write(f'  <source>{source}</source>\n  <target state="translated">{target}</target>\n')
        file.writelines(f"  <note>{exact_text(note)}</note>\n" for note in notes)
        file.write("</trans-unit>\n")
    file.write("</body>\n</file>\n</xliff>\n")


def _with_units(
    rows: Iterable[Row], layout: Layout, originals: Originals
) -> Iterator[tuple[Row, Element | None]]:
    for row, original in zip(rows, chain(originals.units, repeat("")), strict=False):
        if not original:
            yield row, None
            continue
        unit = relabelled(original, layout[:2])
        for segment, text in zip(unit.iterfind("tuv/seg"), row, strict=False):
            if len(segment) == 0 and text.isprintable():  # Cleaning may have undone escapes in it.
                segment.text = text
        yield row, unit


def _source_label(unit: Element | None, layout: Layout) -> str:
    return layout.source if unit is None else unit.findall("tuv")[0].get(XML_LANG, "")
