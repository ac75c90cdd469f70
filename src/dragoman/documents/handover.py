"""A document's segments as a PO or XLIFF file for a translator's own tool, and reading that file back."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dragoman.documents import po_writing
from dragoman.documents.catalogue import declared_charset
from dragoman.documents.document import Unit
from dragoman.documents.inline import SHAPES, Code, Place
from dragoman.documents.po import parse_entries
from dragoman.documents.source import Source
from dragoman.documents.xliff import NO_LANGUAGE
from dragoman.documents.xliff_document import XliffDocument
from dragoman.documents.xmltree import attributes, xml_text
from dragoman.text.placeholders import find_placeholders, tag_pairs

Languages = tuple[str | None, str | None]


class Returned(NamedTuple):
    source: str
    occurrence: int  # among segments with the same source, from 1
    target: str
    finished: bool


def numbered(units: Sequence[Unit]) -> Iterator[tuple[Unit, int]]:
    seen: Counter[str] = Counter()
    for unit in units:
        seen[unit.source] += 1
        yield unit, seen[unit.source]


def _remarks(unit: Unit) -> list[str]:
    form = "" if unit.count is None else f"The plural form for {unit.count}"
    return list(filter(None, [unit.speaker and f"Speaker: {unit.speaker}", unit.note, form]))


def _write_po(name: str, units: Sequence[Unit], languages: Languages) -> str:
    fields = {
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
    }
    fields |= {
        key: tag.replace("-", "_")
        for key, tag in zip(("X-Source-Language", "Language"), languages, strict=True)
        if tag
    }
    lines = ['msgid ""', *po_writing.statement("msgstr", po_writing.with_fields("", fields))]
    for unit, occurrence in numbered(units):
        lines += ["", *(po_writing.comment(remark, ".") for remark in _remarks(unit))]
        lines.append(po_writing.comment(f"{name.replace(' ', '_')}:{unit.line}", ":"))
        lines += [f'msgctxt "{occurrence}"'] * (occurrence > 1)
        lines += [*po_writing.statement("msgid", unit.source), 'msgstr ""']
    return "\n".join([*lines, ""])


def _read_po(source: Source) -> Iterator[Returned]:
    source.declared = declared_charset(source.data)
    for entry in parse_entries([line.text for line in source.lines()], source.path):
        if not entry.is_header:
            occurrence = (
                int(entry.context)
                if entry.context and entry.context.isdecimal() and len(entry.context) < 9
                else 1
            )
            yield Returned(entry.id, occurrence, entry.translations[0], not entry.fuzzy)


def _write_xliff(name: str, units: Sequence[Unit], languages: Languages) -> str:
    described = {"original": name, "datatype": "plaintext", "source-language": languages[0] or NO_LANGUAGE}
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">',
        f"  <file{attributes(described | {'target-language': languages[1]})}>",
        "    <body>",
    ]
    for unit, occurrence in numbered(units):
        # By content, so that a segment keeps its id when others come and go.
        key = f"{zlib.crc32(unit.source.encode()):08x}-{occurrence}"
        lines.append(f'      <trans-unit id="{key}" xml:space="preserve">')
        lines.append(f"        <source>{_with_inline_codes(unit)}</source>")
        lines += [
            *(f"        <note>{xml_text(remark)}</note>" for remark in _remarks(unit)),
            "      </trans-unit>",
        ]
    return "\n".join([*lines, "    </body>", "  </file>", "</xliff>", ""])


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
    for unit in XliffDocument(source).units:
        occurrence = unit.key.partition("\0")[0].rpartition("-")[2]
        ours, theirs = (_with_our_tags(unit.places[0], text) for text in (unit.places[0].text, unit.target))
        yield Returned(
            ours,
            int(occurrence) if occurrence.isdecimal() and len(occurrence) < 9 else 1,
            theirs,
            unit.finished,
        )


def _with_our_tags(place: Place, text: str) -> str:
    def tag(code: Code) -> str:
        element, _ = code.native
        name, _, shape = element.get("id", "").partition("-")
        return SHAPES.get(shape or code.shape, "").format(name) if name else ""

    return "".join(tag(part) if isinstance(part, Code) else part for part in place.parts(text))


class Handover(NamedTuple):
    write: Callable[[str, Sequence[Unit], Languages], str]
    read: Callable[[Source], Iterator[Returned]]


HANDOVERS = {"po": Handover(_write_po, _read_po), "xliff": Handover(_write_xliff, _read_xliff)}
