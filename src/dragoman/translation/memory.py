"""A translation memory: exact matches, which win over the engine, and close ones, which are only offered."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman.documents.document import Match
from dragoman.engine import Hypothesis
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.segments import as_one_passage
from dragoman.markup.transfer import carry
from dragoman.text.lines import normalise, printable

_CLOSE = 0.7


class Memory:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._entries: dict[str, list[tuple[str, str]]] = {}
        for source, target in pairs:
            if source.strip() and target.strip():
                source, target = printable(source).strip(), printable(target).strip()
                self._entries.setdefault(_key(source), []).append((source, target))

    def exact(self, text: str) -> Hypothesis | None:
        """The same words, whatever the markup. Of several translations, the commonest, then the last."""
        key = _key(text)
        if not (entries := self._entries.get(key)) or not any(map(str.isalpha, key)):
            return None
        core = text.strip()
        entries = [entry for entry in entries if entry[0] == core] or entries
        counts = Counter(entries)
        source, target = max(reversed(entries), key=counts.__getitem__)
        if "\n" not in core:
            target = normalise(target) if "\n" in target or "\t" in target or "\r" in target else target
        found = carry(source, target, core)
        others = len({_key(target) for _, target in counts}) - 1
        doubts = [*found.doubts, *[f"the memory has {others + 1} translations of it"] * bool(others)]
        return replace(found, text=text.replace(core, found.text, 1), doubts=doubts, from_memory=True)

    def closest(self, text: str) -> Match | None:
        """By the share of characters that need no edit."""
        key = _key(text)
        first = bisect_left(self._keys, _CLOSE * len(key), key=len)
        last = bisect_right(self._keys, len(key) / _CLOSE, key=len)
        similarity = Levenshtein.normalized_similarity
        found = process.extractOne(key, self._keys[first:last], scorer=similarity, score_cutoff=_CLOSE)
        return None if found is None else Match(math.floor(100 * found[1]), *self._entries[found[0]][-1])

    def closest_many(self, texts: Sequence[str]) -> list[Match | None]:
        """Find the closest match of each text."""
        return [self.closest(text) for text in texts]

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self._entries, key=len)


def _key(text: str) -> str:
    return as_one_passage(printable(text)).text if find_placeholders(text) else normalise(text)
