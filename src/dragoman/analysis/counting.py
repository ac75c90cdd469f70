"""Cutting a unit into the sentences that a quote counts, and counting their words and characters."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from dragoman.markup.grammar import find_placeholders
from dragoman.markup.masking import MASK_TOKEN, MaskedRun, mask
from dragoman.text.editing import Span
from dragoman.text.languages import base_language
from dragoman.text.script import count_words, sentence_spans

_ANY_VARIABLE = "\ufffc"
_ENTITY = re.compile(r"&#?\w+;")
# A dash or a French question mark stands between spaces, and is no word.
_WORDLESS_PIECE = re.compile(r" [^\w ]++(?= )")
_CACHE_SIZE = 10_000


class Sentence(NamedTuple):
    """One sentence of a unit, in the forms by which it is compared."""

    raw: str  # It has its tags and variables.
    masked: str  # It has no tags, and has mask tokens from `{0}` on, as a memory's sources do.
    wording: str  # It has no tags, and one sign for any variable. Repetitions have the same wording.


@dataclass(slots=True)
class Count:
    """The size of some text, in each of the measures that translators charge by."""

    segments: int = 0
    words: int = 0
    characters: int = 0  # Spaces are not counted.

    def add(self, other: "Count") -> None:
        """Add the size of more text."""
        self.segments += other.segments
        self.words += other.words
        self.characters += other.characters


def split_sentences(text: str, language: str | None) -> list[Sentence]:
    """Cut a unit where `translate` does: at breaks in its markup, and then at the ends of sentences."""
    sentences = []
    base = base_language(language or "und")
    for run in mask(text).runs:
        for start, end in sentence_spans(run.text, base):
            sentences.append(_cut_sentence(run, (start, start + len(run.text[start:end].rstrip()))))
    return sentences


def count_sentence(sentence: Sentence) -> Count:
    """Count a sentence without its tags and variables. One that has no word is no segment."""
    text = sentence.wording.replace(_ANY_VARIABLE, "")
    words = " ".join(_WORDLESS_PIECE.sub("", f" {text} ").split())
    word_count = count_words(words) if words else 0
    if not word_count:
        return Count()
    return Count(1, word_count, len(text) - text.count(" "))


def _cut_sentence(run: MaskedRun, span: Span) -> Sentence:
    masked = run.text[slice(*span)]
    if run.masking is None:
        return Sentence(masked, masked, masked)
    is_whole = masked == run.text
    raw = run.raw if is_whole else run.raw[slice(*run.masking.map_backward(span))]
    if not run.variables:
        return Sentence(raw, masked, masked)
    numbers = count()
    renumbered = MASK_TOKEN.sub(lambda _: f"{{{next(numbers)}}}", masked)

    def spell(token: re.Match[str]) -> str:
        number = int(token[1])
        return _spell_placeholder(run.variables[number]) if number < len(run.variables) else token[0]

    return Sentence(raw, renumbered, MASK_TOKEN.sub(spell, masked))


@lru_cache(_CACHE_SIZE)
def _spell_placeholder(text: str) -> str:
    """Keep what a reader sees as it is, such as an address or a file's name, and hide what is only markup."""
    kinds = {placeholder.kind for placeholder in find_placeholders(text)}
    is_markup = bool(kinds & {"variable", "tag"}) or bool(_ENTITY.fullmatch(text))
    return _ANY_VARIABLE if is_markup else text
