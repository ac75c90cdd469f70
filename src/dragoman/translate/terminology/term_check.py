"""Whether a translation keeps to a glossary: which terms it lacks, and which forbidden ones it has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from dragoman.hypothesis import Hypothesis
from dragoman.text.editing import Span
from dragoman.text.morphology import Inflection
from dragoman.text.script import token_spans
from dragoman.translate.terminology.source_terms import TermUse
from dragoman.translate.terminology.term_index import Occurrence, TermIndex, Words, term_words
from dragoman.translate.terminology.word_boundaries import (
    HYPHENS,
    ends_run,
    part_after,
    part_before,
    starts_run,
)

LONGEST_PARTICLE = 3  # Articles, endings and the like say little.

_WORD_BEFORE = regex.compile(rf"(?r)\w[{HYPHENS}]|\w{{{LONGEST_PARTICLE + 1}}} ")
_WORD_AFTER = regex.compile(rf"[{HYPHENS}]\w|(?:['’]s)? \w{{{LONGEST_PARTICLE + 1}}}")


class TermFaults(NamedTuple):
    missing: list[TermUse]
    forbidden: dict[Span, str]  # each term as the glossary has it, by its place in the translation
    compounds: list[str]  # in which a missing term is joined to a word that the source does not have

    @property
    def rank(self) -> tuple[int, int]:
        """Lower is better. A missing term can still be put in."""
        return len(self.forbidden), len(self.missing)


class TargetTerms:
    """What holds for every translation: the forms of words, and the terms that are forbidden everywhere."""

    def __init__(self, code: str | None, forbidden: Sequence[str]) -> None:
        self.code, self.inflection = code, Inflection(code)
        self.forbidden = {term_words(term): term for term in forbidden}
        self.index = TermIndex(self.forbidden, self.inflection)


class TermCheck:
    """What the glossary asks of the translations of one text."""

    def __init__(self, text: str, uses: list[TermUse], forbidden: list[str], language: TargetTerms) -> None:
        self.text, self.uses, self._language = text, uses, language
        self._forbidden = {term_words(term): term for term in forbidden}
        self._uses_of: dict[str, list[TermUse]] = {}
        for use in uses:
            self._uses_of.setdefault(use.entry.source, []).append(use)
        self._sources_of: dict[Words, list[str]] = {}
        for source, (use, *_) in self._uses_of.items():
            for target in use.entry.targets:
                self._sources_of.setdefault(term_words(target), []).append(source)
        self._index = TermIndex([*self._sources_of, *self._forbidden], language.inflection)

    def faults(self, hypothesis: Hypothesis, may_have_links: bool = False) -> TermFaults:
        """Check a translation. Two uses of a term need two in it.

        With `may_have_links`, a compound that only links could vouch for does not pass yet.
        """
        words, spans = term_words(hypothesis.text), token_spans(hypothesis.text)
        occurrences = list(self._index.occurrences(words))
        met = dict.fromkeys(self._uses_of, 0)
        compounds: dict[str, str] = {}
        free_from = 0
        for start, stop, term in occurrences:
            span = spans[start][0], spans[stop - 1][1]
            for source in self._sources_of.get(term, ()):
                if start < free_from or met[source] == len(self._uses_of[source]):
                    continue
                use = self._uses_of[source][met[source]]
                if use.entry.is_name and not self._is_name(hypothesis.text, span, words[start:stop], term):
                    continue
                if compound := self._made_up_compound(hypothesis, span, use, may_have_links):
                    compounds[source] = compound
                    continue
                met[source] += 1
                free_from = stop
        missing = [use for source, uses in self._uses_of.items() for use in uses[met[source] :]]
        missing.sort(key=lambda use: use.span)
        forbidden = dict(self._forbidden_in(hypothesis.text, words, spans, occurrences))
        lacking = {use.entry.source for use in missing}
        return TermFaults(
            missing, forbidden, [compounds[source] for source in compounds if source in lacking]
        )

    def _is_name(self, text: str, span: Span, words: Words, name: Words) -> bool:
        is_same = all(map(self._language.inflection.is_form_of_name, words, name))
        return is_same and self._is_whole(text, span)

    def _is_whole(self, text: str, span: Span) -> bool:
        code = self._language.code
        return starts_run(text, span, False, code) and ends_run(text, span, False, code)

    def _made_up_compound(
        self, hypothesis: Hypothesis, span: Span, use: TermUse, may_have_links: bool
    ) -> str:
        text = hypothesis.text
        for part in filter(None, (part_before(text, span[0]), part_after(text, span[1]))):
            word = text[slice(*part)]
            is_ending = len(word) == 1 or (len(word) <= LONGEST_PARTICLE and word.islower())
            if is_ending or word.lower() in self.text.lower():
                continue
            if hypothesis.links:
                has_source = self._translates_another_word(hypothesis, part, use)
            else:
                has_neighbour = _WORD_BEFORE.match(self.text, 0, use.span[0]) or _WORD_AFTER.match(
                    self.text, use.span[1]
                )
                has_source = bool(has_neighbour) and not may_have_links
            if not has_source:
                return text[min(span[0], part[0]) : max(span[1], part[1])]
        return ""

    def _translates_another_word(self, hypothesis: Hypothesis, part: Span, use: TermUse) -> bool:
        for (start, end), target in hypothesis.links:
            is_elsewhere = end <= use.span[0] or start >= use.span[1]
            is_word = end - start >= LONGEST_PARTICLE or not self.text[start:end].isascii()
            if is_elsewhere and is_word and target[0] < part[1] and part[0] < target[1]:
                return True
        return False

    def _forbidden_in(
        self, text: str, words: Words, spans: list[Span], occurrences: list[Occurrence]
    ) -> Iterator[tuple[Span, str]]:
        suspects = [occurrence for occurrence in occurrences if occurrence.term in self._forbidden]
        suspects += self._language.index.occurrences(words)
        approved: dict[int, list[Occurrence]] = {}
        for occurrence in occurrences if suspects else ():
            if occurrence.term in self._sources_of:
                for index in range(occurrence.start, occurrence.stop):
                    approved.setdefault(index, []).append(occurrence)
        for suspect in suspects:
            span = spans[suspect.start][0], spans[suspect.stop - 1][1]
            is_excused = any(_excuses(other, suspect, words) for other in approved.get(suspect.start, ()))
            if not is_excused and self._is_whole(text, span):
                yield span, self._forbidden.get(suspect.term) or self._language.forbidden[suspect.term]


def _excuses(approved: Occurrence, suspect: Occurrence, words: Words) -> bool:
    """Tell whether what looks like a forbidden term is a part of an approved one, or a form of it."""
    if approved[:2] != suspect[:2]:
        return approved.stop >= suspect.stop
    return approved.term == suspect.term or words[suspect.start : suspect.stop] != suspect.term
