"""Translating an XLIFF 1.2 or 2.x file."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Self

from dragoman.documents import xliff
from dragoman.documents.codes import inline_parts
from dragoman.documents.document import Bilingual, Match, Translation, Unit
from dragoman.documents.inline import Code, Place, tagged
from dragoman.documents.source import Source, Splices
from dragoman.documents.xmlfiles import Element, check_root, line_of, local_name
from dragoman.documents.xmltree import XmlTree, attributes, xml_text
from dragoman.markup.wrapping import join_lines, visible

_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"
_NAMING = ("id", "resname", "name")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class _Segment(NamedTuple):
    element: Element  # a <trans-unit> of version 1, or a <segment> of version 2
    source: Element
    target: Element | None

    @property
    def is_version_1(self) -> bool:
        return local_name(self.element) == "trans-unit"


class XliffDocument(Bilingual):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._tree = XmlTree(source)
        check_root(self._tree.root, "xliff", source.path)
        self._segments = list(self._find_segments())
        self.units = list(map(self._read_unit, self._segments))
        # Ids are often only a numbering, which moves when a unit is added. So they count only among repeats.
        repeats = Counter(unit.places[0].text for unit in self.units)
        self.units = [
            unit if repeats[unit.places[0].text] > 1 else replace(unit, key=f"\0{unit.places[0].text}")
            for unit in self.units
        ]
        first = [segment.element for segment in self._segments[:1]] or [self._tree.root]
        self.languages = xliff.languages_of(first[0])

    def _find_segments(self) -> Iterator[_Segment]:
        for element in self._tree.root.iter("{*}trans-unit", "{*}segment"):
            source = next(
                (
                    found
                    for name in ("{*}seg-source", "{*}source")
                    if (found := element.find(name)) is not None
                ),
                None,
            )
            if source is not None and xliff.is_for_translating(element):
                targets = element.findall("{*}target")
                yield _Segment(element, source, targets[-1] if targets else None)

    def _read_unit(self, segment: _Segment) -> Unit:
        element, source, target = segment
        numbers: dict[Hashable, int] = {}
        place = tagged(inline_parts(source, self.source.path), numbers)
        written = "" if target is None else tagged(inline_parts(target, self.source.path), numbers).text
        is_copy = written == place.text and target is not None and xliff.is_untranslated(element, target)
        has_target = (
            written.strip() and not is_copy and (visible(written).strip() or not visible(place.text).strip())
        )
        ids = [one.get("original") or one.get("id") or "" for one in (element, *element.iterancestors())]
        notes = (element if segment.is_version_1 else next(element.iterancestors())).iter("{*}note")
        # Line breaks that come with an indent are only the file's layout.
        is_indented = ("\n " in place.text or "\n\t" in place.text) and xliff.inherited(
            source, _XML_SPACE
        ) != "preserve"
        return Unit(
            line_of(source),
            join_lines(place.text.strip().split("\n")) if is_indented else place.text.strip(),
            [place],
            note=" ".join(note.text or "" for note in notes),
            key="\0".join([*ids, place.text]),
            target=written if has_target else "",
            finished=bool(has_target) and target is not None and xliff.is_finished(element, target),
            context=xliff.resource_name(element),
        )

    def lay_out(self, unit: Unit, translation: str) -> list[str]:
        text = unit.places[0].text
        return [text[: len(text) - len(text.lstrip())] + translation.strip() + text[len(text.rstrip()) :]]

    def write(self, translations: Mapping[int, Translation], language: str | None) -> bytes:
        splices = Splices(self._tree.text)
        offers: dict[Element, list[str]] = {}
        for number, translation in translations.items():
            segment, match = self._segments[number], translation.match
            content = self._content(self.units[number].places[0], translation.places[0])
            if segment.is_version_1:
                state = "translated" if translation.finished else "needs-review-translation"
                qualifier = "leveraged-tm" if translation.finished else "mt-suggestion"
                offer = self._alternative(segment, match) if match else ""
                self._put_target(
                    splices, segment, content, {"state": state, "state-qualifier": qualifier}, offer
                )
                continue
            name = segment.element.get("id") or (f"segment-{number + 1}" if match else None)
            changes = {
                "id": name,
                "state": "translated",
                "subState": None if translation.finished else xliff.BY_MACHINE,
            }
            self._tree.set_attributes(splices, segment.element, changes)
            self._put_target(splices, segment, content, {}, "")
            if match:
                values = attributes({"ref": f"#{name}", "type": "tm", "similarity": str(match.percent)})
                sides = self._both_sides(segment, match)
                offer = f'<mtc:match xmlns:mtc="{_MATCHES}"{values}>{sides}</mtc:match>'
                offers.setdefault(next(segment.element.iterancestors()), []).append(offer)
        for unit, matches in offers.items():
            self._put_matches(splices, unit, "".join(matches))
        if translations:
            self._name_language(splices, language)
        return self.source.encode(self._tree.written(splices))

    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        splices = Splices(self._tree.text)
        theirs = {unit.key: one.element for unit, one in zip(earlier.units, earlier._segments, strict=True)}
        pairs = {
            one.element: theirs[unit.key]
            for unit, one in zip(self.units, self._segments, strict=True)
            if unit.key in keys
        }
        for element, old in _widened(pairs).items():
            extent, old_extent = self._tree.extents[element], earlier._tree.extents[old]
            # A translator's tool may have declared namespaces of its own.
            changes: dict[str, str | None] = {
                f"xmlns:{name}": uri
                for name, uri in old.nsmap.items()
                if name and element.nsmap.get(name) != uri
            }
            changes |= {
                name: value for name in _NAMING if (value := element.get(name)) not in (None, old.get(name))
            }
            content = earlier._tree.text[old_extent.content_start : old_extent.end]
            splices.put(extent.start, extent.end, earlier._tree.start_tag(old, changes) + content)
        if splices:
            self._name_language(splices, earlier.languages[1])
        return type(self)(self.source.with_text(self._tree.written(splices)))

    def _content(self, place: Place, text: str) -> str:
        def native(code: Code) -> str:
            element, part = code.native
            start, content_start, content_end, end = self._tree.extents[element]
            return self._tree.text[
                content_end if part == "end" else start : content_start if part == "start" else end
            ]

        return "".join(
            native(part) if isinstance(part, Code) else xml_text(part) for part in place.parts(text)
        )

    def _put_target(
        self, splices: Splices, segment: _Segment, content: str, values: Mapping[str, str], after: str
    ) -> None:
        tree, name = self._tree, f"{self._tree.prefix(segment.source)}target"
        if segment.target is None:
            start = end = tree.extents[segment.source].end
            space = {"xml:space": segment.source.get(_XML_SPACE)}
            opening = f"{tree.indent(segment.source)}<{name}{attributes({**values, **space})}>"
        else:
            start, *_, end = tree.extents[segment.target]
            opening = tree.start_tag(segment.target, values)[:-1].removesuffix("/") + ">"
        splices.put(start, end, f"{opening}{content}</{name}>{after}")

    def _alternative(self, segment: _Segment, match: Match) -> str:
        name = f"{self._tree.prefix(segment.source)}alt-trans"
        sides = self._both_sides(segment, match)
        return f'{self._tree.indent(segment.source)}<{name} match-quality="{match.percent}%">{sides}</{name}>'

    def _both_sides(self, segment: _Segment, match: Match) -> str:
        prefix, sides = self._tree.prefix(segment.source), {"source": match.source, "target": match.target}
        return "".join(
            f"<{prefix}{side}>{xml_text(visible(text))}</{prefix}{side}>" for side, text in sides.items()
        )

    def _put_matches(self, splices: Splices, unit: Element, matches: str) -> None:
        if (holder := unit.find(f"{{{_MATCHES}}}matches")) is None:
            holder, matches = (
                unit,
                f'{self._tree.indent(unit[0])}<mtc:matches xmlns:mtc="{_MATCHES}">{matches}</mtc:matches>',
            )
        splices.put(
            self._tree.extents[holder].content_start, self._tree.extents[holder].content_start, matches
        )

    def _name_language(self, splices: Splices, language: str | None) -> None:
        root = self._tree.root
        if root.get("version", "1").startswith("2"):  # It requires one.
            holders, name, language = [root], "trgLang", language or xliff.NO_LANGUAGE
        else:
            holders, name = root.findall("{*}file"), "target-language"
        for holder in holders:
            if language and holder.get(name, "") in ("", xliff.NO_LANGUAGE):
                self._tree.set_attributes(splices, holder, {name: language})


def _widened(pairs: Mapping[Element, Element]) -> dict[Element, Element]:
    """A whole <unit> of version 2 in place of all its segments, since it holds their notes and matches."""
    units = {
        next(element.iterancestors()): next(old.iterancestors())
        for element, old in pairs.items()
        if local_name(element) == "segment"
    }
    whole = {
        unit: old
        for unit, old in units.items()
        if list(map(pairs.get, unit.iter("{*}segment"))) == list(old.iter("{*}segment"))
    }
    return whole | {element: old for element, old in pairs.items() if element.getparent() not in whole}
