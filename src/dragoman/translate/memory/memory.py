"""A translation memory: matches that win over the engine, and fuzzy ones, which are only offered."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np
import regex

from dragoman.corpus.memory_entries import MemoryEntry
from dragoman.formats.document import FuzzyMatch
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.markup.grammar import find_placeholders, strip_tags
from dragoman.markup.masking import mask_as_one_run
from dragoman.markup.transfer import repair_markup
from dragoman.text.editing import Span
from dragoman.text.languages import base_language
from dragoman.text.lines import clean_control_characters, normalise
from dragoman.text.numbers import number_values
from dragoman.text.script import SENTENCE_MARKS, sentence_spans
from dragoman.translate.memory.final_marks import is_question
from dragoman.translate.memory.fuzzy import FuzzyIndex
from dragoman.translate.memory.match_repair import ParsedText, parse_text, repair_match
from dragoman.translate.memory.number_formats import LanguagePair
from dragoman.translate.memory.ranking import MatchCandidate, MatchContext, MatchRanker
from dragoman.translate.stage import Context

_ASCII_OTHER_THAN_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_INNER_MARK = regex.compile(rf"[{SENTENCE_MARKS}…]\W*+\w")
_MOST_UNEVEN = 2.0  # how much a sentence's share of its paragraph may differ between the languages
_SHORT_SENTENCE = 15  # characters, added to each length so that short sentences may differ more
_REMEMBERED = 10_000
_NO_CONTEXT = Context()


class TranslationMemory:
    """Pairs, or entries with a date and a context, of one memory or several. The one given first wins.

    Threads may share one.
    """

    def __init__(
        self,
        *memories: Iterable[tuple[str, str] | MemoryEntry],
        source: str | None = None,
        target: str | None = None,
    ) -> None:
        self._languages = LanguagePair(source, target)
        self._entries: list[tuple[str, str] | MemoryEntry] = []
        self._priorities: list[int] = []
        for priority, memory in enumerate(memories):
            self._entries += (entry for entry in memory if entry[0].strip() and entry[1].strip())
            self._priorities += [priority] * (len(self._entries) - len(self._priorities))
        self._keys = [_key(entry[0]) for entry in self._entries]
        # The index holds hashes of letters alone. They are quick to make, and near matches have the same.
        hashes = list(map(hash, map(_letters, self._keys)))
        rows = list(range(len(hashes)))
        # A date pattern or a file's name has no words, and matches only as it is typed.
        self._verbatim: dict[str, list[int]] = {}
        for row in np.flatnonzero(np.array(hashes, np.int64) == hash(b"")).tolist():
            if any(map(str.isalpha, strip_tags(source_text := self._entry(row).source))):
                self._verbatim.setdefault(source_text, []).append(row)
        for row, key in enumerate(self._keys):
            if _INNER_MARK.search(key):
                sentences = {_letters(key[start:end]) for start, end in _sentences(key, source)}
                hashes += map(hash, sentences)
                rows += [row] * len(sentences)
        order = np.argsort(hashes, kind="stable")
        self._hashes = np.array(hashes, np.int64)[order]
        self._rows = np.array(rows, np.int64)[order]
        self._candidates: dict[bytes, dict[tuple[str, ...], MatchRanker]] = {}
        self._sentence_entries = lru_cache(_REMEMBERED)(self._split)
        self._edge_sentences = lru_cache(_REMEMBERED)(self._find_edge_sentences)

    def exact_match(self, text: str, context: Context = _NO_CONTEXT) -> Hypothesis | None:
        """Give the translation of the same words, numbers and marks, whatever the tags and variables."""
        return self._look_up(text, context, (), repairs=False)

    def match(
        self, text: str, context: Context = _NO_CONTEXT, variables: Sequence[str] = ()
    ) -> Hypothesis | None:
        """Give an exact match, or else one with other values or another final mark, repaired and flagged.

        `variables` are those for which the text has stand-ins.
        """
        return self._look_up(text, context, variables, repairs=True)

    def fuzzy_match(self, text: str) -> FuzzyMatch | None:
        """Give the closest match of 70% or more, by the share of characters that need no edit."""
        index, rows = self._fuzzy
        closest = index.find_closest(_key(text))
        if closest is None:
            return None
        entry = self._entry(rows[closest[0]])
        return FuzzyMatch(math.floor(100 * closest[1]), entry.source, entry.target)

    def _look_up(
        self, text: str, context: Context, variables: Sequence[str], repairs: bool
    ) -> Hypothesis | None:
        if rows := self._verbatim.get(text.strip()):
            best = max(rows, key=lambda row: (-self._priorities[row], self._entry(row).date, row))
            return replace(
                repair_markup(text, text.replace(text.strip(), self._entry(best).target)), from_memory=True
            )
        by_words = self._with_letters(_letters(_key(text)))
        if not by_words:
            return None
        parsed = parse_text(text, variables)
        candidates = by_words.get(parsed.words)
        if candidates is None:
            return None
        place = self._place(context.key, _nearest(reversed(context.before)), _nearest(context.after))
        for candidate, doubts in candidates.ranked(parsed, place, repairs):
            hypothesis = repair_match(candidate.source, candidate.target, parsed, self._languages)
            if hypothesis:
                written = (
                    text[: len(text) - len(text.lstrip())] + hypothesis.text + text[len(text.rstrip()) :]
                )
                match = replace(hypothesis, text=written, from_memory=True)
                return match.with_flags(Flag("memory", doubt) for doubt in doubts)
        return None

    def _with_letters(self, letters: bytes) -> dict[tuple[str, ...], MatchRanker]:
        """Give the segments and sentences that have these letters, by their words."""
        if letters in self._candidates or not letters:
            return self._candidates.get(letters, {})
        start, stop = (self._hashes.searchsorted(hash(letters), side) for side in ("left", "right"))
        parsed: dict[str, ParsedText] = {}
        by_words: dict[tuple[str, ...], list[MatchCandidate]] = {}
        for row in np.unique(self._rows[start:stop]).tolist() if start < stop else ():
            is_part = _letters(self._keys[row]) != letters
            for entry in self._sentence_entries(row).get(letters, ()) if is_part else [self._entry(row)]:
                if entry.source not in parsed:
                    parsed[entry.source] = parse_text(entry.source)
                source = parsed[entry.source]
                candidate = MatchCandidate(
                    source,
                    entry.target,
                    self._priorities[row],
                    is_part,
                    entry.date,
                    row,
                    self._place_of(entry),
                )
                by_words.setdefault(source.words, []).append(candidate)
        grouped = {words: MatchRanker(candidates) for words, candidates in by_words.items()}
        if grouped:
            self._candidates[letters] = grouped
        return grouped

    def _entry(self, row: int) -> MemoryEntry:
        source, target, *details = self._entries[row]
        return MemoryEntry(
            clean_control_characters(source).strip(), clean_control_characters(target).strip(), *details
        )

    def _split(self, row: int) -> dict[bytes, list[MemoryEntry]]:
        """Give a paragraph's sentences by their letters, if both languages clearly have the same ones."""
        entry = self._entry(row)
        sources = _typed_sentences(entry.source, self._languages.source)
        targets = _typed_sentences(entry.target, self._languages.target)
        if len(sources) != len(targets) or not _are_parallel(sources, targets):
            return {}
        neighbours = [entry.before, *sources, entry.after]
        sentences: dict[bytes, list[MemoryEntry]] = {}
        for source, target, before, after in zip(sources, targets, neighbours, neighbours[2:], strict=False):
            sentence = MemoryEntry(source, target, entry.date, before, after, entry.key)
            sentences.setdefault(_letters(_key(source)), []).append(sentence)
        return sentences

    def _place_of(self, entry: MemoryEntry) -> MatchContext:
        # An entry beside another with its own source is in a sorted list, whose order is no context.
        if entry.source in (entry.before.strip(), entry.after.strip()):
            return MatchContext(entry.key, "", "")
        return self._place(entry.key, entry.before, entry.after)

    def _place(self, key: str, before: str, after: str) -> MatchContext:
        return MatchContext(key, self._edge_sentences(before)[1], self._edge_sentences(after)[0])

    def _find_edge_sentences(self, text: str) -> tuple[str, str]:
        """Neighbours compare by their nearest sentence, since one side may have whole paragraphs."""
        key = _key(text)
        spans = _sentences(key, self._languages.source) if _INNER_MARK.search(key) else [(0, len(key))]
        return key[slice(*spans[0])], key[slice(*spans[-1])]

    @cached_property
    def _fuzzy(self) -> tuple[FuzzyIndex, list[int]]:
        """Index the different sources, each with the row of its newest entry in the first memory."""
        rows: dict[str, int] = {}
        for row, key in enumerate(self._keys):
            other = rows.setdefault(key, row)
            is_rival = other != row and self._priorities[other] == self._priorities[row]
            if is_rival and self._entry(row).date >= self._entry(other).date:
                rows[key] = row
        return FuzzyIndex(list(rows)), list(rows.values())


def _key(text: str) -> str:
    """Give a text without its tags, and with stand-ins for its variables."""
    return (
        mask_as_one_run(clean_control_characters(text)).text if find_placeholders(text) else normalise(text)
    )


def _letters(key: str) -> bytes:
    letters = key if key.isascii() else "".join(filter(str.isalpha, key))
    return letters.encode().translate(None, _ASCII_OTHER_THAN_LETTERS)


def _nearest(texts: Iterable[str]) -> str:
    return next(filter(str.strip, texts), "")


def _sentences(text: str, language: str | None) -> list[Span]:
    spans = sentence_spans(text, base_language(language or "und"))
    return [(start, start + len(text[start:end].rstrip())) for start, end in spans]


def _typed_sentences(text: str, language: str | None) -> list[str]:
    passage = mask_as_one_run(text)
    spans: Iterable[Span] = _sentences(passage.text, language)
    if passage.masking:
        spans = map(passage.masking.map_backward, spans)
    return [text[start:end] for start, end in spans]


def _are_parallel(sources: list[str], targets: list[str]) -> bool:
    """Tell whether sentences agree with those in their place in length, in numbers and in asking."""
    ratio = sum(map(len, targets)) / sum(map(len, sources))
    parsed = [
        (parse_text(source), parse_text(target)) for source, target in zip(sources, targets, strict=True)
    ]
    all_numbers = number_values(" ".join(targets))
    for source, target in parsed:
        share = (len(target.typed) / ratio + _SHORT_SENTENCE) / (len(source.typed) + _SHORT_SENTENCE)
        has_moved = any(value in all_numbers for value in _numbers(source) - _numbers(target))
        if has_moved or is_question(source.mark) != is_question(target.mark):
            return False
        if not 1 / _MOST_UNEVEN <= share <= _MOST_UNEVEN:
            return False
    return True


def _numbers(text: ParsedText) -> set[str]:
    return {number for value in text.values if value.is_number for number in number_values(value.typed)}
