"""What a glossary asks of one sentence: the terms that it uses, and the translations that are forbidden."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.text.editing import Span
from dragoman.text.morphology import Inflection
from dragoman.text.script import TOKEN, token_spans
from dragoman.translate.terminology.term_index import Occurrence, TermIndex, TermWords, term_words
from dragoman.translate.terminology.word_boundaries import HYPHENS, ends_word, starts_word


class ProperName(NamedTuple):
    """A character's name, and its translation."""

    source: str
    target: str
    is_also_a_word: bool  # Rose is one. At the start of a sentence, its capital does not show which is meant.


class GlossaryEntry(NamedTuple):
    """A source term with its approved translations."""

    source: str
    targets: list[str]  # The first is preferred. A term that must not be translated has itself.
    name: ProperName | None = None

    @property
    def is_untranslatable(self) -> bool:
        """Tell whether the term must stay as it is."""
        return self.targets[0] == self.source

    @property
    def is_name(self) -> bool:
        """Tell whether the term is a proper name, which inflects less freely than a common word."""
        return self.name is not None or (self.is_untranslatable and not self.source[0].islower())


class TermUse(NamedTuple):
    """A term as it stands in a source text."""

    span: Span
    raw: str
    entry: GlossaryEntry

    @property
    def translation(self) -> str:
        """Return the preferred translation, with the capitals that the text gave the term."""
        raw = self.raw
        source = self.entry.source
        target = self.entry.targets[0]
        if self.entry.is_untranslatable:
            return raw if raw.lower() == source.lower() else source
        if raw.isupper() and not source.isupper() and len(raw) > 1:
            return target.upper()
        if raw[0].isupper() and source[0].islower():
            return target[0].title() + target[1:]
        if raw[0].islower() and source[0].isupper() and target[1:].islower():
            return target.lower()
        return target


class SourceTerms:
    """The source side of a glossary."""

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        forbidden: Iterable[tuple[str, str]],
        names: Sequence[ProperName],
        language: str | None,
    ) -> None:
        self._language = language
        self._inflection = Inflection(language)
        self._forbidden: dict[TermWords, list[str]] = {}
        for term, translation in forbidden:
            self._forbidden.setdefault(term_words(term), []).append(translation)
        # A forbidden translation without a source term is forbidden in every sentence.
        self.forbidden_everywhere = self._forbidden.pop((), [])
        entries: dict[str, GlossaryEntry] = {}
        for term, translation in pairs:
            target = translation or term
            if not self._is_forbidden(term, target):
                entries.setdefault(term, GlossaryEntry(term, [])).targets.append(target)
        # Where every entry has a capital, as in many a spreadsheet, capitals do not mark names.
        self._capitals_mark_names = any(term[0].islower() for term in entries)
        entries |= {name.source: GlossaryEntry(name.source, [name.target], name) for name in names}
        self._entries: dict[TermWords, list[GlossaryEntry]] = {}
        for entry in entries.values():
            self._entries.setdefault(term_words(entry.source), []).append(entry)
        self._index = TermIndex([*self._entries, *self._forbidden], self._inflection)

    def find(self, text: str) -> tuple[list[TermUse], list[str]]:
        """Return the terms that a text uses, longest from the left, and its forbidden translations."""
        occurrences = list(self._index.occurrences(term_words(text)))
        if not occurrences:
            return [], []
        spans = token_spans(text)
        forbidden = []
        for occurrence in occurrences:
            if occurrence.term in self._forbidden and self._is_whole_word(text, occurrence.span(spans)):
                forbidden += self._forbidden[occurrence.term]
        uses = list(self._find_uses(text, spans, occurrences))
        return self._drop_word_parts(text, uses), list(dict.fromkeys(forbidden))

    def _is_forbidden(self, term: str, translation: str) -> bool:
        if self._forbidden and translation in self._forbidden.get(term_words(term), ()):
            return True
        return translation in self.forbidden_everywhere

    def _is_whole_word(self, text: str, span: Span) -> bool:
        return starts_word(text, span, False, self._language) and ends_word(text, span, False, self._language)

    def _find_uses(self, text: str, spans: list[Span], occurrences: list[Occurrence]) -> Iterator[TermUse]:
        next_free_token = 0
        for (start, stop), group in groupby(occurrences, key=lambda match: (match.start, match.stop)):
            if start < next_free_token:
                continue
            same_tokens = list(group)
            span = same_tokens[0].span(spans)
            raw = text[slice(*span)]
            previous_token = text[slice(*spans[start - 1])] if start else "."
            entries: list[GlossaryEntry] = []
            for occurrence in same_tokens:
                entries += self._entries.get(occurrence.term, ())
            fitting = [entry for entry in entries if self._fits(raw, previous_token, entry)]
            if fitting:
                yield TermUse(span, raw, min(fitting, key=lambda entry: _distance(raw, entry.source)))
                next_free_token = stop

    def _fits(self, raw: str, previous_token: str, entry: GlossaryEntry) -> bool:
        """Tell whether the capitals and the ending of some words allow them to be this entry."""
        if entry.name:
            opens_sentence = not previous_token[-1].isalnum() and previous_token != ","
            if raw[0] != entry.source[0] or (entry.name.is_also_a_word and opens_sentence):
                return False
            return self._is_form_of_name(raw, entry)
        first_word = TOKEN.findall(entry.source)[0]
        if first_word.isupper() and len(first_word) > 1:
            return raw.startswith(first_word)
        needs_capital = entry.source[0].isupper() and (self._capitals_mark_names or entry.is_untranslatable)
        if needs_capital and not raw[0].isupper():
            return False
        return not entry.is_name or self._is_form_of_name(raw, entry)

    def _is_form_of_name(self, raw: str, entry: GlossaryEntry) -> bool:
        return all(map(self._inflection.is_form_of_name, term_words(raw), term_words(entry.source)))

    def _drop_word_parts(self, text: str, uses: list[TermUse]) -> list[TermUse]:
        """Drop terms inside longer words. A compound that has nothing but terms in it keeps them."""
        starts = [starts_word(text, use.span, use.entry.is_name, self._language) for use in uses]
        ends = [ends_word(text, use.span, use.entry.is_name, self._language) for use in uses]
        joined_to_previous = []
        for index in range(1, len(uses)):
            _, previous_end = uses[index - 1].span
            start, _ = uses[index].span
            if text[previous_end:start] in ("", *HYPHENS):
                joined_to_previous.append(index)
        for index in joined_to_previous:
            starts[index] |= starts[index - 1]
        for index in reversed(joined_to_previous):
            ends[index - 1] |= ends[index]
        return [use for index, use in enumerate(uses) if starts[index] and ends[index]]


def _distance(raw: str, term: str) -> tuple[bool, bool, bool]:
    """Rank the entries that fit some words: by their spelling, then their letters, then their case."""
    return raw != term, raw.lower() != term.lower(), raw[0] != term[0]
