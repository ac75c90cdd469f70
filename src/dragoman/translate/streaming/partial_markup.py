"""Markup in a text that is still arriving. A pair of tags and its words are read and written as one."""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.markup.grammar import Placeholder, find_placeholders, find_tag_pairs, is_closing, tag_name
from dragoman.markup.roles import is_break
from dragoman.text.editing import EditedText, TextEdit

# These begin a piece that may have spaces in it.
_BEGINS_A_PIECE = re.compile(r"<(?:/?[A-Za-z0-9]|[!%?])|[{`]|\$t\(")
_BEGINS_LIGHT_MARKUP = re.compile(r"(?<!\w)\*+[^\s*]|\[[^\]]*$")
_CODE_ELEMENT = re.compile(r"code|kbd|samp|tt|var|pre|xliff:g")
_NEVER_CLOSED = re.compile(r"img|input|wbr|meta|link|source|col|area|[mvx]\d+")
_CHUNK = re.compile(r"[^ ]+")


def ends_inside_placeholder(text: str) -> bool:
    """Tell whether a text breaks off inside a tag, a variable or code, where a full stop ends nothing."""
    if not _BEGINS_A_PIECE.search(text):
        return False
    pieces = find_placeholders(text)
    if any(_CODE_ELEMENT.fullmatch(tag_name(tag.text)) for tag in _left_open(pieces)):
        return True
    return bool(_BEGINS_A_PIECE.search(_blanked(text, pieces)))


def ends_inside_markup(text: str) -> bool:
    """Tell whether a text breaks off inside a piece or inside a pair of tags."""
    pieces = find_placeholders(text)
    if _left_open(pieces) or ends_inside_placeholder(text):
        return True
    return bool(_BEGINS_LIGHT_MARKUP.search(_blanked(text, pieces)))


def split_chunks(text: str) -> list[str]:
    """Cut a text at the spaces that are in no piece and in no pair of tags."""
    pieces = find_placeholders(text)
    pairs = _inline_pairs(pieces)
    changes: list[TextEdit] = []
    for number, piece in enumerate(pieces):
        if not changes or piece.start >= changes[-1].end:
            end = pieces[pairs.get(number, number)].end
            changes.append(TextEdit(piece.start, end, "x" * (end - piece.start)))
    return [text[slice(*match.span())] for match in _CHUNK.finditer(EditedText(text, changes).text)]


def list_markup(text: str) -> list[str]:
    """Return the pieces that must be written once. A pair of tags goes by its first half."""
    pieces = _markup(text)
    closings = set(_inline_pairs(pieces).values())
    return [piece.text for number, piece in enumerate(pieces) if number not in closings]


def remove_markup(text: str, markup: Sequence[str]) -> str:
    """Remove each of these pieces once, with the second half of a pair."""
    if not markup:
        return text
    pieces = _markup(text)
    pairs = _inline_pairs(pieces)
    closings = set(pairs.values())
    waiting = Counter(markup)
    removed = set()
    for number, piece in enumerate(pieces):
        if number not in closings and waiting[piece.text] > 0:
            waiting[piece.text] -= 1
            removed |= {number, pairs.get(number, number)}
    gaps = (
        TextEdit(*pieces[number][:2], " " if is_break(pieces[number]) else "") for number in sorted(removed)
    )
    return EditedText(text, gaps).text


def _markup(text: str) -> list[Placeholder]:
    return [piece for piece in find_placeholders(text) if piece.kind != "word"]


def _inline_pairs(pieces: Sequence[Placeholder]) -> dict[int, int]:
    """A block's tags keep their order in every turn, so they need not wait for each other."""
    return {
        opening: closing
        for opening, closing in find_tag_pairs(pieces).items()
        if not is_break(pieces[opening])
    }


def _left_open(pieces: Sequence[Placeholder]) -> list[Placeholder]:
    pairs = find_tag_pairs(pieces)
    return [
        piece
        for number, piece in enumerate(pieces)
        if piece.kind == "tag"
        and number not in pairs
        and not (is_closing(piece) or is_break(piece) or piece.text.endswith("/>"))
        and not _NEVER_CLOSED.fullmatch(tag_name(piece.text))
    ]


def _blanked(text: str, pieces: Sequence[Placeholder]) -> str:
    return EditedText(text, (TextEdit(piece.start, piece.end, " ") for piece in pieces)).text
