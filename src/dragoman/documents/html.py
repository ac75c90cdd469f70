"""HTML, block by block."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from dragoman.documents.document import Document, Translation, Unit, core_of
from dragoman.documents.html_tokens import Attribute, Token, read_tokens
from dragoman.documents.inline import Code, Place, tagged
from dragoman.documents.source import Source, Splices
from dragoman.text.languages import is_right_to_left

_NAMED_AS_THEY_ARE = frozenset(["a", "b", "i", "u", "em", "strong", "sub", "sup"])
_OTHER_INLINE = """abbr acronym bdi bdo big br cite code data del dfn font img input ins kbd label mark math
    nobr q rp rt ruby s samp script small span strike svg time tt var wbr"""
_INLINE = _NAMED_AS_THEY_ARE.union(_OTHER_INLINE.split())
_TAKING_NO_ROOM = frozenset(["", "wbr", "script", "rt", "rp"])
_WORDED = ("alt", "title", "placeholder", "aria-label")
_DESCRIBING = frozenset(["description", "og:title", "og:description", "twitter:title", "twitter:description"])
_CHARSET = re.compile(
    r"""<(?:meta[^<>]{0,300}?charset|\?xml[^<>]{0,100}?encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE
)
_SPACE = re.compile(r"[ \t\r\n\f]+")


class _Slot(NamedTuple):
    start: int
    end: int
    quote: str | None = None  # of an attribute


class Html(Document):
    def __init__(self, source: Source) -> None:
        declared = _CHARSET.search(source.data[:4096].decode("latin-1"))
        source.declared = declared and declared[1].lower()
        super().__init__(source)
        tokens = list(read_tokens(source))
        self._root = next((token for token in tokens if token.name == "html"), None)
        found = [*self._blocks(tokens), *self._attributes(tokens)]
        self._slots = [slot for slot, _ in found]
        self.units = [Unit(source.line_at(slot.start), core_of(place.text), [place]) for slot, place in found]

    def _blocks(self, tokens: Sequence[Token]) -> Iterator[tuple[_Slot, Place]]:
        run: list[Token] = []
        for token in [*tokens, Token("end", 0, 0, "html", {}, True)]:
            inside_sealed = run and not run[-1].translated and not token.translated and run[0].name in _INLINE
            if token.name in _INLINE or not token.name or (inside_sealed and _is_foreign(run)):
                run.append(token)
                continue
            if any(
                one.kind == "text" and one.translated and html.unescape(self._raw(one)).strip() for one in run
            ):
                yield self._block(run)
            run = []

    def _block(self, run: list[Token]) -> tuple[_Slot, Place]:
        raw = self.source.text[run[0].start : run[-1].end]
        start, end = run[0].start + len(raw) - len(raw.lstrip()), run[0].start + len(raw.rstrip())
        parts: list[str | Code] = []
        opened: list[tuple[int, Token]] = []
        for token in _sealed(run):
            span = max(token.start, start), min(token.end, end)
            if token.kind == "text":
                parts.append(html.unescape(_SPACE.sub(" ", self.source.text[slice(*span)])))
                continue
            parts.append(Code("lone", self._lone_name(token), token.start, span, _identity(token)))
            if token.kind == "start":
                opened.append((len(parts) - 1, token))
            elif token.kind == "end" and opened and opened[-1][1].name == token.name:
                at, first = opened.pop()
                name = token.name if token.name in _NAMED_AS_THEY_ARE else "g"
                parts[at] = Code("open", name, first.start, (first.start, first.end), _identity(first))
                parts[-1] = Code("close", name, first.start, span, _identity(first))
        return _Slot(start, end), tagged(parts)

    def _lone_name(self, token: Token) -> str:
        if token.name == "br":
            return "br"
        if token.kind == "other":
            return "m" if self._raw(token).startswith("<!") else "x"
        if token.kind != "lone" or (token.name and token.name in _TAKING_NO_ROOM):
            return "m"
        return "x" if token.translated else "v"

    def _attributes(self, tokens: Sequence[Token]) -> Iterator[tuple[_Slot, Place]]:
        for token in tokens:
            for name in _worded_attributes(token) if token.attributes and token.translated else ():
                start, end, value = token.attributes[name]
                if (text := html.unescape(_SPACE.sub(" ", value))).strip() and "<?" not in value:
                    yield _Slot(start, end, "'" if self.source.text[start] == "'" else '"'), Place(text)

    def write(self, translations: Mapping[int, Translation], language: str | None) -> bytes:
        splices = Splices(self.source.text)
        for number, translation in translations.items():
            slot, place = self._slots[number], self.units[number].places[0]
            splices.put(
                slot.start, slot.end, partial(self._render, slot, place, translation.places[0], splices)
            )
        if splices:
            self._describe(splices, language)
        return self.source.encode(splices.result())

    def _render(self, slot: _Slot, place: Place, text: str, splices: Splices) -> str:
        raw = self.source.text[slot.start : slot.end]
        if slot.quote:
            escaped = html.escape(text, quote=False).replace(
                slot.quote, "&quot;" if slot.quote == '"' else "&#39;"
            )
            return slot.quote + escaped + slot.quote

        has_entities = "&nbsp;" in raw

        def escape(words: str) -> str:
            # A template's expressions, as in {{ a > b }}, stay as they were written.
            pieces = re.split(r"(\{[{%][^{}]*[%}]\})", words)
            escaped = "".join(
                one if at % 2 and one in raw else html.escape(one, quote=False)
                for at, one in enumerate(pieces)
            )
            return escaped.replace("\xa0", "&nbsp;") if has_entities else escaped

        return "".join(
            splices.part(*part.native) if isinstance(part, Code) else escape(part)
            for part in place.parts(text)
        )

    def _describe(self, splices: Splices, language: str | None) -> None:
        """The page must name its new language and encoding."""
        encoding = self.source.encoding.removesuffix("-le").removesuffix("-be")
        for declared in _CHARSET.finditer(self.source.text, 0, 4096):
            if declared[1].lower() != encoding:
                splices.put(*declared.span(1), encoding)
        if language and self._root:
            given = {name: one for name, one in self._root.attributes.items() if one.start >= 0}
            direction = "rtl" if is_right_to_left(language) else "ltr"
            for name, value in {"lang": language, "xml:lang": language, "dir": direction}.items():
                if name in given:
                    splices.put(given[name].start, given[name].end, f'"{value}"')
                elif value == "rtl":
                    splices.put(self._root.end - 1, self._root.end - 1, ' dir="rtl"')

    def _raw(self, token: Token) -> str:
        return self.source.text[token.start : token.end]


def _is_foreign(run: list[Token]) -> bool:
    """Whether the run is inside a drawing or a formula, whose elements end no block."""
    for token in reversed(run):
        if token.name in ("svg", "math") or token.translated:
            return token.kind == "start" and not token.translated
    return False


def _sealed(run: list[Token]) -> Iterator[Token]:
    """Each stretch that is not to be translated, as one lone token."""
    first = None
    for token, following in zip(run, [*run[1:], None], strict=True):
        if token.translated:
            yield token
            continue
        first = first or token
        if following is None or following.translated:
            yield first._replace(kind="lone", end=token.end)
            first = None


def _identity(token: Token) -> str:
    return " ".join(
        [
            token.name,
            *(f"{name}={one.value}" for name, one in token.attributes.items() if name not in _WORDED),
        ]
    )


def _worded_attributes(token: Token) -> list[str]:
    def value(name: str) -> str:
        return token.attributes.get(name, Attribute(0, 0, "")).value.lower()

    names = list(_WORDED) if token.name not in ("link", "html") else []
    if token.name == "meta" and (value("name") or value("property")) in _DESCRIBING:
        names.append("content")
    if token.name == "input" and value("type") in ("submit", "button", "reset") and not value("name"):
        names.append("value")
    return [name for name in names if name in token.attributes]
