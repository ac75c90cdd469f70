"""Markup in a text that is still arriving.

Streaming reads and writes in chunks. A chunk is a word, a placeholder, or a pair of tags with its words.
"""

import re
from collections import Counter
from collections.abc import Sequence

from dragoman.markup.grammar import Placeholder, find_placeholders, find_tag_pairs, is_closing, tag_name
from dragoman.markup.roles import is_break
from dragoman.text.editing import EditedText, TextEdit

# This matches the start of a placeholder that may contain spaces: a tag, a comment, `{`, a backtick or `$t(`.
_PLACEHOLDER_START = re.compile(r"<(?:/?[A-Za-z0-9]|[!%?])|[{`]|\$t\(")
# It matches the start of Markdown's emphasis, or a square bracket that is still open.
_MARKDOWN_START = re.compile(r"(?<!\w)\*+[^\s*]|\[[^\]]*$")
_CODE_ELEMENT = re.compile(r"code|kbd|samp|tt|var|pre|xliff:g")
_VOID_ELEMENT = re.compile(r"img|input|wbr|meta|link|source|col|area|[mvx]\d+")
_CHUNK = re.compile(r"[^ ]+")


def ends_inside_placeholder(text: str) -> bool:
    """Tell whether a text breaks off inside a tag, a variable or code, where a full stop ends nothing."""
    if not _PLACEHOLDER_START.search(text):
        return False
    placeholders = find_placeholders(text)
    if any(_CODE_ELEMENT.fullmatch(tag_name(tag.text)) for tag in _find_unclosed_tags(placeholders)):
        return True
    return bool(_PLACEHOLDER_START.search(_blank_out(text, placeholders)))


def ends_inside_markup(text: str) -> bool:
    """Tell whether a text breaks off inside a placeholder or inside a pair of tags."""
    placeholders = find_placeholders(text)
    if _find_unclosed_tags(placeholders) or ends_inside_placeholder(text):
        return True
    return bool(_MARKDOWN_START.search(_blank_out(text, placeholders)))


def split_chunks(text: str) -> list[str]:
    """Cut a text at the spaces that are in no placeholder and in no pair of tags."""
    placeholders = find_placeholders(text)
    pairs = _find_inline_pairs(placeholders)
    fillers: list[TextEdit] = []
    for index, placeholder in enumerate(placeholders):
        if not fillers or placeholder.start >= fillers[-1].end:
            end = placeholders[pairs.get(index, index)].end
            fillers.append(TextEdit(placeholder.start, end, "x" * (end - placeholder.start)))
    filled = EditedText(text, fillers).text
    return [text[match.start() : match.end()] for match in _CHUNK.finditer(filled)]


def list_markup(text: str) -> list[str]:
    """Return the placeholders that must be written exactly once. An opening tag stands for its pair."""
    placeholders = _find_markup(text)
    closing_tags = set(_find_inline_pairs(placeholders).values())
    return [placeholder.text for index, placeholder in enumerate(placeholders) if index not in closing_tags]


def remove_markup(text: str, markup: Sequence[str]) -> str:
    """Remove each of these placeholders once. An opening tag takes its closing tag along."""
    if not markup:
        return text
    placeholders = _find_markup(text)
    pairs = _find_inline_pairs(placeholders)
    closing_tags = set(pairs.values())
    remaining = Counter(markup)
    removed = set()
    for index, placeholder in enumerate(placeholders):
        if index not in closing_tags and remaining[placeholder.text] > 0:
            remaining[placeholder.text] -= 1
            removed |= {index, pairs.get(index, index)}
    edits = []
    for index in sorted(removed):
        placeholder = placeholders[index]
        edits.append(TextEdit(placeholder.start, placeholder.end, " " if is_break(placeholder) else ""))
    return EditedText(text, edits).text


def _find_markup(text: str) -> list[Placeholder]:
    return [placeholder for placeholder in find_placeholders(text) if placeholder.kind != "word"]


def _find_inline_pairs(placeholders: Sequence[Placeholder]) -> dict[int, int]:
    """Map the index of each opening inline tag to that of its closing tag.

    Block tags keep their order in every re-translation, so they need not wait for each other.
    """
    pairs = find_tag_pairs(placeholders)
    return {opening: closing for opening, closing in pairs.items() if not is_break(placeholders[opening])}


def _find_unclosed_tags(placeholders: Sequence[Placeholder]) -> list[Placeholder]:
    pairs = find_tag_pairs(placeholders)
    return [tag for index, tag in enumerate(placeholders) if index not in pairs and _needs_closing(tag)]


def _needs_closing(placeholder: Placeholder) -> bool:
    if placeholder.kind != "tag" or is_closing(placeholder) or is_break(placeholder):
        return False
    return not (placeholder.text.endswith("/>") or _VOID_ELEMENT.fullmatch(tag_name(placeholder.text)))


def _blank_out(text: str, placeholders: Sequence[Placeholder]) -> str:
    edits = (TextEdit(placeholder.start, placeholder.end, " ") for placeholder in placeholders)
    return EditedText(text, edits).text
