"""Reading the inline codes of TMX and XLIFF, which agree on the names of their elements.

The `native` of a code that is read here is a pair. It has the code's element and the portion of it that the
code stands for: "start", "end" or "whole". For a protected span it has the enclosing element and the span's
parts.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from lxml import etree

from dragoman.errors import FileError
from dragoman.formats.inline import NUMBERED_TAG, NativeCode, TextFragment, build_fragment
from dragoman.formats.xml.parsing import Element, line_of, local_name
from dragoman.markup.roles import InlineRole, find_inline_codes
from dragoman.text.editing import EditedText, TextEdit

SegmentPart = str | NativeCode

# These give the `type` or `ctype` of a code, by the name of its numbered tag.
LONE_TYPES = {"br": "lb", "v": "x-variable", "m": "x-mark", "tab": "x-tab", "seg": "x-boundary"}
PAIR_TYPES = {"b": "bold", "i": "italic", "a": "link"}
_LONE_NAME_BY_TYPE = {code_type: name for name, code_type in LONE_TYPES.items()}
_PAIR_NAME_BY_TYPE = {code_type: name for name, code_type in PAIR_TYPES.items()}

# What these elements hold is the original document's markup, not text.
_OPENING_ELEMENTS = {"bpt", "bx", "sc"}
_CLOSING_ELEMENTS = {"ept", "ex", "ec"}
_LONE_NAME_BY_ELEMENT = {"ph": "x", "x": "x", "it": "m", "ut": "m", "sm": "m", "em": "m", "cp": "br"}
_ID_ATTRIBUTES = ("rid", "startRef", "id", "x", "i", "mid")
_DATA_REFERENCES = {"start": "dataRefStart", "end": "dataRefEnd", "whole": "dataRef"}
# These are the `mtype` of tracked changes and comments in Trados and memoQ.
_DELETIONS = {"x-sdl-deleted", "x-sdl-feedback-deleted"}
_REVIEW_MARKS = {"x-sdl-added", "x-sdl-feedback-added", "x-sdl-comment", "x-sdl-feedback-comment", "x-mq-tc"}
_LOOKAHEAD = 50  # characters, which is enough to see past a few tags


def read_parts(element: Element, path: Path) -> Iterator[SegmentPart]:
    """Yield the text and codes of a segment, with its tracked changes accepted."""
    # In TMX, `i` joins the halves of a pair, and `x` tells which pair of the other language it is.
    pair_ids = {code.get("i"): code.get("x") for code in element.iter("{*}bpt") if code.get("i")}
    return _read_content(element, path, Counter(), pair_ids)


def _read_content(
    element: Element, path: Path, counts: Counter[Hashable], pair_ids: dict[str | None, str | None]
) -> Iterator[SegmentPart]:
    yield element.text or ""
    for child in element:
        if isinstance(child, etree._Entity):
            problem = f"the entity {child.text} is not expanded; write its text in its place"
            raise FileError(path, problem, line_of(element))
        mark_type = child.get("mtype")
        if mark_type in _DELETIONS or child.get("{MQXliff}tctype") == "del":
            pass
        elif mark_type in _REVIEW_MARKS:
            yield from _read_content(child, path, counts, pair_ids)
        else:
            key = _make_key(child, counts, pair_ids)
            code = _read_whole_code(child, key)
            if code:
                yield code
            else:
                start, end = _read_enclosing_codes(child, key)
                yield start
                yield from _read_content(child, path, counts, pair_ids)
                yield end
        yield child.tail or ""


def _make_key(
    element: Element, counts: Counter[Hashable], pair_ids: dict[str | None, str | None]
) -> Hashable:
    """Return a key that a code shares with its other half, and with its twin in the other language."""
    name = local_name(element)
    code_id = pair_ids.get(element.get("i")) or next(filter(None, map(element.get, _ID_ATTRIBUTES)), None)
    if not code_id:
        code_id = element.text if name in _LONE_NAME_BY_ELEMENT else ""
    family = "pair" if name in _OPENING_ELEMENTS or name in _CLOSING_ELEMENTS else name
    label = (family, code_id)
    counts[name, label] += 1  # Ids may be missing or repeated.
    return label, counts[name, label]


def _read_whole_code(element: Element, key: Hashable) -> NativeCode | None:
    """Return the code for an element, unless it holds text to translate."""
    name = local_name(element)
    if name in _OPENING_ELEMENTS:
        return NativeCode("open", "g", key, (element, "whole"))
    if name in _CLOSING_ELEMENTS:
        return NativeCode("close", "g", key, (element, "whole"))
    is_protected = element.get("translate") == "no" or element.get("mtype") == "protected"
    if name not in _LONE_NAME_BY_ELEMENT and not is_protected and (len(element) or element.text):
        return None
    code_type = "lb" if element.get("subType") == "xlf:lb" else _code_type(element)
    tag_name = _LONE_NAME_BY_TYPE.get(code_type) or _LONE_NAME_BY_ELEMENT.get(name, "x")
    return NativeCode("lone", tag_name, key, (element, "whole"))


def _read_enclosing_codes(element: Element, key: Hashable) -> tuple[NativeCode, NativeCode]:
    if element.get("mtype") == "seg":
        start = NativeCode("lone", "seg", (key, "start"), (element, "start"))
        return start, NativeCode("lone", "seg", (key, "end"), (element, "end"))
    return NativeCode("open", "g", key, (element, "start")), NativeCode("close", "g", key, (element, "end"))


def _code_type(element: Element) -> str:
    return element.get("ctype") or element.get("type") or ""


def merge_protected_spans(
    parts: Iterable[SegmentPart], parent: Element, open_ids: set[str]
) -> Iterator[SegmentPart]:
    """Make one code of each span that XLIFF 2 protects between `<sm translate="no"/>` and its `<em/>`.

    A span may run on into the next segment. So `open_ids` has the ids of those that have not ended, and is
    updated as the parts are read.
    """

    def is_protected(part: SegmentPart) -> bool:
        was_open = bool(open_ids)
        if isinstance(part, NativeCode):
            element, _ = part.native
            if local_name(element) == "sm" and element.get("translate") == "no":
                open_ids.add(element.get("id", ""))
            elif local_name(element) == "em":
                open_ids.discard(element.get("startRef", ""))
        return was_open or bool(open_ids)

    counts: Counter[str] = Counter()
    for protected, span in groupby(filter(None, parts), is_protected):
        if protected:
            yield from _merge_span(list(span), parent, counts)
        else:
            yield from span


def _merge_span(span: list[SegmentPart], parent: Element, counts: Counter[str]) -> Iterator[SegmentPart]:
    halves = Counter(part.key for part in span if isinstance(part, NativeCode) and part.shape != "lone")

    def is_unmatched_half(part: SegmentPart) -> bool:
        return isinstance(part, NativeCode) and halves[part.key] == 1

    for is_unmatched, group in groupby(span, is_unmatched_half):
        # Half of a pair must stay a tag of its own, or moving the code could break the XML.
        if is_unmatched:
            yield from group
            continue
        parts = tuple(group)
        text = "".join(part for part in parts if isinstance(part, str))
        label = next((str(part.key) for part in parts if isinstance(part, NativeCode)), text)
        counts[label] += 1
        yield NativeCode("lone", "v" if text.strip() else "m", (label, counts[label]), (parent, parts))


def _read_standalone_parts(element: Element, path: Path) -> Iterator[SegmentPart]:
    """Yield the parts of a segment that is read without its neighbours."""
    return merge_protected_spans(read_parts(element, path), element, set())


def portable_parts(element: Element, path: Path) -> list[SegmentPart]:
    """Return a segment's parts for writing into another file. Sentence marks are left out."""
    parts: list[SegmentPart] = []
    for part in _read_standalone_parts(element, path):
        if isinstance(part, str):
            parts.append(part)
            continue
        code_element, _ = part.native
        if code_element.get("mtype") == "seg":
            continue
        name = part.name if part.shape == "lone" else _PAIR_NAME_BY_TYPE.get(_code_type(code_element), "g")
        parts.append(part._replace(name=name, native=original_markup(part)))
    return parts


def original_markup(code: NativeCode) -> str:
    """Return the markup of the original document that a code stands for, as far as its file tells."""
    element, portion = code.native
    if isinstance(portion, tuple):
        return "".join(part if isinstance(part, str) else original_markup(part) for part in portion)
    reference = element.get(_DATA_REFERENCES[portion])
    if reference:
        for unit in element.iterancestors("{*}unit"):
            for data in unit.iterfind("{*}originalData/{*}data"):
                if data.get("id") == reference:
                    return data.text or ""
    if portion != "whole":
        return ""
    return "".join(element.itertext()) or element.get("equiv-text") or element.get("equiv") or ""


def read_segment_text(element: Element, path: Path, numbers: dict[Hashable, int], tags: bool) -> str:
    """Return a segment's text, with numbered tags for its codes. Both languages share `numbers`.

    Without `tags`, only the codes that stand where a word would are kept.
    """
    if len(element) == 0:
        return element.text or ""
    if tags:
        return build_fragment(_read_standalone_parts(element, path), numbers).text
    return _drop_formatting(build_fragment(read_parts(element, path), numbers))


def _drop_formatting(fragment: TextFragment) -> str:
    """Remove every tag but the variables. One that was all that parted two words leaves a space."""
    text = fragment.text
    edits = []
    for start, end, tag, role in find_inline_codes(text):
        code = fragment.codes.get(tag)
        if code is None or (role is InlineRole.VARIABLE and code.shape == "lone"):
            continue
        takes_room = code.shape == "lone" and code.name != "m"
        leaves_space = code.name == "br" or (takes_room and _separates_words(text, start, end))
        edits.append(TextEdit(start, end, " " if leaves_space else ""))
    return EditedText(text, edits).text


def _separates_words(text: str, start: int, end: int) -> bool:
    if start == 0 or text[start - 1].isspace():
        return False
    return NUMBERED_TAG.sub("", text[end : end + _LOOKAHEAD])[:1].isalnum()
