"""The inline codes of TMX and XLIFF, which agree on their names."""

from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import Path

from lxml import etree

from dragoman.documents.inline import TAG, Code, tagged
from dragoman.documents.xmlfiles import Element, line_of, local_name
from dragoman.errors import FileError
from dragoman.markup.roles import Role, find_pieces
from dragoman.text.rewriting import Change, Rewriting

# What these hold is the original document's markup, not text.
_OPENING, _CLOSING = {"bpt", "bx", "sc"}, {"ept", "ex", "ec"}
_LONE = {"ph": "x", "x": "x", "it": "m", "ut": "m", "sm": "m", "em": "m", "cp": "br"}
_KEYS = ("rid", "startRef", "id", "i", "x", "mid")


def inline_parts(element: Element, path: Path, seen: Counter[Hashable] | None = None) -> Iterator[str | Code]:
    """A code's `native` is its element, and which part of that it is: "start", "end" or "whole"."""
    seen = Counter() if seen is None else seen
    yield element.text or ""
    for child in element:
        if isinstance(child, etree._Entity):
            raise FileError(
                path,
                f"the entity {child.text} is not expanded; write its text in its place",
                line_of(element),
            )
        name = local_name(child)
        family = "pair" if name in _OPENING | _CLOSING else name
        label = (
            family,
            next((child.get(key) for key in _KEYS if child.get(key)), child.text if name in _LONE else ""),
        )
        seen[name, label] += 1
        key = label, seen[name, label]
        if name in _OPENING | _CLOSING:
            yield Code("open" if name in _OPENING else "close", "g", key, (child, "whole"))
        elif (
            name in _LONE
            or child.get("translate") == "no"
            or child.get("mtype") == "protected"
            or not (len(child) or child.text)
        ):
            is_break = child.get("ctype") == "lb" or child.get("subType") == "xlf:lb"
            yield Code("lone", "br" if is_break else _LONE.get(name, "x"), key, (child, "whole"))
        elif child.get("mtype") == "seg":
            yield Code("lone", "seg", (key, "start"), (child, "start"))
            yield from inline_parts(child, path, seen)
            yield Code("lone", "seg", (key, "end"), (child, "end"))
        else:
            yield Code("open", "g", key, (child, "start"))
            yield from inline_parts(child, path, seen)
            yield Code("close", "g", key, (child, "end"))
        yield child.tail or ""


def segment_text(element: Element, path: Path, numbers: dict[Hashable, int], tags: bool) -> str:
    """Without `tags`, only codes that stand where a word would are kept. Another may leave a space."""
    if len(element) == 0:
        return element.text or ""
    place = tagged(inline_parts(element, path), numbers)
    if tags:
        return place.text
    text, changes = place.text, []
    for start, end, tag, role in find_pieces(text):
        if tag in place.codes and (role is not Role.VARIABLE or place.codes[tag].shape != "lone"):
            is_lone = place.codes[tag].shape == "lone" and place.codes[tag].name != "m"
            parts_words = (
                is_lone
                and start
                and not text[start - 1].isspace()
                and TAG.sub("", text[end : end + 50])[:1].isalnum()
            )
            changes.append(Change(start, end, " " * bool(parts_words or place.codes[tag].name == "br")))
    return Rewriting(text, changes).text
