"""Parsing ICU messages, such as `{count, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

PLURAL_CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_MAX_DEPTH = 10

_CHOICE_HEAD = re.compile(
    r"\{\s*+(?P<argument>[\w.$-]++)\s*+,\s*+(?P<kind>plural|selectordinal|select)\s*+,"
    r"(?:\s*+offset:\s*+(?P<offset>[0-9]{1,9}+))?"
)
_BRANCH_OPENING = re.compile(r"\s*+(?P<key>=-?[0-9]{1,18}+(?:\.[0-9]{1,9}+)?|[\w-]++)\s*+\{")
_CHOICE_TAIL = re.compile(r"\s*+\}")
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
    """One alternative of a choice, such as `one {# file}`."""

    opening: str  # Its raw text up to the brace, with the space before it: ` one {`.
    key: str
    nodes: "list[MessageNode]"


class MessageChoice(NamedTuple):
    """A plural or a select, which shows one of its branches according to an argument."""

    head: str  # Its raw text before the first branch: `{count, plural,`.
    argument: str
    kind: str  # It is `plural`, `selectordinal` or `select`.
    offset: int
    branches: list[MessageBranch]
    tail: str  # Its closing brace, with the space before it.


MessageNode = str | CountSign | QuotedSyntax | MessageChoice


class _MalformedError(Exception):
    pass


def has_choice(text: str) -> bool:
    """Tell whether a plural or a select begins anywhere in a text."""
    return "{" in text and bool(_CHOICE_HEAD.search(text))


def parse_message(text: str) -> list[MessageNode] | None:
    """Return the nodes of a message, or None if its braces do not fit together."""
    try:
        nodes, end = _parse_nodes(text, 0, None, 0)
    except _MalformedError:
        return None
    return nodes if end == len(text) else None


def serialise_message(nodes: Sequence[MessageNode]) -> str:
    """Write nodes as the text of a message. This is the inverse of `parse_message`."""
    return "".join(text for text, _ in flatten_message(nodes))


def flatten_message(nodes: Sequence[MessageNode]) -> Iterator[tuple[str, MessageNode]]:
    """Yield a message's text bit by bit, each bit with its node. A choice's bits are its own syntax."""
    for node in nodes:
        if isinstance(node, MessageChoice):
            syntax = node.head
            for branch in node.branches:
                yield syntax + branch.opening, node
                yield from flatten_message(branch.nodes)
                syntax = "}"
            yield syntax + node.tail, node
        elif isinstance(node, CountSign):
            yield "#", node
        elif isinstance(node, QuotedSyntax):
            yield node.text, node
        else:
            yield node, node


def iter_choices(nodes: Sequence[MessageNode]) -> Iterator[MessageChoice]:
    """Yield every choice of a message, the nested ones included."""
    for node in nodes:
        if isinstance(node, MessageChoice):
            yield node
            for branch in node.branches:
                yield from iter_choices(branch.nodes)


def _parse_nodes(
    text: str, index: int, count_argument: str | None, depth: int
) -> tuple[list[MessageNode], int]:
    """Parse up to the brace that closes a branch, or to the end, and return the nodes and that offset.

    `count_argument` is the argument of the innermost plural, for which `#` stands.
    """
    nodes: list[MessageNode] = []
    start = index
    while index < len(text) and text[index] != "}":
        node: MessageNode
        if head := _CHOICE_HEAD.match(text, index):
            node, end = _parse_choice(text, head, count_argument, depth + 1)
        elif quoted := _QUOTED.match(text, index):
            node = QuotedSyntax(quoted[0])
            end = quoted.end()
        elif text[index] == "#" and count_argument:
            node = CountSign(count_argument)
            end = index + 1
        else:
            index = _skip_text(text, index)
            continue
        if start < index:
            nodes.append(text[start:index])
        nodes.append(node)
        start = index = end
    if start < index:
        nodes.append(text[start:index])
    return nodes, index


def _skip_text(text: str, index: int) -> int:
    if text[index] == "#":
        return index + 1
    if match := _TEXT.match(text, index):
        return match.end()
    raise _MalformedError


def _parse_choice(
    text: str, head: re.Match[str], count_argument: str | None, depth: int
) -> tuple[MessageChoice, int]:
    if depth > _MAX_DEPTH:
        raise _MalformedError
    if head["kind"] != "select":
        count_argument = head["argument"]
    branches = []
    index = head.end()
    while opening := _BRANCH_OPENING.match(text, index):
        nodes, end = _parse_nodes(text, opening.end(), count_argument, depth)
        branches.append(MessageBranch(opening[0], opening["key"], nodes))
        index = end + 1
    tail = _CHOICE_TAIL.match(text, index)
    if not branches or not tail:
        raise _MalformedError
    choice = MessageChoice(
        head[0], head["argument"], head["kind"], int(head["offset"] or 0), branches, tail[0]
    )
    return choice, tail.end()
