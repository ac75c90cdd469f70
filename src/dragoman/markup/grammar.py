"""Tags, variables, addresses and code: what a translation must repeat exactly."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, cast

import regex

from dragoman.markup import notations, patterns
from dragoman.markup.icu import (
    MessageChoice,
    flatten_message,
    has_choice,
    parse_message,
)
from dragoman.text.editing import EditedText, Span, TextEdit
from dragoman.text.protected_patterns import LETTER, TAG_NAME

# A literal is an address or the like. A word is code that only its shape or its neighbours give away.
# Open and close are the halves of light markup, such as a Markdown link.
PlaceholderKind = Literal["tag", "variable", "literal", "word", "break", "open", "close"]

_TAG_PARTS = re.compile(rf"[<\[{{]++[#^]?(?P<closes>/?)(?P<name>{TAG_NAME}|[0-9]+)")
# Prose may have these shapes by chance: Turkish writes %50, and a space may slip before a colon.
_LOOSE = re.compile(r"[:|$]\w.*|%\d+|%[a-z]{3,}")
_NUMERAL = re.compile(r"[0-9.]+")
_TOKEN_OF_CODE = regex.compile(rf"{LETTER}++(?:[-./\\]{LETTER}++)*+")


class Placeholder(NamedTuple):
    start: int
    end: int
    text: str
    kind: PlaceholderKind


def find_placeholders(text: str, known: Collection[str] = ()) -> list[Placeholder]:
    """Return the pieces of a text, in their order.

    `known` are those of its source. A version among them is found here too, whatever word stands before it.
    """
    if notations.is_letter_pattern(text):
        return [Placeholder(0, len(text), text, "word")]
    if not patterns.MAY_HOLD_ONE.search(text):
        return []
    pieces = _message_pieces(text) if has_choice(text) else _plain_pieces(text, 0)
    pieces = _with_words(text, pieces, notations.date_patterns(text))
    pieces = _with_words(text, pieces, notations.versions(text))
    pieces = _with_words(text, pieces, notations.expressions(text))
    if known:
        repeated = (match.span() for match in _TOKEN_OF_CODE.finditer(text) if match[0] in known)
        pieces = _with_words(text, pieces, repeated)
    return pieces


def _message_pieces(text: str) -> list[Placeholder]:
    parts = parse_message(text)
    if parts is None:
        return list(_scan(patterns.IN_BROKEN_MESSAGE, text, 0))
    pieces: list[Placeholder] = []
    start = 0
    for stretch, part in flatten_message(parts):
        if isinstance(part, str):
            pieces += _plain_pieces(stretch, start)
        else:
            kind: PlaceholderKind = "break" if isinstance(part, MessageChoice) else "variable"
            pieces.append(Placeholder(start, start + len(stretch), stretch, kind))
        start += len(stretch)
    return pieces


def _plain_pieces(text: str, offset: int) -> list[Placeholder]:
    pattern = patterns.AT_SIGNS_AND_WORDS if patterns.OPENS_WITH_A_LETTER.search(text) else patterns.AT_SIGNS
    pieces = list(_scan(pattern, text, 0))
    if dates := list(notations.strftime_patterns(text)):
        # A translator rightly changes the fields of a date, so they are no variables.
        others = [piece for piece in pieces if not notations.is_strftime(piece.text)]
        pieces = _with_words(text, others, dates)
    if offset:
        return [piece._replace(start=piece.start + offset, end=piece.end + offset) for piece in pieces]
    return pieces


def _scan(pattern: str, text: str, offset: int) -> Iterator[Placeholder]:
    for match in patterns.compiled(pattern).finditer(text):
        start, end = offset + match.start(), offset + match.end()
        if match.lastgroup != "pair":
            yield Placeholder(start, end, match[0], cast(PlaceholderKind, match.lastgroup))
            continue
        opening, closing = match["open"], match["close"]
        yield Placeholder(start, start + len(opening), opening, "open")
        yield from _scan(pattern, match[0][len(opening) : -len(closing)], start + len(opening))
        yield Placeholder(end - len(closing), end, closing, "close")


def _with_words(text: str, pieces: list[Placeholder], spans: Iterable[Span]) -> list[Placeholder]:
    """Add the spans that overlap no piece."""
    words = []
    for start, end in spans:
        following = bisect_right(pieces, start, key=lambda piece: piece.end)
        if following == len(pieces) or end <= pieces[following].start:
            words.append(Placeholder(start, end, text[start:end], "word"))
    return sorted(pieces + words) if words else pieces


def strip_placeholders(text: str, gap: str) -> str:
    """Return the prose of a text, with a gap in the place of each piece.

    A version's number stays, as its translation may lack the word that gave it away.
    """
    pieces = [piece for piece in find_placeholders(text) if not _NUMERAL.fullmatch(piece.text)]
    return (
        EditedText(text, (TextEdit(piece.start, piece.end, gap) for piece in pieces)).text if pieces else text
    )


def tag_name(piece: str) -> str:
    """Return a tag's name in lower case, or nothing for another piece."""
    match = _TAG_PARTS.match(piece)
    return match["name"].lower() if match else ""


def is_closing(piece: Placeholder) -> bool:
    """Tell whether a piece has the shape of the second half of a pair."""
    if piece.kind != "tag":
        return piece.kind == "close"
    match = _TAG_PARTS.match(piece.text)
    return bool(match and match["closes"])


def find_tag_pairs(pieces: Sequence[Placeholder]) -> dict[int, int]:
    """For each opening tag that is closed, with all inside it well nested, give its closing tag's number."""
    pairs: dict[int, int] = {}
    opened: list[tuple[str, int]] = []
    waiting: Counter[str] = Counter()
    for number, piece in enumerate(pieces):
        if piece.kind not in ("tag", "open", "close") or piece.text.endswith("/>"):
            continue
        name = tag_name(piece.text) if piece.kind == "tag" else "*"
        if not is_closing(piece):
            opened.append((name, number))
            waiting[name] += 1
        elif waiting[name]:
            while True:
                other, start = opened.pop()
                waiting[other] -= 1
                if other == name:
                    break
            pairs[start] = number
    return pairs


def find_false_placeholders(source: Iterable[Placeholder], pieces: Iterable[Placeholder]) -> set[str]:
    """Return those of a translation's pieces that its source shows to be prose, or part of a date."""
    signs = set()
    has_date = False
    for piece in source:
        if piece.kind == "variable":
            signs.add(piece.text[0])
        has_date |= piece.kind == "word" and piece.text.startswith("%")
    return {
        piece.text
        for piece in pieces
        if (piece.text[0] not in signs and _LOOSE.fullmatch(piece.text))
        or (has_date and notations.is_strftime(piece.text))
    }


def strip_tags(text: str) -> str:
    """Without tags."""
    tags = [TextEdit(piece.start, piece.end, "") for piece in find_placeholders(text) if piece.kind == "tag"]
    return EditedText(text, tags).text if tags else text
