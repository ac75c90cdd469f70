"""One side of a segment as the checks read it: its words, without tags, variables or code."""

import html
from functools import lru_cache
from itertools import chain

import regex

from dragoman.markup.grammar import Placeholder, find_placeholders
from dragoman.text.script import LETTER_WORD, UNSPACED

# This character stands where a placeholder was, so that the words around it do not run together.
GAP = "\ufffc"
_CODE = regex.compile(
    rf"(?<![\w--[{UNSPACED}]])[\w--[{UNSPACED}]]++(?:[._/\\][\w--[{UNSPACED}]]++)+", regex.V1
)
_CHUNKS_REMEMBERED = 100_000
_LONGEST_REMEMBERED = 40


class Prose:
    """A text that is cut into words once, for all of the checks."""

    __slots__ = ("folded", "lowered", "placeholders", "text", "typed", "vocabulary", "words")

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.placeholders = find_placeholders(typed)
        self.text = _without(self.placeholders, typed) if self.placeholders else typed
        self.folded = _lower(self.text).replace("’", "'")
        self.words = _words(self.text)
        self.lowered = _lower(" ".join(self.words)).split()
        self.vocabulary = set(self.lowered)


def _lower(text: str) -> str:
    # Python lowers the Turkish İ to two characters, which would shift every place after it.
    return text.replace("İ", "i").lower()


def _without(placeholders: list[Placeholder], text: str) -> str:
    parts = []
    end = 0
    for placeholder in placeholders:
        character = html.unescape(placeholder.text)
        is_entity = placeholder.text.startswith("&") and len(character) == 1
        parts += [text[end : placeholder.start], character if is_entity else f" {GAP} "]
        end = placeholder.end
    return "".join(parts) + text[end:]


def _words(text: str) -> list[str]:
    chunks = text.split()
    if chunks and len(max(chunks, key=len)) > _LONGEST_REMEMBERED:
        return LETTER_WORD.findall(_CODE.sub(" ", text))
    return list(chain.from_iterable(map(_words_of_chunk, chunks)))


@lru_cache(_CHUNKS_REMEMBERED)
def _words_of_chunk(chunk: str) -> list[str]:
    # Nearly every chunk is one word of a European script, which needs no pattern.
    bare = chunk.rstrip(".,")
    if bare.isalpha() and (bare.isascii() or max(bare) < "\u0530"):
        return [bare]
    return LETTER_WORD.findall(_CODE.sub(" ", chunk))
