"""Sentence segmentation: cutting a line into chunks, which are its sentences or parts of overlong ones."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

from dragoman.text.script import CLAUSE_MARKS, COMMAS, SENTENCE_MARKS, sentence_spans

_UP_TO_LAST_PAUSE = regex.compile(f".*[{SENTENCE_MARKS}{CLAUSE_MARKS}{COMMAS}] ")
_UP_TO_LAST_NON_WORD = re.compile(r".*\W")
_RUN_ON_FACTOR = 3  # A sentence this many times over the limit is taken for a list of words.


class Chunk(NamedTuple):
    """A part of a line that is translated by itself."""

    text: str
    start: int  # Its offset in the line.
    joined: bool = False  # It was cut from the chunk before it where there is no space.


def split_into_chunks(text: str, language: str | None, max_words: int, max_characters: int) -> list[Chunk]:
    """Cut a normalised line into chunks. Without a language, it is cut only where it is too long."""
    spans = sentence_spans(text, language) if language else [(0, len(text))]
    chunks: list[Chunk] = []
    for start, end in spans:
        chunks += _split_sentence(text, start, end, max_words, max_characters)
    return chunks


def _split_sentence(line: str, start: int, end: int, max_words: int, max_characters: int) -> Iterator[Chunk]:
    if line.count(" ", start, end) > _RUN_ON_FACTOR * max_words:
        # This is not one sentence. Given a long run of unrelated words, a network would skip some.
        max_words = max(1, max_words * 2 // 5)
    joined = False
    while start < end:
        text = line[start : min(end, start + max_characters)]
        if start + len(text) < end or text.count(" ") > max_words:
            text = _cut_at_pause(text, max_words)
        after_space = text.startswith(" ")
        chunk = Chunk(text.strip(), start + 1) if after_space else Chunk(text.strip(), start, joined)
        if chunk.text:
            yield chunk
        start += len(text)
        joined = not text.endswith(" ")


def _cut_at_pause(text: str, max_words: int) -> str:
    """Return the start of a text, up to a punctuation mark if possible, or else up to a space."""
    # A sentence just over the limit is cut earlier, so that its rest is more than a word or two.
    count = min(max_words, max(1, text.count(" ") - max_words // 3))
    words = re.match(rf"(?:\S+ ){{1,{count}}}", text)
    if words:
        match = _UP_TO_LAST_PAUSE.match(words[0])
        return match[0] if match else words[0]
    whole_words = _UP_TO_LAST_NON_WORD.match(text)
    return whole_words[0] if whole_words else text
