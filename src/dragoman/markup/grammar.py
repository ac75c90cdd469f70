"""Finding placeholders: the tags, variables, addresses and code that a translation must repeat exactly."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, cast

import regex

from dragoman.markup import notations, patterns
from dragoman.markup.icu import MessageChoice, flatten_message, has_choice, parse_message
from dragoman.text.editing import EditedText, Span, TextEdit
from dragoman.text.protected_patterns import LETTER, TAG_NAME

# tag:         `<b>`, `</b>`, `<x1/>` or `[b]`.
# variable:    `%s` or `{name}`, which a program fills in.
# literal:     an address, an entity or code in backticks.
# word:        code that only its shape or its neighbours give away, such as a file's name or a version.
# break:       a line feed, the bar between plural forms, or the syntax of an ICU choice.
# open, close: the two halves of lightweight markup, such as a Markdown link.
PlaceholderKind = Literal["tag", "variable", "literal", "word", "break", "open", "close"]

_TAG_PARTS = re.compile(rf"[<\[{{]++[#^]?(?P<closes>/?)(?P<name>{TAG_NAME}|[0-9]+)")
# Prose may have these shapes by chance: Turkish writes %50, and a space may slip before a colon.
_PROSE_LOOKALIKE = re.compile(r"[:|$]\w.*|%\d+|%[a-z]{3,}")
# Such a placeholder counts as prose too, since its translation may lack the word that gave it away.
BARE_VERSION = re.compile(r"[0-9.]+")
_CODE_TOKEN = regex.compile(rf"{LETTER}++(?:[-./\\]{LETTER}++)*+")


class Placeholder(NamedTuple):
    """A span of a text that is copied and not translated."""

    start: int
    end: int
    text: str
    kind: PlaceholderKind


def find_placeholders(text: str, known: Collection[str] = ()) -> list[Placeholder]:
    """Return the placeholders of a text, in order.

    For a translation, `known` holds its source's placeholders. A version among them is then found whatever
    word stands before it.
    """
    if notations.is_whole_date_pattern(text):
        return [Placeholder(0, len(text), text, "word")]
    if not patterns.PREFILTER.search(text):
        return []
    placeholders = _find_in_message(text) if has_choice(text) else _find_in_plain_text(text, 0)
    placeholders = _add_words(text, placeholders, notations.find_date_patterns(text))
    placeholders = _add_words(text, placeholders, notations.find_versions(text))
    placeholders = _add_words(text, placeholders, notations.find_expressions(text))
    if known:
        repeated = (match.span() for match in _CODE_TOKEN.finditer(text) if match[0] in known)
        placeholders = _add_words(text, placeholders, repeated)
    return placeholders


def _find_in_message(text: str) -> list[Placeholder]:
    nodes = parse_message(text)
    if nodes is None:
        return list(_scan(patterns.IN_BROKEN_MESSAGE, text, 0))
    placeholders: list[Placeholder] = []
    start = 0
    for node_text, node in flatten_message(nodes):
        end = start + len(node_text)
        if isinstance(node, str):
            placeholders += _find_in_plain_text(node_text, start)
        else:
            kind: PlaceholderKind = "break" if isinstance(node, MessageChoice) else "variable"
            placeholders.append(Placeholder(start, end, node_text, kind))
        start = end
    return placeholders


def _find_in_plain_text(text: str, offset: int) -> list[Placeholder]:
    pattern = patterns.AT_SIGNS_AND_WORDS if patterns.WORD_START_PREFILTER.search(text) else patterns.AT_SIGNS
    placeholders = list(_scan(pattern, text, 0))
    dates = list(notations.find_strftime_patterns(text))
    if dates:
        # A translator rightly changes the fields of a date, so they are no variables.
        others = [placeholder for placeholder in placeholders if not notations.is_strftime(placeholder.text)]
        placeholders = _add_words(text, others, dates)
    if offset:
        return [
            Placeholder(start + offset, end + offset, raw, kind) for start, end, raw, kind in placeholders
        ]
    return placeholders


def _scan(pattern: str, text: str, offset: int) -> Iterator[Placeholder]:
    """Yield the matches of a pattern. A pair of lightweight markup gives both halves and what they hold."""
    for match in patterns.compile_scanner(pattern).finditer(text):
        start = offset + match.start()
        end = offset + match.end()
        if match.lastgroup != "pair":
            yield Placeholder(start, end, match[0], cast(PlaceholderKind, match.lastgroup))
            continue
        opening, closing = match.group("open", "close")
        yield Placeholder(start, start + len(opening), opening, "open")
        yield from _scan(pattern, match[0][len(opening) : -len(closing)], start + len(opening))
        yield Placeholder(end - len(closing), end, closing, "close")


def _add_words(text: str, placeholders: list[Placeholder], spans: Iterable[Span]) -> list[Placeholder]:
    """Add a placeholder of the kind `word` for each span that overlaps no other."""
    words = []
    for start, end in spans:
        following = bisect_right(placeholders, start, key=lambda placeholder: placeholder.end)
        if following == len(placeholders) or end <= placeholders[following].start:
            words.append(Placeholder(start, end, text[start:end], "word"))
    return sorted(placeholders + words) if words else placeholders


def strip_placeholders(text: str, gap: str) -> str:
    """Return the prose of a text, with `gap` in the place of each placeholder but a bare version."""
    edits = [
        TextEdit(placeholder.start, placeholder.end, gap)
        for placeholder in find_placeholders(text)
        if not BARE_VERSION.fullmatch(placeholder.text)
    ]
    return EditedText(text, edits).text if edits else text


def strip_tags(text: str) -> str:
    """Return a text without its tags. Variables and other placeholders stay."""
    edits = [TextEdit(start, end, "") for start, end, _, kind in find_placeholders(text) if kind == "tag"]
    return EditedText(text, edits).text if edits else text


def tag_name(text: str) -> str:
    """Return a tag's name in lower case, or an empty string for another placeholder."""
    match = _TAG_PARTS.match(text)
    return match["name"].lower() if match else ""


def is_closing(placeholder: Placeholder) -> bool:
    """Tell whether a placeholder has the shape of the second half of a pair."""
    if placeholder.kind != "tag":
        return placeholder.kind == "close"
    match = _TAG_PARTS.match(placeholder.text)
    return bool(match and match["closes"])


def find_tag_pairs(placeholders: Sequence[Placeholder]) -> dict[int, int]:
    """Map the index of each opening tag to that of its closing tag. The pairs are well nested."""
    pairs: dict[int, int] = {}
    open_tags: list[tuple[str, int]] = []
    open_counts: Counter[str] = Counter()
    for index, placeholder in enumerate(placeholders):
        if placeholder.kind not in ("tag", "open", "close") or placeholder.text.endswith("/>"):
            continue
        name = tag_name(placeholder.text) if placeholder.kind == "tag" else "*"
        if not is_closing(placeholder):
            open_tags.append((name, index))
            open_counts[name] += 1
        elif open_counts[name]:
            # Tags that are still open inside this pair stay without a partner.
            while True:
                open_name, open_index = open_tags.pop()
                open_counts[open_name] -= 1
                if open_name == name:
                    break
            pairs[open_index] = index
    return pairs


def find_false_placeholders(source: Iterable[Placeholder], target: Iterable[Placeholder]) -> set[str]:
    """Return the translation's placeholders that its source shows to be prose, or fields of a date."""
    variable_signs = set()
    has_date = False
    for placeholder in source:
        if placeholder.kind == "variable":
            variable_signs.add(placeholder.text[0])
        elif placeholder.kind == "word" and placeholder.text.startswith("%"):
            has_date = True
    false_placeholders = set()
    for placeholder in target:
        is_prose = placeholder.text[0] not in variable_signs and _PROSE_LOOKALIKE.fullmatch(placeholder.text)
        if is_prose or (has_date and notations.is_strftime(placeholder.text)):
            false_placeholders.add(placeholder.text)
    return false_placeholders
