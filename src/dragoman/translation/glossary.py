"""Terms and names. The engine's own wording stays wherever it has the right term, in any form."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from dragoman.engine import Hypothesis, Link, Search, Span
from dragoman.text.inflection import Inflection, folded
from dragoman.text.rewriting import Change, Rewriting
from dragoman.text.segments import STAND_IN, Passage
from dragoman.translation.projection import token_spans
from dragoman.translation.restoring import restore

Translate = Callable[[Sequence[str], Search], list[list[Hypothesis]]]

_CANDIDATES = 12
_INITIALS = 2
_REMEMBERED = 200_000


class _Entry(NamedTuple):
    source: str
    words: list[str]
    targets: list[str]  # The first is preferred. A name that stays has itself.


class _Use(NamedTuple):
    span: Span
    typed: str
    entry: _Entry


class Glossary:
    def __init__(self, terms: Iterable[tuple[str, str]], source: str | None, target: str | None) -> None:
        self._source, self._target = Inflection(source), Inflection(target)
        entries: dict[str, _Entry] = {}
        for term, translation in terms:
            entries.setdefault(term, _Entry(term, _words(term), [])).targets.append(translation or term)
        self._by_initials: dict[str, list[_Entry]] = {}
        for entry in sorted(entries.values(), key=lambda entry: -len(entry.words)):
            self._by_initials.setdefault(folded(entry.words[0])[:_INITIALS], []).append(entry)
        # Where every entry has a capital, as in many a spreadsheet, capitals do not mark names.
        self._capitals_count = any(term[0].islower() for term in entries)
        self._starting_with = lru_cache(_REMEMBERED)(self._find_entries)

    def translate(self, texts: Sequence[str], search: Search, translate: Translate) -> list[list[Hypothesis]]:
        """First as usual, then among more candidates, and at last with a stand-in for each term still missing."""
        results = translate(texts, search)
        uses = {at: used for at, text in enumerate(texts) if (used := self._uses(text))}

        def unsettled() -> list[int]:
            return [
                at
                for at in uses
                if not results[at][0].from_memory and self._missing(uses[at], results[at][0].text)
            ]

        waiting, wider = unsettled(), replace(search, n_best=max(search.n_best, _CANDIDATES))
        for at, found in zip(waiting, translate([texts[at] for at in waiting], wider), strict=True):
            results[at] = sorted(
                [*results[at], *found], key=lambda one: len(self._missing(uses[at], one.text))
            )
        forced: dict[int, list[_Use]] = {at: [] for at in uses}
        while waiting := [at for at in unsettled() if len(forced[at]) < len(uses[at])]:
            for at in waiting:  # A new wording can lose a term that the last one had.
                forced[at] = uses[at] if forced[at] else self._missing(uses[at], results[at][0].text)
            passages = [_with_stand_ins(texts[at], forced[at]) for at in waiting]
            answers = translate([passage.text for passage in passages], replace(search, details=True))
            for at, passage, found in zip(waiting, passages, answers, strict=True):
                results[at] = [_with_terms(one, passage, texts[at], forced[at]) for one in found]
        for at in uses:
            distinct = {
                one.text: one for one in reversed(results[at][1:]) if not self._missing(uses[at], one.text)
            }
            distinct.pop(results[at][0].text, None)
            results[at] = [results[at][0], *sorted(distinct.values(), key=lambda one: -one.score)][
                : search.n_best
            ]
        return results

    def _uses(self, text: str) -> list[_Use]:
        """From the left, the longest term first."""
        spans = token_spans(text)
        words = [text[start:end] for start, end in spans]
        uses, at = [], 0
        while at < len(words):
            fitting = (
                entry
                for entry in self._starting_with(words[at])
                if self._has_term(words[at : at + len(entry.words)], entry.words, self._source)
                and self._fits_case(words[at], entry)
            )
            if entry := next(fitting, None):
                span = spans[at][0], spans[at + len(entry.words) - 1][1]
                uses.append(_Use(span, text[slice(*span)], entry))
            at += len(entry.words) if entry else 1
        return uses

    def _find_entries(self, word: str) -> list[_Entry]:
        found = self._by_initials.get(folded(word)[:_INITIALS], ())
        forms = [entry for entry in found if self._source.is_form_of(word, entry.words[0])]
        return sorted(
            forms,
            key=lambda entry: (
                -len(entry.words),
                entry.words[0] != word,
                entry.words[0].lower() != word.lower(),
            ),
        )

    def _fits_case(self, word: str, entry: _Entry) -> bool:
        if entry.words[0].isupper() and len(entry.words[0]) > 1:
            return word.startswith(entry.words[0])
        is_name = entry.source[0].isupper() and (self._capitals_count or entry.targets[0] == entry.source)
        return word[0].isupper() or not is_name

    def _missing(self, uses: list[_Use], translation: str) -> list[_Use]:
        """Two uses of a term need two in the translation."""
        words, missing = _words(translation), []
        for use in uses:
            places = (
                slice(at, at + len(term))
                for term in map(_words, use.entry.targets)
                for at in range(len(words))
                if self._has_term(words[at : at + len(term)], term, self._target)
            )
            if place := next(places, None):
                words[place] = [""] * (place.stop - place.start)
            else:
                missing.append(use)
        return missing

    @staticmethod
    def _has_term(words: list[str], term: list[str], inflection: Inflection) -> bool:
        return len(words) == len(term) and all(map(inflection.is_form_of, words, term))


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in token_spans(text)]


def _with_stand_ins(text: str, uses: list[_Use]) -> Passage:
    """The text's own stand-ins get new numbers too, since engines know them in order."""
    hidden = sorted(
        [
            *((one.span(), one[0]) for one in STAND_IN.finditer(text)),
            *((use.span, _cased(use)) for use in uses),
        ]
    )
    masking = Rewriting(text, (Change(*span, f"{{{number}}}") for number, (span, _) in enumerate(hidden)))
    variables = [value for _, value in hidden]
    return Passage(
        Rewriting(text, (Change(*span, value) for span, value in hidden)).text, masking.text, variables
    )


def _with_terms(found: Hypothesis, passage: Passage, text: str, uses: list[_Use]) -> Hypothesis:
    """With links into `text`."""
    spans = sorted([*(one.span() for one in STAND_IN.finditer(text)), *(use.span for use in uses)])
    masking = Rewriting(text, (Change(*span, f"{{{number}}}") for number, span in enumerate(spans)))
    own = {one[0]: one.span() for one in STAND_IN.finditer(passage.text)}
    links = [link for link in found.links if not STAND_IN.fullmatch(found.text, *link.target)]
    links += [
        Link(own[one[0]], one.span())
        for one in STAND_IN.finditer(found.text)
        if one[0] in own and found.links
    ]
    result = restore(replace(passage, masking=masking), replace(found, links=links))
    words = result.text
    if (
        text[0].isupper()
        and not uses[0].span[0]
        and any(words.startswith(_cased(use)) and use.entry.targets[0] != use.entry.source for use in uses)
    ):
        words = words[0].title()[0] + words[1:]
    put_in = dict.fromkeys(_cased(use) for use in uses if use.entry.targets[0] != use.entry.source)
    doubts = [
        f"the term “{term}” is in its base form"
        for term in put_in
        if len(_words(text)) > len(uses[0].entry.words) + 1
    ]
    return replace(result, text=words, doubts=[*result.doubts, *doubts])


def _cased(use: _Use) -> str:
    """The preferred translation, with the capitals that the text gave the term."""
    source, target = use.entry.source, use.entry.targets[0]
    if target == source:
        return use.typed if use.typed.lower() == source.lower() else source
    if use.typed.isupper() and not source.isupper() and len(use.typed) > 1:
        return target.upper()
    if use.typed[0].isupper() and source[0].islower():
        return target[0].title() + target[1:]
    return (
        target[0].lower() + target[1:]
        if use.typed[0].islower() and source[0].isupper() and target[1:].islower()
        else target
    )
