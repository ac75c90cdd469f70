"""Reading the inline codes of TMX and XLIFF, which agree on their names."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.inline import NUMBERED_TAG, NativeCode, build_fragment
from dragoman.formats.xml.parsing import Element, line_of, local_name
from dragoman.markup.roles import InlineRole, find_inline_codes
from dragoman.text.editing import EditedText, TextEdit

SegmentPart = str | NativeCode

# The `type` or `ctype` of a code, by the name of its tag.
LONE_TYPES = {"br": "lb", "v": "x-variable", "m": "x-mark", "tab": "x-tab", "seg": "x-boundary"}
PAIR_TYPES = {"b": "bold", "i": "italic", "a": "link"}

# What these hold is the original document's markup, not text.
_OPENING, _CLOSING = {"bpt", "bx", "sc"}, {"ept", "ex", "ec"}
_LONE = {"ph": "x", "x": "x", "it": "m", "ut": "m", "sm": "m", "em": "m", "cp": "br"}
_LONE_NAMES = {kind: name for name, kind in LONE_TYPES.items()}
_PAIR_NAMES = {kind: name for name, kind in PAIR_TYPES.items()}
_KEYS = ("rid", "startRef", "id", "x", "i", "mid")
_DELETIONS = {"x-sdl-deleted", "x-sdl-feedback-deleted"}
_REVIEW_MARKS = {"x-sdl-added", "x-sdl-feedback-added", "x-sdl-comment", "x-sdl-feedback-comment", "x-mq-tc"}


def inline_parts(element: Element, path: Path) -> Iterator[SegmentPart]:
    """Yield the text and codes of a segment, with its tracked changes accepted.

    A code's `native` is its element, and which part of that it is: "start", "end" or "whole".
    """
    # In TMX, `i` joins the halves of a pair, and `x` tells which pair of the other language it is.
    partners = {code.get("i"): code.get("x") for code in element.iter("{*}bpt") if code.get("i")}
    return _parts(element, path, Counter(), partners)


def _parts(
    element: Element, path: Path, seen: Counter[Hashable], partners: dict[str | None, str | None]
) -> Iterator[SegmentPart]:
    yield element.text or ""
    for child in element:
        if isinstance(child, etree._Entity):
            problem = f"the entity {child.text} is not expanded; write its text in its place"
            raise FileError(path, problem, line_of(element))
        mark = child.get("mtype")
        if mark in _DELETIONS or child.get("{MQXliff}tctype") == "del":
            pass
        elif mark in _REVIEW_MARKS:
            yield from _parts(child, path, seen, partners)
        else:
            key = _key(child, seen, partners)
            if code := _whole_code(child, key):
                yield code
            else:
                start, end = _enclosing_codes(child, key)
                yield start
                yield from _parts(child, path, seen, partners)
                yield end
        yield child.tail or ""


def _key(element: Element, seen: Counter[Hashable], partners: dict[str | None, str | None]) -> Hashable:
    name = local_name(element)
    stated = partners.get(element.get("i")) or next(filter(None, map(element.get, _KEYS)), None)
    family = "pair" if name in _OPENING or name in _CLOSING else name
    label = (family, stated or (element.text if name in _LONE else ""))
    seen[name, label] += 1
    return label, seen[name, label]


def _whole_code(element: Element, key: Hashable) -> NativeCode | None:
    """Give the code for an element that holds no text to translate."""
    name = local_name(element)
    if name in _OPENING or name in _CLOSING:
        return NativeCode("open" if name in _OPENING else "close", "g", key, (element, "whole"))
    is_protected = element.get("translate") == "no" or element.get("mtype") == "protected"
    if name not in _LONE and not is_protected and (len(element) or element.text):
        return None
    kind = "lb" if element.get("subType") == "xlf:lb" else _type_of(element)
    return NativeCode("lone", _LONE_NAMES.get(kind) or _LONE.get(name, "x"), key, (element, "whole"))


def _enclosing_codes(element: Element, key: Hashable) -> tuple[NativeCode, NativeCode]:
    if element.get("mtype") == "seg":
        start = NativeCode("lone", "seg", (key, "start"), (element, "start"))
        return start, NativeCode("lone", "seg", (key, "end"), (element, "end"))
    return NativeCode("open", "g", key, (element, "start")), NativeCode("close", "g", key, (element, "end"))


def _type_of(element: Element) -> str:
    return element.get("ctype") or element.get("type") or ""


def with_protected(parts: Iterable[SegmentPart], holder: Element, opened: set[str]) -> Iterator[SegmentPart]:
    """Make one code of what XLIFF 2 protects between `<sm translate="no"/>` and its `<em/>`.

    Such a code's `native` is `holder` and the parts that it stands for. A protection may run on into the next
    segment, so `opened` holds the ids of those that have not ended.
    """

    def is_protected(part: SegmentPart) -> bool:
        was_open = bool(opened)
        if isinstance(part, NativeCode):
            element = part.native[0]
            if local_name(element) == "sm" and element.get("translate") == "no":
                opened.add(element.get("id", ""))
            elif local_name(element) == "em":
                opened.discard(element.get("startRef", ""))
        return was_open or bool(opened)

    seen: Counter[str] = Counter()
    for protected, group in groupby(filter(None, parts), is_protected):
        run = list(group)
        if not protected:
            yield from run
            continue
        # Half of a pair must stay a tag of its own, or moving the code could break the XML.
        halves = Counter(part.key for part in run if isinstance(part, NativeCode) and part.shape != "lone")
        for is_half, pieces in groupby(
            run, lambda part: isinstance(part, NativeCode) and halves[part.key] == 1
        ):
            if is_half:
                yield from pieces
                continue
            inside = tuple(pieces)
            words = "".join(part for part in inside if isinstance(part, str))
            label = next((str(part.key) for part in inside if isinstance(part, NativeCode)), words)
            seen[label] += 1
            yield NativeCode("lone", "v" if words.strip() else "m", (label, seen[label]), (holder, inside))


def segment_parts(element: Element, path: Path) -> Iterator[SegmentPart]:
    """Yield the parts of a segment that is read by itself."""
    return with_protected(inline_parts(element, path), element, set())


def portable_parts(element: Element, path: Path) -> list[SegmentPart]:
    """Return a segment's parts for writing into another file."""
    return [
        part if isinstance(part, str) else portable_code(part)
        for part in segment_parts(element, path)
        if isinstance(part, str) or part.native[0].get("mtype") != "seg"
    ]


def portable_code(code: NativeCode) -> NativeCode:
    """Return a code of this module's making with the markup that it stands for as its `native`."""
    name = code.name if code.shape == "lone" else _PAIR_NAMES.get(_type_of(code.native[0]), "g")
    return code._replace(name=name, native=_markup(code))


def _markup(code: NativeCode) -> str:
    element, part = code.native
    if isinstance(part, tuple):
        return "".join(piece if isinstance(piece, str) else _markup(piece) for piece in part)
    reference = element.get({"start": "dataRefStart", "end": "dataRefEnd", "whole": "dataRef"}[part])
    if reference:
        for unit in element.iterancestors("{*}unit"):
            for data in unit.iterfind("{*}originalData/{*}data"):
                if data.get("id") == reference:
                    return data.text or ""
    if part != "whole":
        return ""
    return "".join(element.itertext()) or element.get("equiv-text") or element.get("equiv") or ""


def segment_text(element: Element, path: Path, numbers: dict[Hashable, int], tags: bool) -> str:
    """Without `tags`, only codes that stand where a word would are kept. Another may leave a space."""
    if len(element) == 0:
        return element.text or ""
    if tags:
        return build_fragment(segment_parts(element, path), numbers).text
    place = build_fragment(inline_parts(element, path), numbers)
    text, changes = place.text, []
    for start, end, tag, role in find_inline_codes(text):
        if tag in place.codes and (role is not InlineRole.VARIABLE or place.codes[tag].shape != "lone"):
            is_lone = place.codes[tag].shape == "lone" and place.codes[tag].name != "m"
            parts_words = (
                is_lone
                and start
                and not text[start - 1].isspace()
                and NUMBERED_TAG.sub("", text[end : end + 50])[:1].isalnum()
            )
            changes.append(TextEdit(start, end, " " * bool(parts_words or place.codes[tag].name == "br")))
    return EditedText(text, changes).text
