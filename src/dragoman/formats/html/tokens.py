"""HTML as a row of tags and texts with their places, each knowing whether it is to be translated."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import Literal, NamedTuple

from dragoman.errors import FileError
from dragoman.formats.source import SourceFile

MAX_DEPTH = 512
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_RAW_TEXT = re.compile("script|style|textarea|title|iframe|xmp")
# An element without its end tag is ended by the start of one of these.
_ENDED_BY = {
    "p": "p|div|ul|ol|dl|table|h[1-6]|pre|hr|blockquote|section|article|aside|header|footer|nav|form|figure",
    **dict.fromkeys(["dt", "dd"], "dt|dd"),
    **dict.fromkeys(["td", "th"], "td|th|tr"),
    **dict.fromkeys(["rt", "rp"], "rt|rp|rb"),
    "li": "li",
    "tr": "tr",
    "option": "option|optgroup",
    "head": "body",
}
_MARKUP = re.compile(
    r"""<!--(?:-?>|.*?(?:-->|\Z)) | <\?(?:php|=).*?(?:\?>|\Z) | <%.*?(?:%>|\Z) | <[!?][^>]*+>?
    | <(?P<slash>/?)(?P<name>[a-zA-Z][^\s/>]*+)
      (?:=\s*+"[^"]*+"|=\s*+'[^']*+'|<\?.*?(?:\?>|\Z)|[^>])*+(?P<close>>?)""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s"'<>/=]++)(?:\s*=\s*("[^"]*+"|'[^']*+'|[^\s>]*+))?""")
# An icon font draws a word such as "search" as a picture.
_ICON_ELEMENT = re.compile(r"(?:mat|md|mwc|v|q)-icon")
_ICON_CLASS = re.compile(r"(?:material|google)-(?:design-)?(?:icons?|symbols)(?:-\S+)?")
_ICON_CLASS_OF_I = re.compile(r"\S*icons?|fa[bdlrs]?|fa-(?:solid|regular|brands)")
_ICON_FONT = re.compile(r"(?i)font-family\s*:[^;,]{0,40}?(?:\bicons?\b|material.?symbols|font ?awesome)")
_STYLE_RULE = re.compile(r"(?<![^{}])([^{}]++)\{([^{}]*+)\}")
_CLASS_SELECTOR = re.compile(r"\.([\w-]++)\s*+(?:,|$)")
_ONLY_TEXT = re.compile(r"[^<]++</(?:i|span)>", re.IGNORECASE)


class Kept(Enum):
    """Why the text in an element stays as it is."""

    ASKED = auto()  # by the page's author
    CODE = auto()
    ICON = auto()
    DRAWING = auto()
    FORMULA = auto()
    READING = auto()
    FRAME = auto()
    FIELD = auto()  # A form sends it to the server.


_KEPT_BY_NAME = {
    **dict.fromkeys(["code", "kbd", "samp", "tt", "var", "pre", "xmp"], Kept.CODE),
    **dict.fromkeys(["rt", "rp"], Kept.READING),
    "svg": Kept.DRAWING,
    "math": Kept.FORMULA,
    "iframe": Kept.FRAME,
    "textarea": Kept.FIELD,
}


class Attribute(NamedTuple):
    start: int  # of its value, quotation marks included
    end: int
    value: str  # as written


class Token(NamedTuple):
    # A word is Markdown's code, which stands in a sentence as a variable does.
    kind: Literal["text", "start", "end", "lone", "word", "other"]
    start: int
    end: int
    name: str = ""
    attributes: Mapping[str, Attribute] = MappingProxyType({})
    kept: Kept | None = None
    opening: int = -1  # of an end tag: where its start tag is
    content: str | None = None  # of text in another notation than HTML's: what it says

    def value(self, name: str) -> str:
        """Return an attribute as it is written, or nothing if the tag lacks it."""
        return self.attributes[name].value if name in self.attributes else ""


class Tokenizer:
    """Reads stretches of a text in turn, and remembers which elements are open."""

    def __init__(self, source: SourceFile, text: str) -> None:
        """`text` is the source's, or one of the same length in which only the HTML is left."""
        self._source = source
        self._text = text
        self._opened = [Token("start", -1, -1)]
        self._counts: Counter[str] = Counter()
        self._icon_classes: set[str] = set()

    @property
    def kept(self) -> Kept | None:
        """Say why text at this point stays as it is, if it does."""
        return self._opened[-1].kept

    def read(self, start: int, end: int) -> Iterator[Token]:
        """Yield the tokens of a stretch."""
        while start < end:
            markup = _MARKUP.search(self._text, start, end)
            text_end = markup.start() if markup else end
            if text_end > start:
                yield Token("text", start, text_end, kept=self.kept)
            if not markup:
                return
            token = self._tag(markup)
            yield token
            start = token.end
            if token.kind == "start" and _RAW_TEXT.fullmatch(token.name) and start < end:
                text = self._raw_text(token, end)
                yield text
                start = text.end

    def _tag(self, markup: re.Match[str]) -> Token:
        name = (markup["name"] or "").lower()
        if not name:
            return Token("other", *markup.span(), kept=self.kept)
        if not markup["close"]:
            raise self._error(f"the tag <{name[:30]}> is never closed with >; mend it", markup.start())
        if markup["slash"]:
            while self._counts[name]:
                opening = self._close()
                if opening.name == name:
                    return Token("end", *markup.span(), name, kept=opening.kept, opening=opening.start)
            return Token("end", *markup.span(), name, kept=self.kept)
        while re.fullmatch(_ENDED_BY.get(self._opened[-1].name, ""), name):
            self._close()
        is_lone = _VOID.fullmatch(name) or markup[0].endswith("/>")
        attributes = _attributes(self._text, markup.end("name"), markup.end() - 1)
        token = Token("lone" if is_lone else "start", *markup.span(), name, attributes)
        token = token._replace(kept=self._why_kept(token))
        if not is_lone:
            self._opened.append(token)
            self._counts[name] += 1
        if len(self._opened) > MAX_DEPTH:
            raise self._error(f"elements are nested over {MAX_DEPTH} deep; close them", token.start)
        return token

    def _close(self) -> Token:
        self._counts[self._opened[-1].name] -= 1
        return self._opened.pop()

    def _raw_text(self, tag: Token, end: int) -> Token:
        ending = re.compile(rf"</{tag.name}[\s/>]", re.IGNORECASE).search(self._text, tag.end, end)
        token = Token("text", tag.end, ending.start() if ending else end, kept=tag.kept)
        if tag.name == "style":
            for selectors, rule in _STYLE_RULE.findall(self._text[token.start : token.end]):
                if _ICON_FONT.search(rule):
                    self._icon_classes.update(_CLASS_SELECTOR.findall(selectors))
        return token

    def _why_kept(self, tag: Token) -> Kept | None:
        asked = tag.value("translate").lower() if "translate" in tag.attributes else None
        if asked == "no" or "notranslate" in tag.value("class").split():
            return Kept.ASKED
        if tag.name in ("script", "style"):
            return Kept.CODE
        if asked in ("yes", ""):
            return None
        if self.kept:
            return self.kept
        if tag.name == "option" and "value" not in tag.attributes:
            return Kept.FIELD
        return Kept.ICON if self._is_icon(tag) else _KEPT_BY_NAME.get(tag.name)

    def _is_icon(self, tag: Token) -> bool:
        """This never goes by the element's words, since a translation must read back in the same way."""
        classes = tag.value("class").split()
        if _ICON_ELEMENT.fullmatch(tag.name) or any(map(_ICON_CLASS.fullmatch, classes)):
            return True
        if tag.name not in ("i", "span") or not _ONLY_TEXT.match(self._text, tag.end):
            return False
        return (
            not self._icon_classes.isdisjoint(classes)
            or bool(_ICON_FONT.search(tag.value("style")))
            or (tag.name == "i" and any(map(_ICON_CLASS_OF_I.fullmatch, classes)))
        )

    def _error(self, problem: str, offset: int) -> FileError:
        return FileError(self._source.path, problem, self._source.line_at(offset))


def _attributes(text: str, start: int, end: int) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for match in _ATTRIBUTE.finditer(text, start, end):
        value = match[2] or ""
        if value.startswith(('"', "'")):
            value = value[1:-1]
        attributes.setdefault(match[1].lower(), Attribute(*match.span(2), value))
    return attributes
