"""Checking a translation against a glossary: which terms it lacks, and which forbidden ones it has."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from dragoman.hypothesis import Hypothesis
from dragoman.text.editing import Span
from dragoman.text.morphology import Inflection
from dragoman.text.script import token_spans
from dragoman.translate.terminology.source_terms import TermUse
from dragoman.translate.terminology.term_index import Occurrence, TermIndex, TermWords, term_words
from dragoman.translate.terminology.word_boundaries import (
    HYPHENS,
    ends_unspaced_word,
    part_after,
    part_before,
    starts_unspaced_word,
)

MAX_PARTICLE_LENGTH = 3  # Words this short are articles, endings and the like, and say little.

# These find a neighbour with which a source term could form a compound. The first matches backwards.
_WORD_BEFORE = regex.compile(rf"(?r)\w[{HYPHENS}]|\w{{{MAX_PARTICLE_LENGTH + 1}}} ")
_WORD_AFTER = regex.compile(rf"[{HYPHENS}]\w|(?:['’]s)? \w{{{MAX_PARTICLE_LENGTH + 1}}}")


class TermFaults(NamedTuple):
    """The ways in which a translation departs from the glossary."""

    missing: list[TermUse]
    forbidden: dict[Span, str]  # Each term as the glossary has it, by its span in the translation.
    compounds: list[str]  # In these, a missing term is joined to a word that the source does not have.

    @property
    def rank(self) -> tuple[int, int]:
        """Return a key for sorting, where lower is better. A missing term can still be put in."""
        return len(self.forbidden), len(self.missing)


class TargetTerms:
    """What holds for every translation: the forms of words, and the terms that are forbidden everywhere."""

    def __init__(self, language: str | None, forbidden: Sequence[str]) -> None:
        self.language = language
        self.inflection = Inflection(language)
        self.forbidden = {term_words(term): term for term in forbidden}
        self.index = TermIndex(self.forbidden, self.inflection)


class TermCheck:
    """What the glossary asks of the translations of one text."""

    def __init__(self, text: str, uses: list[TermUse], forbidden: list[str], target: TargetTerms) -> None:
        self.text = text
        self.uses = uses
        self._target = target
        self._forbidden = {term_words(term): term for term in forbidden}
        self._uses_by_source: dict[str, list[TermUse]] = {}
        for use in uses:
            self._uses_by_source.setdefault(use.entry.source, []).append(use)
        self._sources_by_target: dict[TermWords, list[str]] = {}
        for source, uses_of_source in self._uses_by_source.items():
            for translation in uses_of_source[0].entry.targets:
                self._sources_by_target.setdefault(term_words(translation), []).append(source)
        self._index = TermIndex([*self._sources_by_target, *self._forbidden], target.inflection)

    def faults(self, hypothesis: Hypothesis, may_have_links: bool = False) -> TermFaults:
        """Check a translation. Two uses of a term in the source need two in it.

        With `may_have_links`, a compound that only links could vouch for does not pass yet.
        """
        words = term_words(hypothesis.text)
        spans = token_spans(hypothesis.text)
        occurrences = list(self._index.occurrences(words))
        satisfied = dict.fromkeys(self._uses_by_source, 0)
        compounds: dict[str, str] = {}
        next_free_token = 0
        for occurrence in occurrences:
            start, stop, term = occurrence
            span = occurrence.span(spans)
            for source in self._sources_by_target.get(term, ()):
                uses = self._uses_by_source[source]
                if start < next_free_token or satisfied[source] == len(uses):
                    continue
                use = uses[satisfied[source]]
                if use.entry.is_name and not self._is_name(hypothesis.text, span, words[start:stop], term):
                    continue
                if compound := self._find_made_up_compound(hypothesis, span, use, may_have_links):
                    compounds[source] = compound
                    continue
                satisfied[source] += 1
                next_free_token = stop
        missing = []
        for source, uses in self._uses_by_source.items():
            missing += uses[satisfied[source] :]
        missing.sort(key=lambda use: use.span)
        missing_sources = {use.entry.source for use in missing}
        return TermFaults(
            missing,
            self._find_forbidden(hypothesis.text, words, spans, occurrences),
            [compound for source, compound in compounds.items() if source in missing_sources],
        )

    def describe_faults(self, translation: str) -> list[str]:
        """Say which terms a person's translation lacks, and which forbidden ones it has."""
        faults = self.faults(Hypothesis(translation, 0.0))
        messages = [f"it has the forbidden term “{term}”" for term in faults.forbidden.values()]
        messages += [f"it lacks the term “{use.translation}”, for “{use.raw}”" for use in faults.missing]
        return list(dict.fromkeys(messages))

    def _is_name(self, text: str, span: Span, words: TermWords, name: TermWords) -> bool:
        is_same = all(map(self._target.inflection.is_form_of_name, words, name))
        return is_same and self._is_whole_word(text, span)

    def _is_whole_word(self, text: str, span: Span) -> bool:
        language = self._target.language
        if not starts_unspaced_word(text, span, False, language):
            return False
        return ends_unspaced_word(text, span, False, language)

    def _find_made_up_compound(
        self, hypothesis: Hypothesis, span: Span, use: TermUse, may_have_links: bool
    ) -> str | None:
        """Return the hyphenated compound around a term, if the source gives no ground for its other part."""
        text = hypothesis.text
        start, end = span
        for part in filter(None, (part_before(text, start), part_after(text, end))):
            part_start, part_end = part
            word = text[part_start:part_end]
            is_ending = len(word) == 1 or (len(word) <= MAX_PARTICLE_LENGTH and word.islower())
            if is_ending or word.lower() in self.text.lower():
                continue
            if hypothesis.links:
                has_source = self._translates_another_word(hypothesis, part, use)
            else:
                has_source = not may_have_links and self._has_neighbour(use)
            if not has_source:
                return text[min(start, part_start) : max(end, part_end)]
        return None

    def _has_neighbour(self, use: TermUse) -> bool:
        start, end = use.span
        return bool(_WORD_BEFORE.match(self.text, 0, start) or _WORD_AFTER.match(self.text, end))

    def _translates_another_word(self, hypothesis: Hypothesis, part: Span, use: TermUse) -> bool:
        term_start, term_end = use.span
        part_start, part_end = part
        for (start, end), (target_start, target_end) in hypothesis.links:
            is_outside_term = end <= term_start or start >= term_end
            is_word = end - start >= MAX_PARTICLE_LENGTH or not self.text[start:end].isascii()
            if is_outside_term and is_word and target_start < part_end and part_start < target_end:
                return True
        return False

    def _find_forbidden(
        self, text: str, words: TermWords, spans: list[Span], occurrences: list[Occurrence]
    ) -> dict[Span, str]:
        suspects = [occurrence for occurrence in occurrences if occurrence.term in self._forbidden]
        suspects += self._target.index.occurrences(words)
        if not suspects:
            return {}
        approved_at: dict[int, list[Occurrence]] = {}
        for occurrence in occurrences:
            if occurrence.term in self._sources_by_target:
                for token in range(occurrence.start, occurrence.stop):
                    approved_at.setdefault(token, []).append(occurrence)
        forbidden = {}
        for suspect in suspects:
            span = suspect.span(spans)
            is_excused = any(_excuses(term, suspect, words) for term in approved_at.get(suspect.start, ()))
            if not is_excused and self._is_whole_word(text, span):
                forbidden[span] = self._forbidden.get(suspect.term) or self._target.forbidden[suspect.term]
        return forbidden


def _excuses(approved: Occurrence, suspect: Occurrence, words: TermWords) -> bool:
    """Tell whether what looks like a forbidden term is a part of an approved one, or a form of it."""
    if (approved.start, approved.stop) != (suspect.start, suspect.stop):
        return approved.stop >= suspect.stop
    return approved.term == suspect.term or words[suspect.start : suspect.stop] != suspect.term
