"""What a glossary asks of one sentence: the terms that it uses, and the translations that are forbidden."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.text.editing import Span
from dragoman.text.morphology import Inflection
from dragoman.text.script import TOKEN, token_spans
from dragoman.translate.terminology.term_index import Occurrence, TermIndex, Words, term_words
from dragoman.translate.terminology.word_boundaries import HYPHENS, ends_word, starts_word


class ProperName(NamedTuple):
    source: str
    target: str
    is_also_a_word: bool  # as Rose is, which a sentence's first capital cannot tell from the flower


class GlossaryEntry(NamedTuple):
    source: str
    targets: list[str]  # The first is preferred. A name that stays has itself.
    name: ProperName | None = None

    @property
    def is_untranslatable(self) -> bool:
        return self.targets[0] == self.source

    @property
    def is_name(self) -> bool:
        return self.name is not None or (self.is_untranslatable and not self.source[0].islower())


class TermUse(NamedTuple):
    span: Span
    typed: str
    entry: GlossaryEntry

    @property
    def translation(self) -> str:
        """The preferred one, with the capitals that the text gave the term."""
        typed, source, target = self.typed, self.entry.source, self.entry.targets[0]
        if self.entry.is_untranslatable:
            return typed if typed.lower() == source.lower() else source
        if typed.isupper() and not source.isupper() and len(typed) > 1:
            return target.upper()
        if typed[0].isupper() and source[0].islower():
            return target[0].title() + target[1:]
        is_lowered = typed[0].islower() and source[0].isupper() and target[1:].islower()
        return target.lower() if is_lowered else target


class SourceTerms:
    """The source side of a glossary."""

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        forbidden: Iterable[tuple[str, str]],
        names: Sequence[ProperName],
        language: str | None,
    ) -> None:
        self._language, self._inflection = language, Inflection(language)
        self._forbidden: dict[Words, list[str]] = {}
        for term, translation in forbidden:
            self._forbidden.setdefault(term_words(term), []).append(translation)
        self.forbidden_everywhere = self._forbidden.pop((), [])
        entries: dict[str, GlossaryEntry] = {}
        for term, translation in pairs:
            if not self._is_forbidden(term, translation or term):
                entries.setdefault(term, GlossaryEntry(term, [])).targets.append(translation or term)
        # Where every entry has a capital, as in many a spreadsheet, capitals do not mark names.
        self._capitals_count = any(term[0].islower() for term in entries)
        entries |= {name.source: GlossaryEntry(name.source, [name.target], name) for name in names}
        self._entries: dict[Words, list[GlossaryEntry]] = {}
        for entry in entries.values():
            self._entries.setdefault(term_words(entry.source), []).append(entry)
        self._index = TermIndex([*self._entries, *self._forbidden], self._inflection)

    def find(self, text: str) -> tuple[list[TermUse], list[str]]:
        """Give the terms that a text uses, the longest from the left, and the translations that they bar."""
        occurrences = list(self._index.occurrences(term_words(text)))
        if not occurrences:
            return [], []
        spans = token_spans(text)
        forbidden = (
            translation
            for start, stop, term in occurrences
            for translation in self._forbidden.get(term, ())
            if self._is_whole(text, (spans[start][0], spans[stop - 1][1]))
        )
        return self._whole_words(text, list(self._uses(text, spans, occurrences))), [
            *dict.fromkeys(forbidden)
        ]

    def _is_forbidden(self, term: str, translation: str) -> bool:
        if self._forbidden and translation in self._forbidden.get(term_words(term), ()):
            return True
        return translation in self.forbidden_everywhere

    def _is_whole(self, text: str, span: Span) -> bool:
        return starts_word(text, span, False, self._language) and ends_word(text, span, False, self._language)

    def _uses(self, text: str, spans: list[Span], occurrences: list[Occurrence]) -> Iterator[TermUse]:
        free_from = 0
        for (start, stop), alike in groupby(occurrences, key=lambda occurrence: occurrence[:2]):
            if start < free_from:
                continue
            span = spans[start][0], spans[stop - 1][1]
            typed = text[slice(*span)]
            previous = text[slice(*spans[start - 1])] if start else "."
            entries = (entry for occurrence in alike for entry in self._entries.get(occurrence.term, ()))
            fitting = [entry for entry in entries if self._fits(typed, previous, entry)]
            if fitting:
                yield TermUse(span, typed, min(fitting, key=lambda entry: _distance(typed, entry.source)))
                free_from = stop

    def _fits(self, typed: str, previous: str, entry: GlossaryEntry) -> bool:
        """Tell whether the capitals and the ending of some words allow them to be this entry."""
        if entry.name:
            opens = not previous[-1].isalnum() and previous != ","
            if typed[0] != entry.source[0] or (entry.name.is_also_a_word and opens):
                return False
            return self._is_that_name(typed, entry)
        first_word = TOKEN.findall(entry.source)[0]
        if first_word.isupper() and len(first_word) > 1:
            return typed.startswith(first_word)
        if (
            entry.source[0].isupper()
            and (self._capitals_count or entry.is_untranslatable)
            and not typed[0].isupper()
        ):
            return False
        return not entry.is_name or self._is_that_name(typed, entry)

    def _is_that_name(self, typed: str, entry: GlossaryEntry) -> bool:
        return all(map(self._inflection.is_form_of_name, term_words(typed), term_words(entry.source)))

    def _whole_words(self, text: str, uses: list[TermUse]) -> list[TermUse]:
        """Drop terms inside longer words. A compound that has nothing but terms in it keeps them."""
        opens = [starts_word(text, use.span, use.entry.is_name, self._language) for use in uses]
        closes = [ends_word(text, use.span, use.entry.is_name, self._language) for use in uses]
        joints = [
            index
            for index in range(1, len(uses))
            if text[uses[index - 1].span[1] : uses[index].span[0]] in ("", *HYPHENS)
        ]
        for index in joints:
            opens[index] |= opens[index - 1]
        for index in reversed(joints):
            closes[index - 1] |= closes[index]
        return [use for use, *edges in zip(uses, opens, closes, strict=True) if all(edges)]


def _distance(typed: str, term: str) -> tuple[bool, bool, bool]:
    """Rank the entries that fit some words: by their spelling, then their letters, then their case."""
    return typed != term, typed.lower() != term.lower(), typed[0] != term[0]
