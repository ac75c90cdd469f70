"""Splicing targets, states and matches into an XLIFF file."""

from collections.abc import Iterable, Mapping, Sequence

from dragoman.formats.document import FuzzyMatch, UnitTranslation
from dragoman.formats.source import Splicer
from dragoman.formats.xliff import segments
from dragoman.formats.xliff.segments import Segment
from dragoman.formats.xliff.states import BY_MACHINE
from dragoman.formats.xml.inline_codes import SegmentPart
from dragoman.formats.xml.parsing import XML_LANG, XML_SPACE, Element
from dragoman.formats.xml.tree import XmlTree, escape_text, format_attributes
from dragoman.markup.grammar import strip_tags
from dragoman.text.languages import match_language

_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"

Changes = Mapping[str, str | None]


class XliffWriter:
    def __init__(self, tree: XmlTree) -> None:
        self._tree = tree
        self.splices = Splicer(tree.text)
        self._offers: dict[Element, list[str]] = {}
        self._changes: dict[Element, Changes] = {}

    def content(self, parts: Iterable[SegmentPart]) -> str:
        """Return the XML of a translation whose codes are elements of this file."""
        written = []
        for part in parts:
            if isinstance(part, str):
                written.append(escape_text(part))
                continue
            element, which = part.native
            if isinstance(which, tuple):
                written.append(self.content(which))
                continue
            extent = self._tree.extents[element]
            start = extent.content_end if which == "end" else extent.start
            end = extent.content_start if which == "start" else extent.end
            written.append(self._tree.text[start:end])
        return "".join(written)

    def put_translation(
        self, segment: Segment, content: str, translation: UnitTranslation, number: int
    ) -> None:
        """Fill the target of a whole segment, which is the file's `number`th."""
        match = translation.match
        if segment.is_version_1:
            self._changes.update(segment.status.changes(translation.finished))
            offer = self._alternative(segment, match, None) if match else ""
            self._put_target(segment, content, _state(translation.finished), offer)
            return
        name = segment.element.get("id") or (f"segment-{number}" if match else None)
        substate = None if translation.finished else BY_MACHINE
        self._changes[segment.element] = {"id": name, "state": "translated", "subState": substate}
        self._put_target(segment, content, {}, "")
        if match:
            values = format_attributes({"ref": f"#{name}", "type": "tm", "similarity": str(match.percent)})
            offer = (
                f'<mtc:match xmlns:mtc="{_MATCHES}"{values}>{self._both_sides(segment, match)}</mtc:match>'
            )
            if offer not in self._tree.content(segment.unit):
                self._offers.setdefault(segment.unit, []).append(offer)

    def put_sentences(
        self, whole: Segment, sentences: Sequence[tuple[Segment, str, UnitTranslation]], finished: bool
    ) -> None:
        """Fill some sentence marks of a target, each with its content."""
        contents, offers = {}, []
        for sentence, content, translation in sentences:
            mid = sentence.source.get("mid", "")
            contents[mid] = content
            self._changes.update(sentence.status.changes(translation.finished))
            if translation.match:
                offers.append(self._alternative(whole, translation.match, mid))
        self._put_target(whole, self._with_sentences(whole, contents), _state(finished), "".join(offers))

    def replace_sentences(self, whole: Segment, contents: Mapping[str, str]) -> None:
        """Change what some sentence marks of a target hold, and nothing else."""
        self._put_target(whole, self._with_sentences(whole, contents), {}, "")

    def name_language(self, language: str | None) -> None:
        """State the target language wherever the file has none, or that of its template."""
        root = self._tree.root
        if root.get("version", "1").startswith("2"):
            holders, name = [root], "trgLang"
            if not language and not root.get(name):  # It requires one.
                self._changes[root] = {name: segments.NO_LANGUAGE}
        else:
            holders, name = root.findall("{*}file"), "target-language"
        for holder in holders:
            stated = holder.get(name, "")
            is_template = stated == holder.get("source-language", holder.get("srcLang"))
            is_missing = stated in ("", segments.NO_LANGUAGE)
            if language and (is_missing or (is_template and match_language(stated, language) is None)):
                self._changes[holder] = {name: language}

    def result(self) -> str:
        """Return the new text of the file."""
        for element, changes in self._changes.items():
            self._tree.set_attributes(self.splices, element, changes)
        for unit, offers in self._offers.items():
            self._put_matches(unit, "".join(offers))
        return self._tree.written(self.splices)

    def _with_sentences(self, whole: Segment, contents: Mapping[str, str]) -> str:
        """A target that lacks one of the marks is laid out afresh, as its source is."""
        tree = self._tree
        marks = {} if whole.target is None else segments.sentence_marks(whole.target)
        kept = {mid: tree.content(mark) for mid, mark in marks.items()}
        frame = whole.target
        if frame is None or not contents.keys() <= marks.keys():
            frame, marks = whole.source, segments.sentence_marks(whole.source)
        written, position = [], tree.extents[frame].content_start
        for mid, mark in marks.items():
            written.append(tree.text[position : tree.extents[mark].start])
            written.append(self._filled(mark, {}, contents.get(mid, kept.get(mid, ""))))
            position = tree.extents[mark].end
        return "".join([*written, tree.text[position : tree.extents[frame].content_end]])

    def _filled(self, element: Element, changes: Changes, content: str) -> str:
        opening = self._tree.start_tag(element, changes)[:-1].removesuffix("/")
        return f"{opening}>{content}</{opening[1:].split()[0]}>"

    def _put_target(self, segment: Segment, content: str, values: Changes, after: str) -> None:
        tree = self._tree
        if segment.target is not None:
            stated = segment.target.get(XML_LANG)
            if (
                stated and stated == segments.languages_of(segment.element)[0]
            ):  # It was copied from the source.
                values = {**values, "xml:lang": None}
            extent = tree.extents[segment.target]
            self.splices.put(extent.start, extent.end, self._filled(segment.target, values, content) + after)
            return
        name = f"{tree.prefix(segment.source)}target"
        opening = f"<{name}{format_attributes({**values, 'xml:space': segment.source.get(XML_SPACE)})}>"
        end = tree.extents[segment.source].end
        self.splices.put(end, end, f"{tree.indent(segment.source)}{opening}{content}</{name}>{after}")

    def _alternative(self, segment: Segment, match: FuzzyMatch, mid: str | None) -> str:
        name = f"{self._tree.prefix(segment.source)}alt-trans"
        values = format_attributes({"mid": mid, "match-quality": f"{match.percent}%"})
        offer = f"<{name}{values}>{self._both_sides(segment, match)}</{name}>"
        return (
            "" if offer in self._tree.content(segment.element) else self._tree.indent(segment.source) + offer
        )

    def _both_sides(self, segment: Segment, match: FuzzyMatch) -> str:
        prefix = self._tree.prefix(segment.source)
        sides = {"source": match.source, "target": match.target}
        return "".join(
            f"<{prefix}{side}>{escape_text(strip_tags(text))}</{prefix}{side}>"
            for side, text in sides.items()
        )

    def _put_matches(self, unit: Element, matches: str) -> None:
        holder = unit.find(f"{{{_MATCHES}}}matches")
        if holder is None:
            holder = unit
            matches = (
                f'{self._tree.indent(unit[0])}<mtc:matches xmlns:mtc="{_MATCHES}">{matches}</mtc:matches>'
            )
        start = self._tree.extents[holder].content_start
        self.splices.put(start, start, matches)


def _state(finished: bool) -> Changes:
    if finished:
        return {"state": "translated", "state-qualifier": "leveraged-tm"}
    return {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
