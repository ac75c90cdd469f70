"""Turning a format's inline markup into short numbered tags such as `<b1>`, and back."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from dragoman.markup.grammar import find_placeholders
from dragoman.text.languages import base_language
from dragoman.text.script import has_unspaced_script

NUMBERED_TAG = re.compile(r"(</?[a-z]+[0-9]{1,9}/?>)")
TAG_TEMPLATES = {"open": "<{}>", "close": "</{}>", "lone": "<{}/>"}
_TAG_NUMBER = re.compile(r"</?[a-z]+([0-9]{1,8})/?>")


class NativeCode(NamedTuple):
    """A piece of a file's own inline markup, which a numbered tag stands for.

    The tag's `name` tells the translator how to treat it: `v` is a word such as a variable, `m` is a mark
    that takes no room, `br` is a line break, and `x` is anything else.
    """

    shape: Literal["open", "close", "lone"]
    name: str
    key: Hashable  # The two halves of a pair share it.
    native: Any  # whatever its format needs to write it
    identity: str = ""  # It tells the code from others in a file that a person has edited.


class Ruby(NamedTuple):
    """A word with its reading above it. Only the word is text, as the reading fits no translation."""

    base: str
    whole: NativeCode  # It writes the word with its reading.


def is_reading(base: str, annotation: str) -> bool:
    """Tell a reading of Japanese or Chinese from a note above a word of another script."""
    return has_unspaced_script(base + annotation)


def keeps_readings(language: str | None) -> bool:
    """Tell whether a translation into a language has any use for the readings of its source."""
    return base_language(language or "") == "ja"


class TextFragment(NamedTuple):
    """A continuous piece of a file's text, with numbered tags in place of its inline markup."""

    text: str
    codes: Mapping[str, NativeCode] = MappingProxyType({})  # by their tags
    rubies: Sequence[Ruby] = ()

    def parts(self, text: str) -> Iterator[str | NativeCode]:
        """Split a translation into plain text and this fragment's codes. Any other tag stays text."""
        if not self.codes:
            yield text
            return
        plain = ""
        for piece in NUMBERED_TAG.split(text):
            if piece in self.codes:
                yield plain
                yield self.codes[piece]
                plain = ""
            else:
                plain += piece
        yield plain

    def output_parts(self, text: str, language: str | None) -> list[str | NativeCode]:
        """Split a translation for writing. In Japanese, the words that it repeats get their readings back."""
        parts = list(self.parts(text))
        if not self.rubies or not keeps_readings(language):
            return parts
        unused_rubies: dict[str, list[NativeCode]] = {}
        for ruby in reversed(self.rubies):
            unused_rubies.setdefault(ruby.base, []).append(ruby.whole)
        longest_first = sorted(unused_rubies, key=len, reverse=True)
        base_pattern = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
        output: list[str | NativeCode] = []
        for part in parts:
            if isinstance(part, NativeCode):
                output.append(part)
                continue
            for piece in base_pattern.split(part):
                output.append(unused_rubies[piece].pop() if unused_rubies.get(piece) else piece)
        return output

    def accepts(self, text: str, whole: bool = True) -> bool:
        """Tell whether a translation has each code once, well nested. Unless `whole`, it may lack some."""
        codes = [part for part in self.parts(text) if isinstance(part, NativeCode)]
        halves = {(code.shape, code.key) for code in codes}
        if len(halves) < len(codes) or (whole and len(codes) < len(self.codes)):
            return False
        source_pairs = _find_nested_pairs(self.codes.values())
        used_pairs = source_pairs & {key for _, key in halves}
        return _find_nested_pairs(code for code in codes if code.key in source_pairs) == used_pairs


def build_fragment(
    parts: Iterable[str | NativeCode | Ruby], numbers: dict[Hashable, int] | None = None
) -> TextFragment:
    """Join text and codes into a fragment, giving each code a numbered tag.

    `numbers` maps the keys of codes to their numbers, and is extended here. A source and its translation get
    the same tags if they share it.
    """
    if numbers is None:
        numbers = {}
    flat_parts: list[str | NativeCode] = []
    rubies: list[Ruby] = []
    for item in parts:
        if not isinstance(item, Ruby):
            flat_parts.append(item)
            continue
        flat_parts.append(item.base)
        if item.base:
            rubies.append(item)
    plain_texts = [part for part in flat_parts if isinstance(part, str)]
    plain_text = "".join(plain_texts)
    if len(plain_texts) == len(flat_parts):
        return TextFragment(plain_text, rubies=tuple(rubies))
    # The text itself may have what looks like a numbered tag, so new numbers start above those too.
    free_numbers = count(max([0, *numbers.values(), *map(int, _TAG_NUMBER.findall(plain_text))]) + 1)
    pieces = []
    codes = {}
    for part in flat_parts:
        if isinstance(part, str):
            pieces.append(part)
            continue
        if part.key not in numbers:
            numbers[part.key] = next(free_numbers)
        tag = TAG_TEMPLATES[part.shape].format(f"{part.name}{numbers[part.key]}")
        codes[tag] = part
        pieces.append(tag)
    return TextFragment("".join(pieces), codes, tuple(rubies))


def find_placeholder_offsets(text: str) -> set[int]:
    """Return the offsets of all characters that belong to a tag or a variable."""
    offsets: set[int] = set()
    for placeholder in find_placeholders(text):
        offsets.update(range(placeholder.start, placeholder.end))
    return offsets


def _find_nested_pairs(codes: Iterable[NativeCode]) -> set[Hashable]:
    """Return the keys of the pairs that are closed before anything that was opened earlier is."""
    open_keys: dict[Hashable, None] = {}  # a stack that can be searched at once
    nested = set()
    for code in codes:
        if code.shape == "open":
            open_keys[code.key] = None
        elif code.shape == "close" and code.key in open_keys:
            while code.key in open_keys:
                open_keys.popitem()
            nested.add(code.key)
    return nested
