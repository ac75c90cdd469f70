"""A translation memory. Exact and repaired matches win over the engine, and fuzzy matches are offered."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from dragoman.corpus.memory_entries import MemoryEntry
from dragoman.formats.document import FuzzyMatch
from dragoman.hypothesis import Hypothesis
from dragoman.markup.grammar import find_placeholders, strip_tags
from dragoman.markup.masking import mask_as_one_run
from dragoman.markup.transfer import repair_markup
from dragoman.text.editing import Span
from dragoman.text.languages import base_language
from dragoman.text.lines import clean_control_characters, normalise
from dragoman.text.numbers import number_values
from dragoman.text.script import has_inner_sentence_mark, sentence_spans
from dragoman.translate.memory.final_marks import is_question
from dragoman.translate.memory.fuzzy import FuzzyIndex, find_closest_by_scan
from dragoman.translate.memory.match_repair import ParsedText, parse_text, repair_match
from dragoman.translate.memory.number_formats import LanguagePair
from dragoman.translate.memory.ranking import MatchCandidate, MatchContext, MatchRanker
from dragoman.translate.stage import Context

_ASCII_OTHER_THAN_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
_MAX_LENGTH_SKEW = 2.0  # How much a sentence's share of its paragraph may differ between the languages.
_LENGTH_SMOOTHING = 15  # These characters are added to each length, so that short sentences may differ more.
_CACHE_SIZE = 10_000
_CONFIDENCE_IF_FLAGGED = 0.9
_NO_CONTEXT = Context()

_RankersByWords = dict[tuple[str, ...], MatchRanker]


class TranslationMemory:
    """The entries of one memory or several, of which the first given wins. Threads may share one.

    Entries are indexed by a hash of their letters alone. That is quick to make, and is the same for all
    the texts that a match could be repaired for. An entry is parsed only when a look-up reaches it.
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
            entries = [entry for entry in memory if entry[0].strip() and entry[1].strip()]
            self._entries += entries
            self._priorities += [priority] * len(entries)
        self._keys = [masked_source(entry[0]) for entry in self._entries]
        hashes = [hash(_letters(key)) for key in self._keys]
        self._verbatim_rows = self._index_wordless_entries(hashes)
        rows = list(range(len(hashes)))
        # A paragraph can also be found by each of its sentences.
        for row, key in enumerate(self._keys):
            if has_inner_sentence_mark(key):
                sentences = {_letters(key[start:end]) for start, end in _sentence_spans(key, source)}
                hashes += map(hash, sentences)
                rows += [row] * len(sentences)
        order = np.argsort(hashes, kind="stable")
        self._hashes = np.array(hashes, np.int64)[order]
        self._rows = np.array(rows, np.int64)[order]
        self._rankers: dict[bytes, _RankersByWords] = {}
        self._lock = threading.Lock()
        # A learnt pair is found by its letters, and then by its key, which a later one takes over.
        self._learnt: dict[bytes, dict[str, int]] = {}
        self._n_read = len(self._entries)
        self._sentence_entries = lru_cache(_CACHE_SIZE)(self._split_entry)
        self._edge_sentences = lru_cache(_CACHE_SIZE)(self._find_edge_sentences)

    def learn(self, source: str, target: str) -> None:
        """Add a pair that wins over all that are here, and replaces any that was learnt for its source."""
        key = masked_source(source)
        parts = {
            _letters(key),
            *(_letters(key[start:end]) for start, end in _sentence_spans(key, self._languages.source)),
        }
        with self._lock:
            row = len(self._entries)
            self._entries.append((source, target))
            self._keys.append(key)
            self._priorities.append(-1 - row)
            if not _letters(key):
                self._verbatim_rows.setdefault(source.strip(), []).append(row)
            for letters in parts:
                self._learnt.setdefault(letters, {})[key] = row
                self._rankers.pop(letters, None)

    def masked_pairs(self) -> Iterator[tuple[str, tuple[str, str]]]:
        """Yield each entry's masked source with its pair, and those that should win last."""
        by_rank = sorted(range(len(self._keys)), key=lambda row: (-self._priorities[row], self._date(row)))
        for row in by_rank:
            yield self._keys[row], self._entries[row][:2]

    def match(
        self, text: str, context: Context = _NO_CONTEXT, variables: Sequence[str] = ()
    ) -> Hypothesis | None:
        """Return an exact match, or else one with other numbers or another final mark, repaired and flagged.

        Tags and variables may differ in either. `variables` are those for which the text has mask tokens.
        """
        if rows := self._verbatim_rows.get(text.strip()):
            return self._verbatim_match(text, rows)
        rankers = self._rankers_for(_letters(masked_source(text)))
        if not rankers:
            return None
        parsed = parse_text(text, variables)
        ranker = rankers.get(parsed.words)
        if ranker is None:
            return None
        before = _first_with_text(reversed(context.before))
        after = _first_with_text(context.after)
        for candidate, flags in ranker.rank(parsed, self._match_context(context.key, before, after)):
            if match := repair_match(candidate.source, candidate.target, parsed, self._languages):
                leading_space = text[: len(text) - len(text.lstrip())]
                trailing_space = text[len(text.rstrip()) :]
                match = replace(match, text=leading_space + match.text + trailing_space, from_memory=True)
                return _with_confidence(match.with_flags(flags))
        return None

    def fuzzy_match(self, text: str) -> FuzzyMatch | None:
        """Return the closest match of 70% or more, by the share of characters that need no edit."""
        index, rows = self._fuzzy_index
        key = masked_source(text)
        candidates = []
        if closest := index.find_closest(key):
            candidates.append((closest[1], rows[closest[0]]))
        # What was learnt is not in the index. The latest comes first, so that it wins a tie.
        learnt = self._keys[self._n_read :][::-1]
        if latest := find_closest_by_scan(key, learnt):
            candidates.append((latest[1], self._n_read + len(learnt) - 1 - latest[0]))
        if not candidates:
            return None
        similarity, row = max(candidates)
        entry = self._entry(row)
        return FuzzyMatch(math.floor(100 * similarity), entry.source, entry.target)

    def fuzzy_matches(self, text: str, limit: int) -> list[FuzzyMatch]:
        """Return the closest matches of 70% or more among the entries that were read, the best first."""
        index, rows = self._fuzzy_index
        matches = []
        for position, similarity in index.find_close(masked_source(text), limit):
            entry = self._entry(rows[position])
            matches.append(FuzzyMatch(math.floor(100 * similarity), entry.source, entry.target))
        return matches

    def index_for_fuzzy_matches(self) -> None:
        """Build the whole index now, and not when a look-up needs a part of it."""
        self._fuzzy_index[0].build()

    def _date(self, row: int) -> str:
        entry = self._entries[row]
        return entry.date if isinstance(entry, MemoryEntry) else ""

    def _index_wordless_entries(self, hashes: list[int]) -> dict[str, list[int]]:
        """Index the entries without words, such as date patterns, which match only as they are typed."""
        rows_by_source: dict[str, list[int]] = {}
        for row in np.flatnonzero(np.array(hashes, np.int64) == hash(b"")).tolist():
            source = self._entry(row).source
            if any(map(str.isalpha, strip_tags(source))):
                rows_by_source.setdefault(source, []).append(row)
        return rows_by_source

    def _verbatim_match(self, text: str, rows: list[int]) -> Hypothesis:
        best = max(rows, key=lambda row: (-self._priorities[row], self._entry(row).date, row))
        translation = text.replace(text.strip(), self._entry(best).target)
        return _with_confidence(replace(repair_markup(text, translation), from_memory=True))

    def _rankers_for(self, letters: bytes) -> _RankersByWords:
        """Return the segments and sentences that have these letters, grouped by their words."""
        if not letters:
            return {}
        with self._lock:
            return self._rankers.get(letters) or self._index_letters(letters)

    def _index_letters(self, letters: bytes) -> _RankersByWords:
        start = self._hashes.searchsorted(hash(letters), "left")
        stop = self._hashes.searchsorted(hash(letters), "right")
        learnt_rows = self._learnt.get(letters, {}).values()
        if start == stop and not learnt_rows:
            return {}
        parsed_sources: dict[str, ParsedText] = {}
        by_words: dict[tuple[str, ...], list[MatchCandidate]] = {}
        for row in [*np.unique(self._rows[start:stop]).tolist(), *learnt_rows]:
            is_sentence = _letters(self._keys[row]) != letters
            entries = self._sentence_entries(row).get(letters, []) if is_sentence else [self._entry(row)]
            for entry in entries:
                if entry.source not in parsed_sources:
                    parsed_sources[entry.source] = parse_text(entry.source)
                source = parsed_sources[entry.source]
                context = self._context_of(entry)
                candidate = MatchCandidate(
                    source, entry.target, self._priorities[row], is_sentence, entry.date, row, context
                )
                by_words.setdefault(source.words, []).append(candidate)
        rankers = {words: MatchRanker(candidates) for words, candidates in by_words.items()}
        if rankers:
            self._rankers[letters] = rankers
        return rankers

    def _entry(self, row: int) -> MemoryEntry:
        source, target, *metadata = self._entries[row]
        source = clean_control_characters(source).strip()
        target = clean_control_characters(target).strip()
        return MemoryEntry(source, target, *metadata)

    def _split_entry(self, row: int) -> dict[bytes, list[MemoryEntry]]:
        """Return a paragraph's sentences by their letters, if both languages clearly have the same ones."""
        entry = self._entry(row)
        pairs = split_parallel(entry.source, entry.target, self._languages)
        sources = [source for source, _ in pairs]
        targets = [target for _, target in pairs]
        befores = [entry.before, *sources[:-1]]
        afters = [*sources[1:], entry.after]
        sentences: dict[bytes, list[MemoryEntry]] = {}
        for source, target, before, after in zip(sources, targets, befores, afters, strict=False):
            sentence = MemoryEntry(source, target, entry.date, before, after, entry.key)
            sentences.setdefault(_letters(masked_source(source)), []).append(sentence)
        return sentences

    def _context_of(self, entry: MemoryEntry) -> MatchContext:
        # An entry beside another with its own source is in a sorted list, whose order is no context.
        if entry.source in (entry.before.strip(), entry.after.strip()):
            return MatchContext(entry.key, "", "")
        return self._match_context(entry.key, entry.before, entry.after)

    def _match_context(self, key: str, before: str, after: str) -> MatchContext:
        """Reduce each neighbour to its nearest sentence, since one side may have whole paragraphs."""
        _, sentence_before = self._edge_sentences(before)
        sentence_after, _ = self._edge_sentences(after)
        return MatchContext(key, sentence_before, sentence_after)

    def _find_edge_sentences(self, text: str) -> tuple[str, str]:
        key = masked_source(text)
        if not has_inner_sentence_mark(key):
            return key, key
        sentences = [key[start:end] for start, end in _sentence_spans(key, self._languages.source)]
        return sentences[0], sentences[-1]

    @cached_property
    def _fuzzy_index(self) -> tuple[FuzzyIndex, list[int]]:
        """Index the distinct sources, each with the row of its newest entry in the first memory with one."""
        rows: dict[str, int] = {}
        for row, key in enumerate(self._keys[: self._n_read]):
            earlier = rows.setdefault(key, row)
            is_same_memory = earlier != row and self._priorities[earlier] == self._priorities[row]
            if is_same_memory and self._entry(row).date >= self._entry(earlier).date:
                rows[key] = row
        return FuzzyIndex(list(rows)), list(rows.values())


def split_parallel(source: str, target: str, languages: LanguagePair) -> list[tuple[str, str]]:
    """Return a pair's sentences as pairs, or none unless both languages clearly have the same ones."""
    sources = _raw_sentences(source, languages.source)
    targets = _raw_sentences(target, languages.target)
    if len(sources) != len(targets) or not _are_parallel(sources, targets):
        return []
    return list(zip(sources, targets, strict=True))


def masked_source(text: str) -> str:
    """Return a text without its tags, and with mask tokens for its variables."""
    if find_placeholders(text):
        return mask_as_one_run(clean_control_characters(text)).text
    return normalise(text)


def _with_confidence(match: Hypothesis) -> Hypothesis:
    return replace(match, confidence=_CONFIDENCE_IF_FLAGGED if match.flags else 1.0)


def _letters(key: str) -> bytes:
    letters = key if key.isascii() else "".join(filter(str.isalpha, key))
    return letters.encode().translate(None, _ASCII_OTHER_THAN_LETTERS)


def _first_with_text(texts: Iterable[str]) -> str:
    return next(filter(str.strip, texts), "")


def _sentence_spans(text: str, language: str | None) -> list[Span]:
    spans = sentence_spans(text, base_language(language or "und"))
    return [(start, start + len(text[start:end].rstrip())) for start, end in spans]


def _raw_sentences(text: str, language: str | None) -> list[str]:
    """Split a text where its words have sentence ends, and keep the markup in the sentences."""
    run = mask_as_one_run(text)
    spans = _sentence_spans(run.text, language)
    if run.masking:
        spans = [run.masking.map_backward(span) for span in spans]
    return [text[start:end] for start, end in spans]


def _are_parallel(sources: list[str], targets: list[str]) -> bool:
    """Tell whether the sentences agree pairwise in length, in numbers and in being a question."""
    length_ratio = sum(map(len, targets)) / sum(map(len, sources))
    target_numbers = number_values(" ".join(targets))
    for source, target in zip(map(parse_text, sources), map(parse_text, targets), strict=True):
        missing_numbers = _numbers(source) - _numbers(target)
        if any(number in target_numbers for number in missing_numbers):
            return False  # The number went to another sentence.
        if is_question(source.mark) != is_question(target.mark):
            return False
        skew = (len(target.raw) / length_ratio + _LENGTH_SMOOTHING) / (len(source.raw) + _LENGTH_SMOOTHING)
        if not 1 / _MAX_LENGTH_SKEW <= skew <= _MAX_LENGTH_SKEW:
            return False
    return True


def _numbers(text: ParsedText) -> set[str]:
    numbers: set[str] = set()
    for placeable in text.placeables:
        if placeable.is_number:
            numbers.update(number_values(placeable.raw))
    return numbers
