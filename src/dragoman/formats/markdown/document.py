"""A Markdown file, block by block."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

import regex
from typing_extensions import override

from dragoman.errors import FileError
from dragoman.formats.document import Document, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.html.blocks import (
    HtmlText,
    find_attribute_texts,
    find_block_texts,
    find_skipped_texts,
    is_one_block,
)
from dragoman.formats.html.inline import fragment_from_tokens, has_text
from dragoman.formats.html.tokens import Protection, Token, Tokenizer
from dragoman.formats.inline import TextFragment
from dragoman.formats.markdown.blocks import Block, BlockKind, BlockLayout
from dragoman.formats.markdown.inline import Caption, InlineContent, find_title, read_inline
from dragoman.formats.markdown.writing import (
    STYLES,
    BlockWriter,
    WritingStyle,
    build_snippet,
    canonical_form,
    normalise_spaces,
    write_caption,
)
from dragoman.formats.source import SourceFile, Splicer

_EXPLICIT_ANCHOR = re.compile(r"""(?:\b(?:id|name)\s*=\s*["']?|\{:?\s*#)([^\s"'<>{}]++)""")
_HEADING_ELSEWHERE = re.compile(r"[^:#]+\.(?:md|markdown)#.+", re.IGNORECASE)


class _Prose(NamedTuple):
    """A paragraph, a heading or a cell."""

    block: Block
    inline: InlineContent


class MarkdownDocument(Document):
    """A Markdown file. Each translated block keeps its number of lines, if it has enough words."""

    def __init__(self, source: SourceFile) -> None:
        super().__init__(source)
        self._layout = BlockLayout(source)
        self._html = Tokenizer(source, self._layout.text)
        self._skipped = list(self._layout.skipped)
        self._links: list[tuple[int, str]] = []
        self._origins: list[_Prose | HtmlText | Caption] = []  # what each unit was read from
        self._heading_anchors: dict[int, str] = {}  # by the index of the unit
        self._anchor_counts: Counter[str] = Counter()
        self._styles: dict[tuple[int, str], WritingStyle | None] = {}
        self.units = []
        for block in self._layout.blocks:
            self._add_block(block)
        self._unit_indices = {
            (unit.line, unit.fragments[0].text): index for index, unit in enumerate(self.units)
        }
        self.skipped = sorted({*self._skipped, *self._links_to_headings_elsewhere()})

    def _add_unit(self, origin: _Prose | HtmlText | Caption, start: int, fragment: TextFragment) -> None:
        self._origins.append(origin)
        self.units.append(TextUnit(self.source.line_at(start), strip_outer_markup(fragment.text), [fragment]))

    def _add_block(self, block: Block) -> None:
        if block.kind is BlockKind.HTML:
            self._add_html(block)
        elif block.kind is BlockKind.DEFINITION:
            text = self._layout.text
            title = find_title(text, block.start, block.end)
            if title and not text[block.start : title.start].rstrip(" \t\n>").endswith("]:"):
                self._add_unit(title, title.start, TextFragment(title.text))
        elif self._html.protection is not Protection.REQUESTED:
            self._add_prose(block)

    def _add_html(self, block: Block) -> None:
        text = self._layout.text
        tokens = list(self._html.read(block.start, block.end))
        # The first tag makes the block one of HTML, so it stays where it is.
        for html_text in find_block_texts(tokens[1:], text):
            self._add_unit(html_text, html_text.start, html_text.fragment)
        self._add_attributes(tokens)

    def _add_attributes(self, tokens: Sequence[Token]) -> None:
        text = self._layout.text
        for html_text in find_attribute_texts(tokens, text):
            self._add_unit(html_text, html_text.start, html_text.fragment)
        self._skipped += find_skipped_texts(tokens, text, self.source)
        self._links += [(token.start, token.value("href")) for token in tokens if token.value("href")]

    def _add_prose(self, block: Block) -> None:
        inline = read_inline(block, self._layout, self.source, self._layout.environment)
        if has_text(inline.tokens, self._layout.text):
            if block.kind in (BlockKind.HEADING, BlockKind.SETEXT_HEADING):
                self._heading_anchors[len(self.units)] = self._make_anchor(inline)
            self._add_unit(
                _Prose(block, inline), block.start, fragment_from_tokens(inline.tokens, self._layout.text)
            )
        for caption in inline.captions:
            self._add_unit(caption, caption.start, TextFragment(caption.text))
        self._add_attributes(inline.tokens)

    def _make_anchor(self, inline: InlineContent) -> str:
        """Return the anchor that GitHub gives a heading. A repeated one gets a number."""
        title = "".join(token.content or token.value("text") for token in inline.tokens)
        anchor = regex.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        repeats = self._anchor_counts[anchor]
        self._anchor_counts[anchor] += 1
        return f"{anchor}-{repeats}" if repeats else anchor

    def _links_to_headings_elsewhere(self) -> Iterator[SkippedText]:
        for start, address in self._links:
            if _HEADING_ELSEWHERE.fullmatch(address):
                reason = f"the link to {unquote(address)} misses its heading once that file is translated"
                yield SkippedText(self.source.line_at(start), reason)

    @override
    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        if not super().accepts(unit, texts):
            return False
        index = self._unit_indices[unit.line, unit.fragments[0].text]
        origin = self._origins[index]
        if isinstance(origin, _Prose):
            return self._choose_style(index, origin, texts[0]) is not None
        return is_one_block(unit.fragments[0], texts[0])

    def _choose_style(self, index: int, prose: _Prose, text: str) -> WritingStyle | None:
        if (index, text) not in self._styles:
            self._styles[index, text] = self._find_style(self.units[index].fragments[0], prose, text)
        return self._styles[index, text]

    def _find_style(self, fragment: TextFragment, prose: _Prose, text: str) -> WritingStyle | None:
        """Find the plainest style in which a translation is read back as the same words and markup."""
        writer = BlockWriter(prose.block, prose.inline, self._layout, self.source.text)
        parts = normalise_spaces(list(fragment.parts(text)))
        expected = canonical_form(fragment, text)
        for style in STYLES:
            markup = writer.write(parts, style, self._layout.part, wrap=False)
            if self._read_back(prose, markup) == expected:
                return style
        return None

    def _read_back(self, prose: _Prose, markup: str) -> list[str | tuple[str, str]] | None:
        """Parse new markup for a block, and return its canonical form. It is None if no prose is left."""
        snippet = build_snippet(prose.block.kind, markup)
        source = SourceFile(self.source.path, snippet.encode(errors="replace"), "utf-8")
        try:
            layout = BlockLayout(source)
            if not layout.blocks or layout.blocks[0].kind in (BlockKind.HTML, BlockKind.DEFINITION):
                return None
            inline = read_inline(layout.blocks[0], layout, source, self._layout.environment)
        except FileError:
            return None
        if not has_text(inline.tokens, layout.text):
            return None
        fragment = fragment_from_tokens(inline.tokens, layout.text)
        return canonical_form(fragment, fragment.text)

    @override
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splicer = Splicer(self.source.text)
        needed_anchors = {
            unquote(address[1:]).lower() for _, address in self._links if address.startswith("#")
        }
        needed_anchors -= set(_EXPLICIT_ANCHOR.findall(self.source.text))
        for index, translation in translations.items():
            origin = self._origins[index]
            text = translation.texts[0]
            if isinstance(origin, _Prose):
                _, start, end = origin.block
                anchor = self._heading_anchors.get(index)
                if anchor and anchor in needed_anchors:
                    splicer.put(start, start, f'<a id="{html.escape(anchor)}"></a>')
                splicer.put(start, end, partial(self._render_prose, index, origin, text, splicer, language))
            elif isinstance(origin, Caption):
                original = self.source.text[origin.start : origin.end]
                splicer.put(origin.start, origin.end, write_caption(origin, text, original))
            else:
                splicer.put(
                    origin.start, origin.end, partial(self._render_html, origin, text, splicer, language)
                )
        return self.source.encode(splicer.result())

    def _render_prose(
        self, index: int, prose: _Prose, text: str, splicer: Splicer, language: str | None
    ) -> str:
        fragment = self.units[index].fragments[0]
        parts = normalise_spaces(fragment.output_parts(text, language))
        writer = BlockWriter(prose.block, prose.inline, self._layout, self.source.text)
        style = self._choose_style(index, prose, text) or STYLES[-1]
        unwrapped = writer.write(parts, style, splicer.part, wrap=False)
        wrapped = writer.write(parts, style, splicer.part, wrap=True)
        if wrapped == unwrapped or self._read_back(prose, wrapped) == canonical_form(fragment, text):
            return wrapped
        return unwrapped

    def _render_html(self, html_text: HtmlText, text: str, splicer: Splicer, language: str | None) -> str:
        original = self.source.text[html_text.start : html_text.end]
        markup = html_text.render(original, re.sub(r"[\r\n]", " ", text).strip(), splicer, language)
        if html_text.quote and "{" not in original:
            return markup.replace("|", "&#124;")  # The attribute may be in a table's cell.
        return markup
