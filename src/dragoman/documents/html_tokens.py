"""HTML as a row of tags and texts with their places, each knowing whether it is to be translated."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from dragoman.documents.source import Source
from dragoman.errors import FileError

MAX_DEPTH = 512
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_CODE = re.compile("code|kbd|samp|tt|var|pre|svg|math|textarea|rt|rp|iframe|xmp")
_RAW_TEXT = re.compile("script|style|textarea|title|iframe|xmp")
# An element without its end tag is ended by the start of one of these.
_ENDED_BY = {
    "p": "p|div|ul|ol|dl|table|h[1-6]|pre|hr|blockquote|section|article|aside|header|footer|nav|form|figure",
    **dict.fromkeys(["dt", "dd"], "dt|dd"),
    **dict.fromkeys(["td", "th"], "td|th|tr"),
    **dict.fromkeys(["rt", "rp"], "rt|rp"),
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


class Attribute(NamedTuple):
    start: int  # of its value, quotation marks included
    end: int
    value: str  # as written


class Token(NamedTuple):
    kind: Literal["text", "start", "end", "lone", "other"]
    start: int
    end: int
    name: str
    attributes: dict[str, Attribute]
    translated: bool


def read_tokens(source: Source) -> Iterator[Token]:
    text, at = source.text, 0
    opened: list[tuple[str, bool]] = [("", True)]
    counts: Counter[str] = Counter()

    def close() -> tuple[str, bool]:
        counts[opened[-1][0]] -= 1
        return opened.pop()

    while at < len(text):
        found = _MARKUP.search(text, at)
        if (start := found.start() if found else len(text)) > at:
            yield Token("text", at, start, "", {}, opened[-1][1])
        if not found:
            return
        at, name, translated = found.end(), (found["name"] or "").lower(), opened[-1][1]
        if not name:
            yield Token("other", start, at, "", {}, translated)
        elif not found["close"]:
            raise FileError(
                source.path, f"the tag <{name[:30]}> is never closed with >; mend it", source.line_at(start)
            )
        elif found["slash"]:
            while counts[name] and (last := close()):
                if last[0] == name:
                    translated = last[1]
                    break
            yield Token("end", start, at, name, {}, translated)
        else:
            while re.fullmatch(_ENDED_BY.get(opened[-1][0], ""), name):
                close()
            attributes = _attributes(text, found.end("name"), at - 1)
            translated = _is_translated(name, attributes, opened[-1][1])
            is_lone = _VOID.fullmatch(name) or found[0].endswith("/>")
            yield Token("lone" if is_lone else "start", start, at, name, attributes, translated)
            if is_lone:
                continue
            opened.append((name, translated))
            counts[name] += 1
            if len(opened) > MAX_DEPTH:
                raise FileError(
                    source.path,
                    f"elements are nested over {MAX_DEPTH} deep; close them",
                    source.line_at(start),
                )
            if _RAW_TEXT.fullmatch(name):
                ending = re.compile(rf"</{name}[\s/>]", re.IGNORECASE).search(text, at)
                yield Token("text", at, at := ending.start() if ending else len(text), "", {}, translated)


def _attributes(text: str, start: int, end: int) -> dict[str, Attribute]:
    found: dict[str, Attribute] = {}
    for one in _ATTRIBUTE.finditer(text, start, end):
        value = one[2] or ""
        found.setdefault(
            one[1].lower(), Attribute(*one.span(2), value[1:-1] if value[:1] in tuple("\"'") else value)
        )
    return found


def _is_translated(name: str, attributes: dict[str, Attribute], inherited: bool) -> bool:
    asked = attributes["translate"].value.lower() if "translate" in attributes else None
    if (
        asked == "no"
        or name in ("script", "style")
        or "notranslate" in attributes.get("class", Attribute(0, 0, "")).value.split()
    ):
        return False
    # An option without a value sends its text to the server.
    return asked in ("yes", "") or (
        inherited and not _CODE.fullmatch(name) and (name != "option" or "value" in attributes)
    )
