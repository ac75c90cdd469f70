"""Word documents: the body, with its tables and text boxes, and the headers, footers and notes."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from functools import partial

from dragoman.documents.document import Document, Translation, Unit, core_of
from dragoman.documents.docx_paragraph import Paragraph
from dragoman.documents.source import Source, Splices
from dragoman.documents.xmltree import XmlTree
from dragoman.errors import FileError
from dragoman.text.compression import check_archive

_PARTS = ("document.main", "header", "footer", "footnotes", "endnotes")
_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"


class Docx(Document):
    """A unit's line is the number of its paragraph."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._members = self._unpack()
        self._trees = {name: self._tree(name) for name in self._worded_parts()}
        self._paragraphs: list[tuple[str, Paragraph]] = []
        self.units = []
        every = (
            (name, tree, element)
            for name, tree in self._trees.items()
            for element in tree.root.iter(f"{{{tree.root.nsmap.get(tree.root.prefix)}}}p")
        )
        for number, (name, tree, element) in enumerate(every, 1):
            if (paragraph := Paragraph(tree, element)).has_text:
                self._paragraphs.append((name, paragraph))
                self.units.append(Unit(number, core_of(paragraph.place.text), [paragraph.place]))

    def _unpack(self) -> dict[str, tuple[zipfile.ZipInfo, bytes]]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.source.data)) as archive:
                check_archive(archive, len(self.source.data), self.source.path, "split it")
                return {member.filename: (member, archive.read(member)) for member in archive.infolist()}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
            raise self._damaged() from None

    def _worded_parts(self) -> list[str]:
        overrides = self._tree("[Content_Types].xml").root.findall("{*}Override")
        parts = [
            [
                one.get("PartName", "").lstrip("/")
                for one in overrides
                if one.get("ContentType") == _TYPE.format(kind)
            ]
            for kind in _PARTS
        ]
        if not parts[0]:
            raise self._damaged()
        return [
            name for names in parts for name in sorted(names) if name in self._members or names is parts[0]
        ]

    def _tree(self, name: str) -> XmlTree:
        if name not in self._members:
            raise self._damaged()
        return XmlTree(Source(self.source.path / name, self._members[name][1]))

    def _damaged(self) -> FileError:
        return FileError(
            self.source.path, "is damaged, has a password or is no DOCX file; save it again as .docx"
        )

    def write(self, translations: Mapping[int, Translation], language: str | None) -> bytes:
        if not translations:
            return self.source.data
        splices = {name: Splices(tree.text) for name, tree in self._trees.items()}
        for number, translation in translations.items():
            name, paragraph = self._paragraphs[number]
            splices[name].put(
                *paragraph.span, partial(paragraph.render, translation.places[0], splices[name])
            )
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, (member, data) in self._members.items():
                tree = self._trees.get(name)
                written = tree.source.encode(tree.written(splices[name])) if tree else data
                archive.writestr(zipfile.ZipInfo(name, member.date_time), written, member.compress_type)
        return packed.getvalue()
