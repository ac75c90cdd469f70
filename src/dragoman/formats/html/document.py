"""HTML, block by block."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from dragoman.formats.document import Document, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.html.blocks import Blocks, attribute_slots, is_one_block, skipped_text
from dragoman.formats.html.tokens import Kept, Token, Tokenizer
from dragoman.formats.source import SourceFile, Splicer
from dragoman.text.languages import is_right_to_left

_CHARSET = re.compile(
    r"""<(?:meta[^<>]{0,300}?charset|\?xml[^<>]{0,100}?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)


class HtmlDocument(Document):
    def __init__(self, source: SourceFile) -> None:
        declared = _CHARSET.search(source.data[:4096].decode("latin-1"))
        source.declared_encoding = declared and declared[1].lower()
        super().__init__(source)
        text = source.text
        tokens = list(Tokenizer(source, text).read(0, len(text)))
        self._root = next((token for token in tokens if token.name == "html"), None)
        self._declarations = [
            match
            for token in tokens
            if token.kind in ("lone", "other") and (match := _CHARSET.match(text, token.start, token.end))
        ]
        self._start_of_head = _start_of_head(tokens, text)
        self._slots = [*Blocks(tokens, text).slots(), *attribute_slots(tokens, text)]
        self.units = [
            TextUnit(source.line_at(slot.start), strip_outer_markup(slot.place.text), [slot.place])
            for slot in self._slots
        ]
        self.skipped = list(dict.fromkeys(skipped_text(tokens, text, source)))

    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        return super().accepts(unit, texts) and is_one_block(unit.fragments[0], texts[0])

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splices = Splicer(self.source.text)
        for number, translation in translations.items():
            slot = self._slots[number]
            raw = self.source.text[slot.start : slot.end]
            splices.put(
                slot.start, slot.end, partial(slot.render, raw, translation.texts[0], splices, language)
            )
        if translations:
            texts = [self.source.text, *(translation.texts[0] for translation in translations.values())]
            self._declare_encoding(splices, all(map(str.isascii, texts)))
        if translations and language and self._root:
            _declare_language(splices, self._root, language)
        return self.source.encode(splices.result())

    def _declare_encoding(self, splices: Splicer, is_ascii: bool) -> None:
        """A browser reads a page that names no encoding as an old one, unless it has a byte order mark."""
        encoding = self.source.encoding.removesuffix("-le").removesuffix("-be")
        for declared in self._declarations:
            if declared[1].lower() != encoding:
                splices.put(*declared.span(1), encoding)
        if self._start_of_head is not None and not (self._declarations or self.source.bom or is_ascii):
            slash = "/" if self._root and "xmlns" in self._root.attributes else ""
            splices.put(self._start_of_head, self._start_of_head, f'<meta charset="utf-8"{slash}>')


def _start_of_head(tokens: Sequence[Token], text: str) -> int | None:
    """Find where a `meta` element may go. A fragment has no such place: the page that shows it decides."""
    for name in ("head", "html", "title", "body"):
        for token in tokens:
            if token.name == name and token.kind == "start" and token.kept is not Kept.DRAWING:
                return token.end if name in ("head", "html") else token.start
    doctypes = (token for token in tokens if text[token.start : token.start + 9].lower() == "<!doctype")
    return next((token.end for token in doctypes), None)


def _declare_language(splices: Splicer, root: Token, language: str) -> None:
    given = {name: attribute for name, attribute in root.attributes.items() if attribute.start >= 0}
    direction = "rtl" if is_right_to_left(language) else "ltr"
    for name, value in {"lang": language, "xml:lang": language, "dir": direction}.items():
        if name in given:
            splices.put(given[name].start, given[name].end, f'"{value}"')
        elif value == "rtl":
            splices.put(root.end - 1, root.end - 1, ' dir="rtl"')
