"""A Markdown file, block by block."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

import regex

from dragoman.errors import FileError
from dragoman.formats.document import Document, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.html.blocks import (
    Blocks,
    Slot,
    attribute_slots,
    has_text,
    is_one_block,
    place_of,
    skipped_text,
)
from dragoman.formats.html.tokens import Kept, Token, Tokenizer
from dragoman.formats.inline import TextFragment
from dragoman.formats.markdown.blocks import Block, Kind, Layout
from dragoman.formats.markdown.inline import Caption, Inline, read_inline, title_in
from dragoman.formats.markdown.writing import (
    STYLES,
    Style,
    Writer,
    meaning,
    snippet_of,
    tidied,
    write_caption,
)
from dragoman.formats.source import SourceFile, Splicer

_OWN_ANCHOR = re.compile(r"""(?:\b(?:id|name)\s*=\s*["']?|\{:?\s*#)([^\s"'<>{}]++)""")
_HEADING_ELSEWHERE = re.compile(r"[^:#]+\.(?:md|markdown)#.+", re.IGNORECASE)


class _Prose(NamedTuple):
    block: Block
    inline: Inline


class MarkdownDocument(Document):
    """A translation has the blocks of its source, and each has as many lines where its words allow."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._layout = Layout(source)
        self._html = Tokenizer(source, self._layout.text)
        self._skipped = list(self._layout.skipped)
        self._links: list[tuple[int, str]] = []
        self._slots: list[_Prose | Slot | Caption] = []
        self._headings: dict[int, str] = {}  # the anchor that GitHub gives each, by the number of its unit
        self._anchors: Counter[str] = Counter()
        self._styles: dict[tuple[int, str], Style | None] = {}
        self.units = []
        for block in self._layout.blocks:
            self._add_block(block)
        self._numbers = {
            (unit.line, unit.fragments[0].text): number for number, unit in enumerate(self.units)
        }
        self.skipped = sorted({*self._skipped, *self._links_to_headings_elsewhere()})

    def _add(self, slot: _Prose | Slot | Caption, start: int, place: TextFragment) -> None:
        self._slots.append(slot)
        self.units.append(TextUnit(self.source.line_at(start), strip_outer_markup(place.text), [place]))

    def _add_block(self, block: Block) -> None:
        if block.kind is Kind.HTML:
            self._add_html(block)
        elif block.kind is Kind.DEFINITION:
            text = self._layout.text
            title = title_in(text, block.start, block.end)
            if title and not text[block.start : title.start].rstrip(" \t\n>").endswith("]:"):
                self._add(title, title.start, TextFragment(title.text))
        elif self._html.kept is not Kept.ASKED:
            self._add_prose(block)

    def _add_html(self, block: Block) -> None:
        text = self._layout.text
        tokens = list(self._html.read(block.start, block.end))
        # The first tag makes the block one of HTML, so it stays where it is.
        for slot in Blocks(tokens[1:], text).slots():
            self._add(slot, slot.start, slot.place)
        self._add_attributes(tokens)

    def _add_attributes(self, tokens: Sequence[Token]) -> None:
        text = self._layout.text
        for slot in attribute_slots(tokens, text):
            self._add(slot, slot.start, slot.place)
        self._skipped += skipped_text(tokens, text, self.source)
        self._links += [(token.start, token.value("href")) for token in tokens if token.value("href")]

    def _add_prose(self, block: Block) -> None:
        inline = read_inline(block, self._layout, self.source, self._layout.environment)
        if has_text(inline.tokens, self._layout.text):
            if block.kind in (Kind.HEADING, Kind.UNDERLINED):
                self._headings[len(self.units)] = self._anchor_of(inline)
            self._add(_Prose(block, inline), block.start, place_of(inline.tokens, self._layout.text))
        for caption in inline.captions:
            self._add(caption, caption.start, TextFragment(caption.text))
        self._add_attributes(inline.tokens)

    def _anchor_of(self, inline: Inline) -> str:
        words = "".join(token.content or token.value("text") for token in inline.tokens)
        anchor = regex.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        self._anchors[anchor] += 1
        return anchor if self._anchors[anchor] == 1 else f"{anchor}-{self._anchors[anchor] - 1}"

    def _links_to_headings_elsewhere(self) -> Iterator[SkippedText]:
        for start, address in self._links:
            if _HEADING_ELSEWHERE.fullmatch(address):
                reason = f"the link to {unquote(address)} misses its heading once that file is translated"
                yield SkippedText(self.source.line_at(start), reason)

    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        if not super().accepts(unit, texts):
            return False
        number = self._numbers[unit.line, unit.fragments[0].text]
        slot = self._slots[number]
        if isinstance(slot, _Prose):
            return self._style(number, slot, texts[0]) is not None
        return is_one_block(unit.fragments[0], texts[0])

    def _style(self, number: int, prose: _Prose, text: str) -> Style | None:
        """Find the plainest way of writing a translation that reads back as the same words and markup."""
        if (number, text) not in self._styles:
            place = self.units[number].fragments[0]
            writer = Writer(prose.block, prose.inline, self._layout, self.source.text)
            parts = tidied(list(place.parts(text)))
            wanted = meaning(place, text)
            snippets = ((style, writer.write(parts, style, self._layout.part, False)) for style in STYLES)
            fitting = (style for style, written in snippets if self._read_back(prose, written) == wanted)
            self._styles[number, text] = next(fitting, None)
        return self._styles[number, text]

    def _read_back(self, prose: _Prose, written: str) -> list[str | tuple[str, str]] | None:
        snippet = snippet_of(prose.block.kind, written)
        source = SourceFile(self.source.path, snippet.encode(errors="replace"), "utf-8")
        try:
            layout = Layout(source)
            if not layout.blocks or layout.blocks[0].kind in (Kind.HTML, Kind.DEFINITION):
                return None
            inline = read_inline(layout.blocks[0], layout, source, self._layout.environment)
        except FileError:
            return None
        if not has_text(inline.tokens, layout.text):
            return None
        place = place_of(inline.tokens, layout.text)
        return meaning(place, place.text)

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splices = Splicer(self.source.text)
        linked = {unquote(address[1:]).lower() for _, address in self._links if address.startswith("#")}
        linked -= set(_OWN_ANCHOR.findall(self.source.text))
        for number, translation in translations.items():
            slot, text = self._slots[number], translation.texts[0]
            if isinstance(slot, _Prose):
                anchor = self._headings.get(number)
                if anchor and anchor in linked:
                    splices.put(slot.block.start, slot.block.start, f'<a id="{html.escape(anchor)}"></a>')
                render = partial(self._render, number, slot, text, splices, language)
                splices.put(slot.block.start, slot.block.end, render)
                continue
            raw = self.source.text[slot.start : slot.end]
            if isinstance(slot, Caption):
                splices.put(slot.start, slot.end, write_caption(slot, text, raw))
            else:
                splices.put(slot.start, slot.end, partial(self._render_html, slot, text, splices, language))
        return self.source.encode(splices.result())

    def _render(self, number: int, prose: _Prose, text: str, splices: Splicer, language: str | None) -> str:
        place = self.units[number].fragments[0]
        parts = tidied(place.output_parts(text, language))
        writer = Writer(prose.block, prose.inline, self._layout, self.source.text)
        style = self._style(number, prose, text) or STYLES[-1]
        unwrapped = writer.write(parts, style, splices.part, False)
        wrapped = writer.write(parts, style, splices.part, True)
        is_harmless = wrapped == unwrapped or self._read_back(prose, wrapped) == meaning(place, text)
        return wrapped if is_harmless else unwrapped

    def _render_html(self, slot: Slot, text: str, splices: Splicer, language: str | None) -> str:
        raw = self.source.text[slot.start : slot.end]
        written = slot.render(raw, re.sub(r"[\r\n]", " ", text).strip(), splices, language)
        # The attribute may be in a table's cell.
        return written.replace("|", "&#124;") if slot.quote and "{" not in raw else written
