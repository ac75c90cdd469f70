"""Choosing among a memory's matches for the same words: by memory, then by context, then by date."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.hypothesis import Flag
from dragoman.translate.memory.final_marks import is_question
from dragoman.translate.memory.match_repair import ParsedText, parse_text

_MAX_RANKED = 500  # This limits the exact matches, which may differ in their tags and variables alone.
_MAX_TRIED = 50  # This limits the near matches, of which a memory with numbered lines may have thousands.


class MatchContext(NamedTuple):
    """What tells two uses of one text apart. Each field is empty where it is not known."""

    key: str
    before: str
    after: str


class MatchCandidate(NamedTuple):
    """An entry of a memory, or one sentence of an entry."""

    source: ParsedText
    target: str
    priority: int  # It is 0 for the first memory.
    is_sentence: bool  # It is a part of a longer entry.
    date: str
    row: int
    context: MatchContext


@dataclass
class _MatchGroup:
    """The candidates that have the same source and the same translation, with all their contexts."""

    newest: MatchCandidate
    count: int = 0
    keys: set[str] = field(default_factory=set)
    befores: set[str] = field(default_factory=set)
    afters: set[str] = field(default_factory=set)

    def add(self, candidate: MatchCandidate) -> None:
        if candidate.date >= self.newest.date:
            self.newest = candidate
        self.count += 1
        self.keys.add(candidate.context.key)
        self.befores.add(candidate.context.before)
        self.afters.add(candidate.context.after)

    def context_score(self, context: MatchContext) -> tuple[int, bool, int, bool]:
        """Rank the group by all that counts before the date. Higher is better."""
        has_key = bool(context.key) and context.key in self.keys
        has_before = bool(context.before) and context.before in self.befores
        has_after = bool(context.after) and context.after in self.afters
        return -self.newest.priority, has_key, sum([has_before, has_after]), not self.newest.is_sentence

    def recency(self) -> tuple[str, int, int]:
        return self.newest.date, self.count, self.newest.row


class MatchRanker:
    """Ranks the entries whose sources have the same words."""

    def __init__(self, candidates: Iterable[MatchCandidate]) -> None:
        groups: dict[tuple[str, str, int, bool], _MatchGroup] = {}
        for candidate in candidates:
            identity = candidate.source.raw, candidate.target, candidate.priority, candidate.is_sentence
            groups.setdefault(identity, _MatchGroup(candidate)).add(candidate)
        ordered = sorted(groups.values(), key=_MatchGroup.recency, reverse=True)
        ordered.sort(key=lambda group: group.newest.priority)
        self._near = ordered[:_MAX_TRIED]
        self._by_signature: dict[tuple[str, ...], list[_MatchGroup]] = {}
        self._overflow_by_source: dict[str, list[_MatchGroup]] = {}
        for group in ordered:
            source = group.newest.source
            same_signature = self._by_signature.setdefault(source.signature, [])
            if len(same_signature) < _MAX_RANKED:
                same_signature.append(group)
            else:
                # Past the limit, an entry still serves for exactly its own source.
                self._overflow_by_source.setdefault(source.raw, []).append(group)

    def rank(self, text: ParsedText, context: MatchContext) -> Iterator[tuple[MatchCandidate, list[Flag]]]:
        """Yield the exact matches and then the near ones, best first, each with flags about its choice."""
        exact = [*self._by_signature.get(text.signature, ()), *self._overflow_by_source.get(text.raw, ())]
        # The sort is stable, so among equals the newest stays first.
        exact.sort(key=lambda group: _exact_score(group, text, context), reverse=True)
        for group in exact[:_MAX_TRIED]:
            yield group.newest, _choice_flags(group, exact, text, context)
        near = sorted(self._near, key=lambda group: _near_score(group, text, context), reverse=True)
        for group in near:
            yield group.newest, _choice_flags(group, [], text, context)


def _exact_score(group: _MatchGroup, text: ParsedText, context: MatchContext) -> tuple[object, ...]:
    # A translation that was made for another key is the last resort.
    is_general = "" in group.keys
    return *group.context_score(context), is_general, group.newest.source.raw == text.raw


def _near_score(group: _MatchGroup, text: ParsedText, context: MatchContext) -> tuple[object, ...]:
    source = group.newest.source
    is_same_mood = is_question(source.mark) == is_question(text.mark)
    unchanged = sum(old == new for old, new in zip(source.signature, text.signature, strict=True))
    return is_same_mood, *group.context_score(context), unchanged


def _choice_flags(
    chosen: _MatchGroup, groups: list[_MatchGroup], text: ParsedText, context: MatchContext
) -> list[Flag]:
    flags = []
    if chosen.newest.is_sentence:
        flags.append(Flag("memory", "the memory has it only inside a longer segment"))
    score = _exact_score(chosen, text, context)
    tied = [
        group
        for group in groups
        if group is not chosen
        and _exact_score(group, text, context) == score
        and not _outdates(chosen, group)
    ]
    if tied:
        targets = [parse_text(group.newest.target) for group in [chosen, *tied[:_MAX_TRIED]]]
        count = len({(target.words, target.signature) for target in targets})
        if count > 1:
            flags.append(Flag("memory", f"the memory has {count} translations of it"))
    return flags


def _outdates(newer: _MatchGroup, older: _MatchGroup) -> bool:
    """Tell whether one translation took the other's place. One for another key is no later version."""
    is_later = bool(older.newest.date) and older.newest.date < newer.newest.date
    return is_later and bool(newer.keys & older.keys)
