"""The sentences that a person has confirmed, from which repetitions, examples and matches come."""

import dataclasses
import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from dragoman.editor.outputs import WrittenProject
from dragoman.editor.rows import Row, Unit
from dragoman.hypothesis import Hypothesis
from dragoman.project.corrections import Corrections, Languages
from dragoman.project.segment import Segment, Sentence, confirmed_pairs
from dragoman.project.sentences import split_into_sentences
from dragoman.translate.memory.examples import ExampleStore
from dragoman.translate.memory.memory import masked_source

_MAX_COMPARED = 30  # Only the latest of a sentence's distinct translations are compared.
# An owner is an output's name with the id of one of its segments.
Owner = tuple[str, int]


class ConfirmedPairs:
    """Each confirmed sentence, as a segment of its own. Threads may share one."""

    def __init__(self, languages: Languages, examples: ExampleStore | None) -> None:
        self._languages = languages
        self._examples = examples
        self._lock = threading.Lock()
        self._by_owner: dict[Owner, list[tuple[str, Segment]]] = {}
        self._by_key: dict[str, dict[Owner, list[Segment]]] = {}

    def load(self, units: Iterable[Unit], written: WrittenProject) -> set[str]:
        """Take all of a project's, even those whose source has gone. Return the keys that have changed."""
        pairs = {_owner(unit): _as_segments(unit.segment, unit.sentences) for unit in units}
        orphans = {
            name: [replace(segment, is_orphan=True) for segment in segments]
            for name, segments in written.other_work.items()
        }
        for file in written.files:
            orphans[file.name] = [segment for segment in file.record.human_segments if segment.is_orphan]
        for name, segments in orphans.items():
            for number, segment in enumerate(segments):
                sentences = split_into_sentences(segment, self._languages, is_catalogue=False)
                pairs[name, -1 - number] = _as_segments(segment, sentences)
        return self._replace({owner: [] for owner in self._by_owner} | pairs)

    def update(self, unit: Unit) -> set[str]:
        """Take a unit's sentences as they now are, and return the keys of those that have changed."""
        return self._replace({_owner(unit): _as_segments(unit.segment, unit.sentences)})

    def repetition(self, row: Row) -> Hypothesis | None:
        """Return the translation that was confirmed for the same sentence, fitted to the row's markup."""
        candidates = self.with_key(row.key)
        if not candidates:
            return None
        corrections = Corrections(self._languages)
        corrections.set_file("", candidates)
        corrected = corrections.apply(dataclasses.replace(row.unit.text_unit, source=row.source))
        parts = [part.corrected for part in corrected.parts if part.corrected] if corrected else []
        if not corrected or len(parts) < len(corrected.parts):
            return None
        flags = [flag for part in parts for flag in part.flags]
        return Hypothesis(corrected.join([part.text for part in parts]), 0.0, flags, from_memory=True)

    def with_key(self, key: str, excluding: Unit | None = None) -> list[Segment]:
        """Return the distinct translations of a sentence, the latest last."""
        with self._lock:
            by_owner = dict(self._by_key.get(key, {}))
        if excluding:
            by_owner.pop(_owner(excluding), None)
        distinct: dict[Hashable, Segment] = {}
        for pair in sorted(_flatten(by_owner), key=lambda pair: pair.changed_at):
            situation = (pair.source, pair.target, pair.context, pair.speaker, pair.count, pair.is_orphan)
            distinct.pop(situation, None)
            distinct[situation] = pair
        return list(distinct.values())[-_MAX_COMPARED:]

    def keys(self) -> list[str]:
        """Return the key of each sentence that has a confirmed translation."""
        with self._lock:
            return list(self._by_key)

    def pairs(self) -> list[Segment]:
        """Return all the pairs, the latest first."""
        with self._lock:
            pairs = [pair for of_owner in self._by_owner.values() for _, pair in of_owner]
        return sorted(pairs, key=lambda pair: -pair.changed_at)

    def _replace(self, pairs: Mapping[Owner, list[Segment]]) -> set[str]:
        changed: dict[str, str] = {}  # This has a source for each key.
        with self._lock:
            for owner, segments in pairs.items():
                old = self._by_owner.pop(owner, [])
                new = [(masked_source(segment.source), segment) for segment in segments]
                changed |= {key: segment.source for key, segment in set(old) ^ set(new)}
                for key, _ in old:
                    self._by_key[key].pop(owner, None)
                for key, segment in new:
                    self._by_key.setdefault(key, {}).setdefault(owner, []).append(segment)
                if new:
                    self._by_owner[owner] = new
            for key in changed:
                if not self._by_key[key]:
                    del self._by_key[key]
            self._teach(changed)
        return set(changed)

    def _teach(self, changed: Mapping[str, str]) -> None:
        """Make the latest translation of each of these sentences an example, or take the example back."""
        if self._examples is None:
            return
        latest = []
        for key, source in changed.items():
            if key in self._by_key:
                latest.append((key, max(_flatten(self._by_key[key]), key=lambda pair: pair.changed_at)))
            else:
                self._examples.remove(source)
        latest.sort(key=lambda item: (item[1].changed_at, item[1].line))
        if latest:
            self._examples.add_masked((key, (pair.source, pair.target)) for key, pair in latest)


def _flatten(by_owner: Mapping[Owner, list[Segment]]) -> Iterator[Segment]:
    return (pair for of_owner in by_owner.values() for pair in of_owner)


def _owner(unit: Unit) -> Owner:
    return unit.file.name, unit.segment.id


def _as_segments(segment: Segment, sentences: Sequence[Sentence]) -> list[Segment]:
    return [segment.for_sentence(*pair) for pair in confirmed_pairs(segment.source, sentences)]
