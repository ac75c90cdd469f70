"""A format's inline markup as short numbered tags, and back."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from dragoman.text.languages import base_language
from dragoman.text.script import has_unspaced_script

NUMBERED_TAG = re.compile(r"(</?[a-z]+[0-9]{1,9}/?>)")
TAG_TEMPLATES = {"open": "<{}>", "close": "</{}>", "lone": "<{}/>"}
_NUMBER = re.compile(r"</?[a-z]+([0-9]{1,8})/?>")


class NativeCode(NamedTuple):
    """`name` is its tag's: `v` for a word, `m` for what takes no room, `x` if unknown, `br` for a break."""

    shape: Literal["open", "close", "lone"]
    name: str
    key: Hashable  # shared by the two halves of a pair
    native: Any  # what its format needs to write it
    identity: str = ""  # tells it from others in a file that a person has edited


class Ruby(NamedTuple):
    """A word with its reading above it. Only the word is text, as the reading fits no translation."""

    base: str
    whole: NativeCode  # writes the word with its reading


def is_reading(base: str, annotation: str) -> bool:
    """Tell a reading of Japanese or Chinese from a note above a word of another script."""
    return has_unspaced_script(base + annotation)


def keeps_readings(language: str | None) -> bool:
    """Tell whether a translation into a language has any use for the readings of its source."""
    return base_language(language or "") == "ja"


class TextFragment(NamedTuple):
    text: str
    codes: Mapping[str, NativeCode] = MappingProxyType({})
    rubies: Sequence[Ruby] = ()

    def output_parts(self, text: str, language: str | None) -> list[str | NativeCode]:
        """Return the parts of a translation. In Japanese, the words that it repeats keep their readings."""
        parts = list(self.parts(text))
        if not self.rubies or not keeps_readings(language):
            return parts
        waiting: dict[str, list[NativeCode]] = {}
        for ruby in reversed(self.rubies):
            waiting.setdefault(ruby.base, []).append(ruby.whole)
        bases = re.compile(f"({'|'.join(map(re.escape, sorted(waiting, key=len, reverse=True)))})")
        written: list[str | NativeCode] = []
        for part in parts:
            for piece in bases.split(part) if isinstance(part, str) else [part]:
                written.append(
                    waiting[piece].pop() if isinstance(piece, str) and waiting.get(piece) else piece
                )
        return written

    def parts(self, text: str) -> Iterator[str | NativeCode]:
        """Of a translation."""
        if not self.codes:
            yield text
            return
        plain = ""
        for part in NUMBERED_TAG.split(text):
            if part in self.codes:
                yield from (plain, self.codes[part])
            plain = "" if part in self.codes else plain + part
        yield plain

    def accepts(self, text: str, whole: bool = True) -> bool:
        """Whether each code is there once, well nested. Unless `whole`, some may be left out."""
        codes = [part for part in self.parts(text) if isinstance(part, NativeCode)]
        halves = {(code.shape, code.key) for code in codes}
        if len(halves) < len(codes) or (whole and len(codes) < len(self.codes)):
            return False
        paired = _nested_keys(self.codes.values())
        return _nested_keys(code for code in codes if code.key in paired) == paired & {
            key for _, key in halves
        }


def build_fragment(
    parts: Iterable[str | NativeCode | Ruby], numbers: dict[Hashable, int] | None = None
) -> TextFragment:
    """A text and its translation get the same tags if they share `numbers`."""
    numbers = {} if numbers is None else numbers
    given: list[str | NativeCode] = []
    rubies: list[Ruby] = []
    for item in parts:
        given.append(item.base if isinstance(item, Ruby) else item)
        if isinstance(item, Ruby) and item.base:
            rubies.append(item)
    typed = "".join(part for part in given if isinstance(part, str))
    if all(isinstance(part, str) for part in given):
        return TextFragment(typed, rubies=tuple(rubies))
    # The text itself may be about tags.
    fresh = count(max([0, *numbers.values(), *map(int, _NUMBER.findall(typed))]) + 1)
    texts, codes = [], {}
    for part in given:
        if isinstance(part, NativeCode):
            if part.key not in numbers:
                numbers[part.key] = next(fresh)
            tag = TAG_TEMPLATES[part.shape].format(f"{part.name}{numbers[part.key]}")
            codes[tag], part = part, tag
        texts.append(part)
    return TextFragment("".join(texts), codes, tuple(rubies))


def _nested_keys(codes: Iterable[NativeCode]) -> set[Hashable]:
    """The pairs that are closed before anything that was opened earlier is."""
    opened: dict[Hashable, None] = {}
    nested = set()
    for code in codes:
        if code.shape == "open":
            opened[code.key] = None
        elif code.shape == "close" and code.key in opened:
            while opened.popitem()[0] != code.key:
                pass
            nested.add(code.key)
    return nested
