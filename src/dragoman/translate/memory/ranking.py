"""Choosing among a memory's matches for the same words: by memory, then by context, then by date."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.translate.memory.final_marks import is_question
from dragoman.translate.memory.match_repair import ParsedText, parse_text

_MOST_RANKED = 500  # of the exact matches, which may differ in their tags and variables alone
_MOST_TRIED = 50  # of the near matches, of which a memory with numbered lines may have thousands


class MatchContext(NamedTuple):
    """What tells two uses of one text apart. Each is empty where it is not known."""

    key: str
    before: str
    after: str


class MatchCandidate(NamedTuple):
    source: ParsedText
    target: str
    priority: int  # 0 for the first memory
    is_part: bool  # whether it is a sentence of a longer entry
    date: str
    row: int
    place: MatchContext


@dataclass
class _Translation:
    """A candidate, and what is known of all the entries that are the same."""

    newest: MatchCandidate
    count: int = 0
    keys: set[str] = field(default_factory=set)
    befores: set[str] = field(default_factory=set)
    afters: set[str] = field(default_factory=set)

    def add(self, candidate: MatchCandidate) -> None:
        if candidate.date >= self.newest.date:
            self.newest = candidate
        self.count += 1
        self.keys.add(candidate.place.key)
        self.befores.add(candidate.place.before)
        self.afters.add(candidate.place.after)

    def fit(self, place: MatchContext) -> tuple[int, bool, int, bool]:
        """Rank it for a place, by all that comes before the date. Higher is better."""
        has_key = bool(place.key) and place.key in self.keys
        sides = ((place.before, self.befores), (place.after, self.afters))
        neighbours = sum(bool(neighbour) and neighbour in known for neighbour, known in sides)
        return -self.newest.priority, has_key, neighbours, not self.newest.is_part

    def recency(self) -> tuple[str, int, int]:
        return self.newest.date, self.count, self.newest.row


class MatchRanker:
    """The entries whose sources have the same words."""

    def __init__(self, candidates: Iterable[MatchCandidate]) -> None:
        translations: dict[tuple[str, str, int, bool], _Translation] = {}
        for candidate in candidates:
            identity = candidate.source.typed, candidate.target, candidate.priority, candidate.is_part
            translations.setdefault(identity, _Translation(candidate)).add(candidate)
        ordered = sorted(translations.values(), key=_Translation.recency, reverse=True)
        ordered.sort(key=lambda translation: translation.newest.priority)
        self._near = ordered[:_MOST_TRIED]
        self._exact: dict[tuple[str, ...], list[_Translation]] = {}
        self._overflow: dict[str, list[_Translation]] = {}
        for translation in ordered:
            source = translation.newest.source
            alike = self._exact.setdefault(source.details, [])
            if len(alike) < _MOST_RANKED:
                alike.append(translation)
            else:  # It still serves for its very own source.
                self._overflow.setdefault(source.typed, []).append(translation)

    def ranked(
        self, text: ParsedText, place: MatchContext, with_near: bool
    ) -> Iterator[tuple[MatchCandidate, list[str]]]:
        """Give the exact matches and then the near ones, best first, with the doubts about each choice."""
        exact = [*self._exact.get(text.details, ()), *self._overflow.get(text.typed, ())]
        # The sort is stable, so among equals the newest stays first.
        exact = sorted(exact, key=lambda translation: _standing(translation, text, place), reverse=True)
        for translation in exact[:_MOST_TRIED]:
            yield translation.newest, _doubts(translation, exact, text, place)
        if with_near:
            for translation in sorted(
                self._near, key=lambda near: _nearness(near, text, place), reverse=True
            ):
                yield translation.newest, _doubts(translation, [], text, place)


def _standing(translation: _Translation, text: ParsedText, place: MatchContext) -> tuple[object, ...]:
    # A translation that was made for another key is the last resort.
    is_general = "" in translation.keys
    return *translation.fit(place), is_general, translation.newest.source.typed == text.typed


def _nearness(translation: _Translation, text: ParsedText, place: MatchContext) -> tuple[object, ...]:
    source = translation.newest.source
    same = sum(old == new for old, new in zip(source.details, text.details, strict=True))
    return is_question(source.mark) == is_question(text.mark), *translation.fit(place), same


def _doubts(
    chosen: _Translation, rivals: list[_Translation], text: ParsedText, place: MatchContext
) -> list[str]:
    doubts = ["the memory has it only inside a longer segment"] if chosen.newest.is_part else []
    standing = _standing(chosen, text, place)
    tied = [
        rival
        for rival in rivals
        if rival is not chosen and _standing(rival, text, place) == standing and not _outdates(chosen, rival)
    ]
    if tied:
        targets = [parse_text(translation.newest.target) for translation in [chosen, *tied[:_MOST_TRIED]]]
        count = len({(target.words, target.details) for target in targets})
        if count > 1:
            doubts.append(f"the memory has {count} translations of it")
    return doubts


def _outdates(newer: _Translation, older: _Translation) -> bool:
    """Tell whether one translation took the other's place. One for another key is no later version."""
    return "" < older.newest.date < newer.newest.date and bool(newer.keys & older.keys)
