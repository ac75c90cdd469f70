"""Finding a glossary's terms in a text and in its translation, in any of their forms."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from dragoman.engine import Span
from dragoman.text.inflection import Inflection, folded
from dragoman.text.script import token_spans

_INITIALS = 2
_REMEMBERED = 200_000


class ProperName(NamedTuple):
    source: str
    target: str
    is_also_a_word: bool  # as Rose is, which a sentence's first capital cannot tell from the flower


class _Entry(NamedTuple):
    source: str
    words: list[str]
    targets: list[str]  # The first is preferred. A name that stays has itself.


class Use(NamedTuple):
    span: Span
    typed: str
    entry: _Entry

    @property
    def stays(self) -> bool:
        return self.entry.targets[0] == self.entry.source

    @property
    def translation(self) -> str:
        """The preferred one, with the capitals that the text gave the term."""
        typed, source, target = self.typed, self.entry.source, self.entry.targets[0]
        if self.stays:
            return typed if typed.lower() == source.lower() else source
        if typed.isupper() and not source.isupper() and len(typed) > 1:
            return target.upper()
        if typed[0].isupper() and source[0].islower():
            return target[0].title() + target[1:]
        is_lowered = typed[0].islower() and source[0].isupper() and target[1:].islower()
        return target.lower() if is_lowered else target


class Terms:
    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        source: str | None,
        target: str | None,
        names: Sequence[ProperName] = (),
    ) -> None:
        self._source, self._target = Inflection(source), Inflection(target)
        entries: dict[str, _Entry] = {}
        for term, translation in pairs:
            entries.setdefault(term, _Entry(term, _words(term), [])).targets.append(translation or term)
        # Where every entry has a capital, as in many a spreadsheet, capitals do not mark names.
        self._capitals_count = any(term[0].islower() for term in entries)
        self._names = {name.source: name for name in names}
        entries |= {name: _Entry(name, _words(name), [target]) for name, target, _ in names}
        self._by_initials: dict[str, list[_Entry]] = {}
        for entry in entries.values():
            self._by_initials.setdefault(folded(entry.words[0])[:_INITIALS], []).append(entry)
        self._starting_with = lru_cache(_REMEMBERED)(self._find_entries)

    def uses(self, text: str) -> list[Use]:
        """From the left, the longest term first."""
        spans, words = token_spans(text), _words(text)
        uses, at = [], 0
        while at < len(words):
            fitting = (
                entry
                for entry in self._starting_with(words[at])
                if _is_term(words[at : at + len(entry.words)], entry.words, self._source)
                and self._fits_case(words[at], words[at - 1] if at else ".", entry)
            )
            if entry := next(fitting, None):
                span = spans[at][0], spans[at + len(entry.words) - 1][1]
                uses.append(Use(span, text[slice(*span)], entry))
            at += len(entry.words) if entry else 1
        return uses

    def missing(self, uses: list[Use], translation: str) -> list[Use]:
        """Two uses of a term need two in the translation."""
        words, missing = _words(translation), []
        for use in uses:
            places = (
                slice(at, at + len(term))
                for term in map(_words, use.entry.targets)
                for at in range(len(words))
                if _is_term(words[at : at + len(term)], term, self._target)
            )
            if place := next(places, None):
                words[place] = [""] * (place.stop - place.start)
            else:
                missing.append(use)
        return missing

    def _find_entries(self, word: str) -> list[_Entry]:
        def rank(entry: _Entry) -> tuple[int, bool, bool]:
            return -len(entry.words), entry.words[0] != word, entry.words[0].lower() != word.lower()

        found = self._by_initials.get(folded(word)[:_INITIALS], ())
        return sorted((entry for entry in found if self._source.is_form_of(word, entry.words[0])), key=rank)

    def _fits_case(self, word: str, previous: str, entry: _Entry) -> bool:
        if name := self._names.get(entry.source):
            opens = not previous[-1].isalnum() and previous != ","
            return word[0] == name.source[0] and not (name.is_also_a_word and opens)
        if entry.words[0].isupper() and len(entry.words[0]) > 1:
            return word.startswith(entry.words[0])
        is_name = entry.source[0].isupper() and (self._capitals_count or entry.targets[0] == entry.source)
        return word[0].isupper() or not is_name


def _is_term(words: list[str], term: list[str], inflection: Inflection) -> bool:
    return len(words) == len(term) and all(map(inflection.is_form_of, words, term))


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in token_spans(text)]
