"""Word documents: the body, with its tables and text boxes, the headers, footers and notes, and drawings."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from dragoman.errors import FileError
from dragoman.formats.document import Document, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.office.direction import Direction, has_right_to_left
from dragoman.formats.office.other_text import Text, attribute, other_texts, skipped_texts, worded_lists
from dragoman.formats.office.paragraph import DRAWING, Paragraph
from dragoman.formats.source import SourceFile, Splicer
from dragoman.formats.xml.parsing import Element, local_name
from dragoman.formats.xml.tree import XmlTree, escape_text
from dragoman.text.compression import check_archive
from dragoman.text.languages import is_right_to_left

_PARTS = ("document.main", "header", "footer", "footnotes", "endnotes")
_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"
_DRAWINGS = re.compile(r".*\.(?:diagramData|diagramDrawing|chart|chartex|chartshapes)\+xml")
_NUMBERING = "word/numbering.xml"
_STORES = {
    "{6C3C8BC8-F283-45AE-878A-BAB7291924A1}": "docProps/core.xml",
    "{6668398D-A668-4E3E-A5EB-62B293D839F1}": "docProps/app.xml",
}
# A control with one of these shows a value or a prompt, and not a text that was written for the document.
_NO_PROSE = ("date", "dropDownList", "comboBox", "checkbox", "picture", "showingPlcHdr")
_NAMES_SOMEBODY = re.compile(r":(?:creator|lastModifiedBy|Manager|Company\w*)(?:\[1\])?$")
_PLAIN_PATH = re.compile(r"(?:/[\w.:-]++(?:\[[0-9]{1,6}\])?){1,30}")
# Word describes a picture by the name of its file, unless a person does better.
_FILE_NAME = re.compile(r"(?i)(?:[a-z]:\\|https?://).*|\S+\.(?:png|jpe?g|gif|bmp|tiff?|[ew]mf|svg)")
_NAMESPACE = re.compile(r"""xmlns:([\w.-]+)=['"]([^'"]+)['"]""")


class DocxDocument(Document):
    """A unit's line is the number of its paragraph."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._members = self._unpack()
        self._trees: dict[str, XmlTree] = {}
        self._slots: list[tuple[str, Paragraph | Text]] = []
        self._numbers: dict[Element, int] = {}
        self._skipped: set[SkippedText] = set()
        self.units = []
        self._worded = self._worded_parts()
        for name in self._worded:
            root = self._tree(name).root
            for element in root.iter(f"{{{root.nsmap.get(root.prefix)}}}p"):
                self._add_paragraph(name, element)
        for name in self._worded:
            self._add_others(name)
        self._check_numbering()
        self.skipped = sorted(self._skipped)

    def _unpack(self) -> dict[str, tuple[zipfile.ZipInfo, bytes]]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.source.data)) as archive:
                check_archive(archive, len(self.source.data), self.source.path, "split it")
                return {member.filename: (member, archive.read(member)) for member in archive.infolist()}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError):
            raise self._damaged() from None

    def _worded_parts(self) -> list[str]:
        overrides = self._tree("[Content_Types].xml").root.findall("{*}Override")
        types = {part.get("PartName", "").lstrip("/"): part.get("ContentType", "") for part in overrides}
        if not any(types[name] == _TYPE.format(_PARTS[0]) for name in types.keys() & self._members):
            raise self._damaged()
        names = sorted(types.keys() & self._members)
        own = [name for kind in _PARTS for name in names if types[name] == _TYPE.format(kind)]
        return own + [name for name in names if _DRAWINGS.fullmatch(types[name])]

    def _tree(self, name: str) -> XmlTree:
        if name not in self._members:
            raise self._damaged()
        if name not in self._trees:
            self._trees[name] = XmlTree(SourceFile(self.source.path / name, self._members[name][1]))
        return self._trees[name]

    def _damaged(self) -> FileError:
        return FileError(
            self.source.path, "is damaged, has a password or is no DOCX file; save it again as .docx"
        )

    def _add_paragraph(self, name: str, element: Element) -> None:
        if local_name(element) == "p":
            self._numbers[element] = len(self._numbers) + 1
        paragraph = Paragraph(self._trees[name], element)
        if paragraph.has_text:
            self._add(name, paragraph)
        if paragraph.has_hidden_text:
            self._skip(element, "hidden text inside a paragraph is not translated")
        if paragraph.has_notes_above:
            self._skip(element, "a note above a word is not translated")

    def _add(self, name: str, slot: Paragraph | Text) -> None:
        self._slots.append((name, slot))
        is_file_name = isinstance(slot, Text) and _FILE_NAME.fullmatch(slot.place.text)
        text = "" if is_file_name else strip_outer_markup(slot.place.text)
        self.units.append(TextUnit(self._number_of(slot.element), text, [slot.place]))

    def _skip(self, element: Element, reason: str) -> None:
        self._skipped.add(SkippedText(self._number_of(element), reason))

    def _number_of(self, element: Element) -> int:
        """Return the number of the paragraph that holds an element, or of the first that its parent holds."""
        around = (
            self._numbers[outer] for outer in (element, *element.iterancestors()) if outer in self._numbers
        )
        holder = next(element.iterancestors("{*}tbl", "{*}sdt"), element)
        inside = (self._numbers[inner] for inner in holder.iter("{*}p") if inner in self._numbers)
        return next(around, None) or next(inside, max(1, len(self._numbers)))

    def _add_others(self, name: str) -> None:
        tree = self._trees[name]
        for control in tree.root.iter("{*}sdt"):
            content = control.find("{*}sdtContent")
            if content is None or _binding(control) is None:
                continue
            if _holds_prose(control) and content.find("{*}r") is not None:
                self._add_paragraph(name, content)
            elif control.find("{*}sdtPr/{*}showingPlcHdr") is not None:
                self._skip(content, "the prompt of an empty property is not translated")
        for element in tree.root.iter(*(f"{{{namespace}}}p" for namespace in DRAWING)):
            self._add_paragraph(name, element)
        for text in other_texts(tree):
            self._add(name, text)
        for element, reason in skipped_texts(tree):
            self._skip(element, reason)

    def _check_numbering(self) -> None:
        lists = worded_lists(self._tree(_NUMBERING)) if _NUMBERING in self._members else set()
        if not lists:
            return
        roots = [self._trees[name].root for name in self._worded]
        styles = {attribute(element, "val") for root in roots for element in root.iter("{*}pStyle")}
        if "word/styles.xml" in self._members:
            defined = self._tree("word/styles.xml").root.iterchildren("{*}style")
            roots += [style for style in defined if attribute(style, "styleId") in styles]
        used = {attribute(element, "val") for root in roots for element in root.iter("{*}numId")}
        if used & lists:
            self._skipped.add(
                SkippedText(1, 'a word in automatic numbers, as in "Chapter 1", is not translated')
            )

    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        has_text = any(isinstance(part, str) and part.strip() for part in unit.fragments[0].parts(texts[0]))
        return has_text and super().accepts(unit, texts)

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        if not translations:
            return self.source.data
        direction = self._direction(language)
        splices = {name: Splicer(self._trees[name].text) for name in self._worded}
        paragraphs = [slot for _, slot in self._slots if isinstance(slot, Paragraph)]
        texts = {paragraph.element: paragraph.plain(paragraph.place.text) for paragraph in paragraphs}
        translated: set[Element] = set()
        for number, translation in translations.items():
            name, slot = self._slots[number]
            text = translation.texts[0]
            if isinstance(slot, Text):
                slot.put(text, splices[name])
                continue
            splices[name].put(*slot.span, partial(slot.render, text, splices[name], language, direction))
            texts[slot.element] = slot.plain(text)
            translated.add(slot.element)
        for name in self._worded:
            if direction:
                _turn(self._trees[name], translated, direction, splices[name])
            self._update_properties(self._trees[name], texts, translated, splices)
        return self._packed(splices)

    def _direction(self, language: str | None) -> Direction | None:
        """Return nothing where neither the source nor the translation runs from right to left."""
        if language is None:
            return None
        if not is_right_to_left(language) and not any(has_right_to_left(unit.source) for unit in self.units):
            return None
        styles = self._members.get("word/styles.xml", (None, b""))[1]
        return Direction(is_right_to_left(language), bool(re.search(rb"<\w+:bidi\b", styles)))

    def _update_properties(
        self,
        tree: XmlTree,
        texts: Mapping[Element, str],
        translated: set[Element],
        splices: dict[str, Splicer],
    ) -> None:
        """Word fills a bound control from its property when it opens the file, so that must follow."""
        for control in tree.root.iter("{*}sdt"):
            binding = _binding(control)
            if binding is None or not _holds_prose(control):
                continue
            inside = list(control.iter("{*}sdtContent", "{*}p"))
            if translated.isdisjoint(inside):
                continue
            lines = [texts[element] for element in inside if element in texts]
            for name, element in self._property(binding):
                extent = self._trees[name].extents[element]
                edits = splices.setdefault(name, Splicer(self._trees[name].text))
                edits.put(extent.content_start, extent.content_end, escape_text("\n".join(lines)))

    def _property(self, binding: Element) -> Iterator[tuple[str, Element]]:
        store = attribute(binding, "storeItemID").upper()
        names = [_STORES[store]] if store in _STORES else []
        for name, (_, data) in self._members.items():
            if name.startswith("customXml/itemProps") and store.encode() in data.replace(b"\0", b"").upper():
                names.append(name.replace("itemProps", "item"))
        path = attribute(binding, "xpath")
        namespaces = dict(_NAMESPACE.findall(attribute(binding, "prefixMappings")))
        if not _PLAIN_PATH.fullmatch(path) or not set(re.findall(r"/([\w.-]+):", path)) <= namespaces.keys():
            return
        for name in filter(self._members.__contains__, names):
            try:
                element = self._tree(name).root.find("/".join([".", *path.split("/")[2:]]), namespaces)
            except (SyntaxError, FileError):  # Word too keeps the control's text if the binding is broken.
                continue
            # Formatted text is stored as a whole document, which is left as it is.
            if element is not None and element.text and not len(element) and "<pkg:" not in element.text:
                yield name, element

    def _packed(self, splices: Mapping[str, Splicer]) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, (member, data) in self._members.items():
                if splices.get(name):
                    tree = self._trees[name]
                    data = tree.source.encode(tree.written(splices[name]))
                archive.writestr(zipfile.ZipInfo(name, member.date_time), data, member.compress_type)
        return packed.getvalue()


def _binding(control: Element) -> Element | None:
    return control.find("{*}sdtPr/{*}dataBinding")


def _holds_prose(control: Element) -> bool:
    binding = _binding(control)
    if binding is None or _NAMES_SOMEBODY.search(attribute(binding, "xpath")):
        return False
    return all(control.find(f"{{*}}sdtPr/{{*}}{name}") is None for name in _NO_PROSE)


def _turn(tree: XmlTree, translated: set[Element], direction: Direction, splices: Splicer) -> None:
    """Give the direction to each paragraph and table that has a translation in it."""
    for element in tree.root.iter("{*}p", "{*}tbl"):
        if translated.isdisjoint(element.iter("{*}p", "{*}sdtContent")):
            continue
        if element.nsmap.get(element.prefix) in DRAWING:
            if local_name(element) == "p":
                direction.turn_drawn_paragraph(tree, element, splices)
        elif local_name(element) == "p":
            direction.turn_paragraph(tree, element, splices)
        else:
            direction.turn_table(tree, element, splices)
