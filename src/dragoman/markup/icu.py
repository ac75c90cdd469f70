"""The structure of ICU messages, such as `{count, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_DEEPEST = 10

_HEAD = re.compile(
    r"\{\s*+(?P<argument>[\w.$-]++)\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,"
    r"(?:\s*+offset:\s*+(?P<offset>[0-9]{1,9}+))?"
)
_OPENING = re.compile(r"\s*+(?P<key>=-?[0-9]{1,18}+(?:\.[0-9]{1,9}+)?|[\w-]++)\s*+\{")
_TAIL = re.compile(r"\s*+\}")
# An apostrophe quotes what follows only if that is syntax. Angular writes its arguments in double braces.
_QUOTED = re.compile(r"'[{}#][^'\s]*+'")
_TEXT = re.compile(r"''|[^{}#']++|\{\{[^{}]*+\}\}|\{[^{}]*+\}|'")


class CountSign(NamedTuple):
    """The sign `#`, which stands for the number of the plural around it."""

    argument: str


class QuotedSyntax(NamedTuple):
    """Syntax characters that apostrophes turn into text, such as `'{'`."""

    text: str


class MessageBranch(NamedTuple):
    opening: str  # as typed, with the space before it: ` one {`
    key: str
    nodes: "list[MessageNode]"


class MessageChoice(NamedTuple):
    head: str  # as typed: `{count, plural,`
    argument: str
    kind: str  # plural, selectordinal or select
    offset: int
    branches: list[MessageBranch]
    tail: str


MessageNode = str | CountSign | QuotedSyntax | MessageChoice


class _MalformedError(Exception):
    pass


def has_choice(text: str) -> bool:
    """Tell whether a plural or a select begins anywhere in a text."""
    return "{" in text and bool(_HEAD.search(text))


def parse_message(text: str) -> list[MessageNode] | None:
    """Return the parts of a message, or None if its braces do not fit together."""
    try:
        parts, end = _parse_parts(text, 0, None, 0)
    except _MalformedError:
        return None
    return parts if end == len(text) else None


def serialise_message(parts: Sequence[MessageNode]) -> str:
    """Spell the parts of a message as ICU reads them."""
    return "".join(text for text, _ in flatten_message(parts))


def flatten_message(parts: Sequence[MessageNode]) -> Iterator[tuple[str, MessageNode]]:
    """Yield each stretch of a message's text with its part. A choice gives its own syntax."""
    for part in parts:
        if isinstance(part, MessageChoice):
            syntax = part.head
            for branch in part.branches:
                yield syntax + branch.opening, part
                yield from flatten_message(branch.nodes)
                syntax = "}"
            yield syntax + part.tail, part
        elif isinstance(part, CountSign):
            yield "#", part
        else:
            yield (part.text if isinstance(part, QuotedSyntax) else part), part


def iter_choices(parts: Sequence[MessageNode]) -> Iterator[MessageChoice]:
    """Yield every choice of a message, the nested ones included."""
    for part in parts:
        if isinstance(part, MessageChoice):
            yield part
            for branch in part.branches:
                yield from iter_choices(branch.nodes)


def _parse_parts(text: str, index: int, counted: str | None, depth: int) -> tuple[list[MessageNode], int]:
    """Read up to the brace that closes a branch, or to the end."""
    parts: list[MessageNode] = []
    start = index
    while index < len(text) and text[index] != "}":
        part: MessageNode
        if head := _HEAD.match(text, index):
            part, end = _parse_choice(text, head, counted, depth + 1)
        elif quoted := _QUOTED.match(text, index):
            part, end = QuotedSyntax(quoted[0]), quoted.end()
        elif text[index] == "#" and counted:
            part, end = CountSign(counted), index + 1
        else:
            index = _after_text(text, index)
            continue
        if start < index:
            parts.append(text[start:index])
        parts.append(part)
        start = index = end
    if start < index:
        parts.append(text[start:index])
    return parts, index


def _after_text(text: str, index: int) -> int:
    if text[index] == "#":
        return index + 1
    if match := _TEXT.match(text, index):
        return match.end()
    raise _MalformedError


def _parse_choice(
    text: str, head: re.Match[str], counted: str | None, depth: int
) -> tuple[MessageChoice, int]:
    if depth > _DEEPEST:
        raise _MalformedError
    if head["kind"] != "select":
        counted = head["argument"]
    branches = []
    index = head.end()
    while opening := _OPENING.match(text, index):
        parts, end = _parse_parts(text, opening.end(), counted, depth)
        branches.append(MessageBranch(opening[0], opening["key"], parts))
        index = end + 1
    tail = _TAIL.match(text, index)
    if not branches or not tail:
        raise _MalformedError
    choice = MessageChoice(
        head[0], head["argument"], head["kind"], int(head["offset"] or 0), branches, tail[0]
    )
    return choice, tail.end()
