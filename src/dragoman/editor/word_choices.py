"""Other words than the completion's, for the place where a person is typing.

An engine's next word is often right but for its ending, or comes later in its translation. So the choices
are ranked by a mixture of small distributions, most of which are counted over the confirmed sentences.
"""

import heapq
import math
import threading
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from dragoman.editor.rows import without_tags
from dragoman.markup.grammar import strip_placeholders
from dragoman.text.script import has_unspaced_script, split_words

_MIN_STEM = 3
_MAX_ENDING = 3
_MAX_WITH_START = 5000  # So many known words are considered for some typed letters.
_MAX_PAIR_WORDS = 60  # A longer pair says little about which of its words translate each other.
_MAX_SOURCE_FREQUENCY = 300  # The translations of a commoner source word are not counted any further.
_SOURCE_LETTERS = 6  # A source word goes by its first letters, so that its forms share their counts.
_OPENERS = "([{>„“\"'«‹/-"  # A word may follow these without a space.

# These are the weights of the mixture. A coordinate search on a manual found none better.
_AFTER_HISTORY = 0.3
_FREQUENCY = 0.1
_TRANSLATION = 0.5
_LATER_WORD = 0.1
_OTHER_FORM = 0.2
_SOURCE_WORD = 0.03
_MEMORY = 0.0025
_DRAFT_NEARNESS = 0.1  # A word of the first draft counts as the tenth word of the completion does.


class _Place(NamedTuple):
    """Where a person is typing, in words of lower case."""

    source: list[str]
    written: list[str]
    start: str  # These letters of the next word are typed already.
    proposed: list[str]  # These are the completion's words from there on.
    draft: list[str]


class WordChooser:
    """Counts the words of a project's confirmed sentences. Threads may share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._sorted_words: list[str] = []
        self._following: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        self._source_counts: Counter[str] = Counter()
        self._translations: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._memory_counts: Counter[str] = Counter()
        self._memory_words: list[str] = []

    def count_memory(self, translations: Iterable[str]) -> None:
        """Count the words of some of a memory's translations."""
        self._memory_counts.update(split_words(" ".join(map(without_tags, translations)).lower()))

    def index_memory(self) -> None:
        """Start to offer the memory's words that were counted."""
        self._memory_words = sorted(self._memory_counts)

    def learn(self, source: str, target: str) -> None:
        """Count the words of a confirmed pair."""
        words = _lower(_words(target))
        stems = _stems(_lower(_words(source)))
        with self._lock:
            for word in set(words):
                if word not in self._counts:
                    insort(self._sorted_words, word)
            self._counts.update(words)
            for index, word in enumerate(words):
                for history in _histories(words[max(0, index - 2) : index]):
                    self._following[history][word] += 1
            for stem in stems if len(words) <= _MAX_PAIR_WORDS else ():
                if self._source_counts[stem] < _MAX_SOURCE_FREQUENCY:
                    self._source_counts[stem] += 1
                    self._translations[stem].update(set(words))

    def choose(self, source: str, typed: str, rest: str, draft: str, limit: int) -> list[str]:
        """Return other words than the first of `rest`, the best first. Each starts with its typed letters."""
        written = _words(typed)
        start = written.pop() if written and typed.endswith(written[-1]) else ""
        may_follow = start or not typed[-1:].strip() or typed[-1] in _OPENERS
        if not may_follow or has_unspaced_script(typed + rest):
            return []
        proposed = _words(start + rest)
        place = _Place(
            _lower(_words(source)), _lower(written), start.lower(), _lower(proposed), _lower(_words(draft))
        )
        gains: defaultdict[str, float] = defaultdict(float)
        with self._lock:
            for weight, counts in self._distributions(place):
                for word, count in counts.items():
                    if word.startswith(place.start) and word not in (place.start, *place.proposed[:1]):
                        # A longer word saves more typing.
                        gains[word] += weight * count * math.sqrt(len(word) - len(place.start))
        best = heapq.nlargest(limit, gains, key=gains.__getitem__)
        # A first word has a capital whatever it is, so it does not show how a word is spelt.
        spellings = {word.lower(): word for word in [*_words(source)[1:], *proposed[1:]]}
        words = [start + spellings.get(word, word)[len(start) :] for word in best]
        if not written and not start and proposed and proposed[0][0].isupper():
            return [word[0].upper() + word[1:] for word in words]
        return words

    def _distributions(self, place: _Place) -> Iterator[tuple[float, Mapping[str, float]]]:
        """Yield each part of the mixture as counts, with what one count is worth."""
        for history in _histories(place.written[-2:]):
            following = self._following.get(history, Counter())
            yield _AFTER_HISTORY / (following.total() + 1), following
        if place.start:
            own = _starting_with(self._sorted_words, place.start)
            yield _FREQUENCY / (self._counts.total() + 1), {word: self._counts[word] for word in own}
            known = _starting_with(self._memory_words, place.start)
            yield _MEMORY / (len(self._memory_words) + 1), {word: self._memory_counts[word] for word in known}
        stems = _stems(place.source)
        yield _TRANSLATION / (len(stems) + 1), self._translations_of(stems, place)
        yield _SOURCE_WORD / (len(stems) + 1), dict.fromkeys(place.source, 1)
        nearness = {word: _DRAFT_NEARNESS for word in place.draft if word not in place.written}
        for index, word in reversed(list(enumerate(place.proposed))):
            nearness[word] = 1 / (1 + index)
        yield _LATER_WORD, nearness
        for word, share in nearness.items():
            if word.startswith(place.start[:_MIN_STEM]):
                forms = self._forms(word)
                yield _OTHER_FORM * share / (sum(forms.values()) + 1), forms

    def _translations_of(self, stems: set[str], place: _Place) -> dict[str, float]:
        """Score words by the square of Dice's coefficient with the source word that suits them best."""
        scores: dict[str, float] = {}
        for stem in stems:
            for word, count in self._translations.get(stem, {}).items():
                if word.startswith(place.start) and word not in place.written:
                    dice = 2 * count / (self._source_counts[stem] + self._counts[word] + 2)
                    scores[word] = max(scores.get(word, 0), dice**2)
        return scores

    def _forms(self, word: str) -> dict[str, float]:
        """Return the known words that differ from one only in their endings, with a weight for each."""
        if len(word) < _MIN_STEM:
            return {}
        stem = word[: max(_MIN_STEM, len(word) - _MAX_ENDING)]
        forms = {}
        for other in [*_starting_with(self._sorted_words, stem), *_starting_with(self._memory_words, stem)]:
            if other != word and len(other) - Prefix.similarity(word, other) <= _MAX_ENDING:
                forms[other] = math.sqrt(self._counts[other] + 0.1 * self._memory_counts[other])
        return forms


def _words(text: str) -> list[str]:
    return split_words(strip_placeholders(text, " "))


def _lower(words: Iterable[str]) -> list[str]:
    return [word.lower() for word in words]


def _stems(words: Iterable[str]) -> set[str]:
    return {word[:_SOURCE_LETTERS] for word in words}


def _histories(words: Sequence[str]) -> list[tuple[str, ...]]:
    """Return the last word and the last two, where an empty word stands before a sentence's first."""
    padded = ("", "", *words)
    return [padded[-1:], padded[-2:]]


def _starting_with(sorted_words: list[str], start: str) -> list[str]:
    first = bisect_left(sorted_words, start)
    return sorted_words[first : min(first + _MAX_WITH_START, bisect_left(sorted_words, f"{start}\U0010ffff"))]
