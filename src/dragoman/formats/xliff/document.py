"""Translating an XLIFF 1.2 or 2.x file."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple, Self

from dragoman.formats.document import BilingualDocument, SkippedText, TextUnit, UnitTranslation
from dragoman.formats.inline import NativeCode, TextFragment, build_fragment
from dragoman.formats.mnemonics import mnemonic_signs, split_mnemonic, with_mnemonic
from dragoman.formats.prefilled import STILL_A_COPY, Prefilling, find_prefilling
from dragoman.formats.source import SourceFile
from dragoman.formats.xliff import segments
from dragoman.formats.xliff.segments import Segment
from dragoman.formats.xliff.writing import XliffWriter
from dragoman.formats.xml.inline_codes import inline_parts, portable_code, with_protected
from dragoman.formats.xml.parsing import XML_SPACE, Element, check_root, line_of, local_name
from dragoman.formats.xml.tree import XmlTree
from dragoman.markup.grammar import strip_tags
from dragoman.markup.wrapping import join_lines

_NAMING = ("id", "resname", "name")
_LOCKED = "a locked segment is not translated"


class _Reading(NamedTuple):
    """Decisions about a file that hold for its translation too, so that both have the same units."""

    prefilling: Prefilling
    by_sentence: Collection[str]  # the segments, by their text, in which each sentence is a unit


class _Text(NamedTuple):
    segment: Segment
    place: TextFragment
    written: str  # its target, with the same tags

    @property
    def is_copy(self) -> bool:
        return bool(self.written) and strip_tags(self.written).split() == strip_tags(self.place.text).split()

    @property
    def is_frozen(self) -> bool:
        """Tell whether a translator's tool has locked it, or a translator has confirmed it without words.

        The latter is how two sentences are translated as one.
        """
        status = self.segment.status
        is_sentence = self.segment.source.get("mtype") == "seg"
        return status.is_locked or (is_sentence and self.is_blank and bool(status.is_confirmed))

    @property
    def is_blank(self) -> bool:
        """Tell whether the target has nothing at all, or only the tags around the source's words."""
        if not self.written.strip():
            return True
        return not strip_tags(self.written).strip() and bool(strip_tags(self.place.text).strip())


class _Slot(NamedTuple):
    """Where a unit is in the file."""

    whole: Segment
    sentence: Segment | None


class XliffDocument(BilingualDocument):
    def __init__(self, source: SourceFile, reading: _Reading | None = None) -> None:
        super().__init__(source)
        self._tree = XmlTree(source)
        check_root(self._tree.root, "xliff", source.path)
        self._protections = self._find_protections()
        elements = filter(segments.is_for_translating, self._tree.root.iter("{*}trans-unit", "{*}segment"))
        texts = [self._read_text(segment) for segment in map(segments.find_segment, elements) if segment]
        self.languages = segments.languages_of(texts[0].segment.element if texts else self._tree.root)
        self._signs = mnemonic_signs([text.place.text for text in texts])
        sentences = [list(map(self._read_text, text.segment.sentences())) for text in texts]
        self._reading = reading or self._decide(texts, sentences)
        self.units = []
        self._slots: list[_Slot] = []
        self._skipped: list[SkippedText] = []
        self.skipped = self._skipped
        for text, own, key in zip(texts, sentences, _keys(texts), strict=True):
            if own and text.place.text in self._reading.by_sentence:
                for number, sentence in enumerate(own):
                    self._add_unit(sentence, f"{key}\0{number}", _Slot(text.segment, sentence.segment))
                continue
            self._add_unit(text, key, _Slot(text.segment, None))
            if not text.is_blank:
                gaps = (
                    line_of(sentence.segment.source)
                    for sentence in own
                    if sentence.is_blank and not sentence.is_frozen
                )
                self._skipped += (
                    SkippedText(line, "a sentence of this unit has no translation") for line in gaps
                )

    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, self._reading)

    def _find_protections(self) -> dict[Element, frozenset[str]]:
        """Find, for each source and target of version 2, the protections that began in an earlier one."""
        protections = {}
        for unit in self._tree.root.iter("{*}unit"):
            for name in ("{*}source", "{*}target") if unit.find(".//{*}sm") is not None else ():
                opened: set[str] = set()
                for segment in unit.iterchildren("{*}segment", "{*}ignorable"):
                    for side in segment.iterchildren(name):
                        protections[side] = frozenset(opened)
                        list(with_protected(inline_parts(side, self.source.path), side, opened))
        return protections

    def _read_text(self, segment: Segment) -> _Text:
        numbers: dict[Hashable, int] = {}

        def read(side: Element) -> TextFragment:
            if len(side) == 0 and side not in self._protections:
                return TextFragment(side.text or "")
            parts = inline_parts(side, self.source.path)
            if side in self._protections:
                parts = with_protected(parts, side, set(self._protections[side]))
            return build_fragment(parts, numbers)

        place = read(segment.source)
        return _Text(segment, place, "" if segment.target is None else read(segment.target).text)

    def _decide(self, texts: list[_Text], sentences: list[list[_Text]]) -> _Reading:
        smallest = (part for text, own in zip(texts, sentences, strict=True) for part in own or [text])
        filled = (text for text in smallest if not text.is_blank and not text.segment.status.is_locked)
        targets = ((text.place.text, text.segment.status.is_silent and text.is_copy) for text in filled)
        prefilling = find_prefilling(targets, self.languages)
        by_sentence = set()
        for text, own in zip(texts, sentences, strict=True):
            are_open = {_is_open(part, prefilling) and not part.is_frozen for part in own}
            if True in are_open and (False in are_open or not _is_open(text, prefilling)):
                by_sentence.add(text.place.text)
        return _Reading(prefilling, by_sentence)

    def _add_unit(self, text: _Text, key: str, slot: _Slot) -> None:
        segment, line = text.segment, line_of(text.segment.source)
        has_target = not _is_open(text, self._reading.prefilling)
        if text.is_frozen and not has_target:
            if segment.status.is_locked:
                self._skipped.append(SkippedText(line, _LOCKED))
            return
        is_silent_copy = has_target and segment.status.is_silent and text.is_copy
        if is_silent_copy and self._reading.prefilling.doubts(text.place.text):
            self._skipped.append(SkippedText(line, STILL_A_COPY))
        label, _ = split_mnemonic(text.place.text.strip(), self._signs)
        # Line breaks that come with an indent are only the file's layout.
        has_indent = "\n " in text.place.text or "\n\t" in text.place.text
        if has_indent and segments.inherited(segment.source, XML_SPACE) != "preserve":
            label = join_lines(label.split("\n"))
        unit = TextUnit(
            line, label, [text.place], note=" ".join(segment.notes), key=key, context=segment.name
        )
        if has_target:
            unit = replace(unit, target=text.written, finished=segment.status.is_finished)
        self.units.append(unit)
        self._slots.append(slot)

    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        text = unit.fragments[0].text
        _, mnemonic = split_mnemonic(text.strip(), self._signs)
        before, after = text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]
        # The file goes on to a translator's tool, whose spelling check and glossary need whole words.
        return [before + with_mnemonic(translation.strip(), mnemonic, inside_words=False) + after]

    def code_markup(self, code: NativeCode) -> str:
        return str(portable_code(code).native)

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        writer = XliffWriter(self._tree)
        sentences: dict[Segment, list[tuple[Segment, str, UnitTranslation]]] = {}
        for number, translation in translations.items():
            whole, sentence = self._slots[number]
            content = writer.content(self.units[number].fragments[0].parts(translation.texts[0]))
            if sentence:
                sentences.setdefault(whole, []).append((sentence, content, translation))
            else:
                writer.put_translation(whole, content, translation, number + 1)
        # A target has one state, which is that of its least finished sentence.
        unfinished = {
            slot.whole
            for number, (slot, unit) in enumerate(zip(self._slots, self.units, strict=True))
            if not translations.get(number, unit).finished
        }
        for whole, own in sentences.items():
            writer.put_sentences(whole, own, whole not in unfinished)
        if translations:
            writer.name_language(language)
        return self.source.encode(writer.result())

    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        earlier = earlier._with_sentences_of(self, keys)
        writer = XliffWriter(self._tree)
        theirs = earlier._slots_by_key()
        pairs = {
            slot.whole.element: theirs[key].whole.element
            for key, slot in self._slots_by_key().items()
            if key in keys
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
            writer.splices.put(extent.start, extent.end, earlier._tree.start_tag(old, changes) + content)
        if pairs:
            writer.name_language(earlier.languages[1])
        return self.reopen(self.source.with_text(writer.result()))

    def _slots_by_key(self) -> dict[str, _Slot]:
        return {unit.key: slot for unit, slot in zip(self.units, self._slots, strict=True)}

    def _with_sentences_of(self, newer: Self, kept: Collection[str]) -> Self:
        """A <trans-unit> is inherited whole, so its other sentences must first become the newer ones."""
        own = self._slots_by_key()
        contents: dict[Segment, dict[str, str]] = {}
        for unit, slot in zip(newer.units, newer._slots, strict=True):
            whole, sentence = own.get(unit.key, (None, None))
            if whole and sentence and slot.sentence and unit.key not in kept:
                target = slot.sentence.target
                content = newer._tree.content(target) if unit.target and target is not None else ""
                contents.setdefault(whole, {})[sentence.source.get("mid", "")] = content
        if not contents:
            return self
        writer = XliffWriter(self._tree)
        for whole, sentences in contents.items():
            writer.replace_sentences(whole, sentences)
        return self.reopen(self.source.with_text(writer.result()))


def _is_open(text: _Text, prefilling: Prefilling) -> bool:
    """Tell whether it still needs a translation."""
    status = text.segment.status
    if text.is_blank:
        return True
    if status.is_untranslated:
        return text.is_copy
    return status.is_silent and text.is_copy and prefilling.covers(text.place.text)


def _keys(texts: list[_Text]) -> Iterator[str]:
    """Ids are often only a numbering, which moves when a unit is added. So they count only among repeats."""
    repeats = Counter(text.place.text for text in texts)
    for segment, place, _ in texts:
        if repeats[place.text] == 1:
            yield f"\0{place.text}"
            continue
        holders = (segment.element, *segment.element.iterancestors())
        ids = [holder.get("original") or holder.get("id") or "" for holder in holders]
        yield "\0".join([*ids, place.text])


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
