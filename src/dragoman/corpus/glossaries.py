"""Reads glossaries: terms with their translations, names that stay, and forbidden terms."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from dragoman.corpus.collector import PairCollector
from dragoman.corpus.glossary_tables import read_concepts
from dragoman.corpus.pairs import LanguageLabels, Pair
from dragoman.corpus.readers.tables import languages_named
from dragoman.errors import FileError
from dragoman.formats.registry import glossary_spec
from dragoman.formats.tables import Table, read_tables
from dragoman.formats.termbase import Concept, TermStatus
from dragoman.text.languages import parse_language_label
from dragoman.text.lines import normalise

_ANY = "en", "hr"  # where the languages are not known, and the file names none
_ORDER = {TermStatus.PREFERRED: 0, TermStatus.ADMITTED: 2}


class GlossaryTerms(NamedTuple):
    pairs: list[Pair]  # A term's preferred translation comes first. A name that stays has an empty one.
    source: str | None
    target: str | None
    forbidden: list[Pair]  # Without a source, the term is forbidden everywhere.


class GlossaryLanguageError(FileError):
    """A sound glossary that lacks one of the two languages."""


def declares_languages(path: Path, encoding: str | None) -> bool:
    """Tell whether a glossary says what its languages are. One that does not suits a single pair."""
    return glossary_spec(path) is not None or any(map(languages_named, _tables(path, encoding)))


def read_glossaries(
    paths: Iterable[Path], source: str | None, target: str | None, encoding: str | None
) -> GlossaryTerms:
    """Read the terms of all the files, in order. Without languages, a file's first two are taken."""
    pairs: list[Pair] = []
    forbidden: list[Pair] = []
    for path in paths:
        concepts = _read_termbase(path)
        tables = [] if glossary_spec(path) else _tables(path, encoding)
        named = [parse_language_label(label) for concept in concepts for label in concept.terms]
        named += [tag for table in tables for tag in languages_named(table)]
        others = [tag for tag in dict.fromkeys(named) if tag and tag not in (source, target)]
        if not source and others:
            source = others.pop(0)
        if not target and others:
            target = others.pop(0)
        collector = PairCollector(source or _ANY[0], target or _ANY[1])
        statuses = _collect([*concepts, *read_concepts(tables, collector)], collector, path)
        usable = [pair for pair, status in statuses.items() if status is not TermStatus.FORBIDDEN]
        pairs += sorted(usable, key=lambda pair: _ORDER.get(statuses[pair], 1))
        forbidden += [pair for pair, status in statuses.items() if status is TermStatus.FORBIDDEN]
    return GlossaryTerms(pairs, source, target, forbidden)


def _read_termbase(path: Path) -> list[Concept]:
    """Read the concepts of a termbase. A table has none until its columns are known."""
    spec = glossary_spec(path)
    return list(resolve_name(spec.concept_reader)(path)) if spec and spec.concept_reader else []


def _tables(path: Path, encoding: str | None) -> list[Table]:
    return [table for table in read_tables(path, encoding) if table.rows]


def _collect(concepts: list[Concept], collector: PairCollector, path: Path) -> dict[Pair, TermStatus]:
    """Give the pairs in the variants of the languages that serve best, each with its status."""
    statuses: dict[Pair, TermStatus] = {}
    for labels, alike in groupby(concepts, key=lambda concept: collector.choose(concept.terms, path)):
        if labels:
            marked = [pair for concept in alike for pair in _pairs(concept, labels)]
            collector.add(labels, [pair for pair, _ in marked])
            for pair, status in marked:
                statuses[pair] = max(status, statuses.get(pair, status))
    try:
        kept = {pair: statuses[pair] for pair in collector.finish(path)}
    except FileError as error:
        raise GlossaryLanguageError(path, str(error).removeprefix(f"{path}: ")) from None
    if not kept and len(collector.found) > len(_ANY):
        raise GlossaryLanguageError(path, f"has no {collector.source}-{collector.target} terms; fill some in")
    if not kept:
        raise FileError(path, "holds no terms; give it a term and its translation on each row")
    return kept


def _pairs(concept: Concept, labels: LanguageLabels) -> Iterator[tuple[Pair, TermStatus]]:
    terms = [term for term in concept.terms[labels[0]] if any(map(str.isalpha, term.text))]
    translations = concept.terms[labels[1]]
    if not terms:
        for text, status in translations:
            if TermStatus.FORBIDDEN in (status, concept.status) and any(map(str.isalpha, text)):
                yield Pair("", normalise(text)), TermStatus.FORBIDDEN
    for term in terms:
        if term.status is TermStatus.FORBIDDEN:
            continue
        source = normalise(term.text)
        stays = TermStatus.STAYS in (term.status, concept.status)
        if stays:
            yield Pair(source, ""), TermStatus.UNMARKED
        for text, own_status in translations:
            status = max(own_status, concept.status)
            if status is TermStatus.FORBIDDEN and text:
                yield Pair(source, normalise(text)), status
            elif status is TermStatus.STAYS:
                yield Pair(source, ""), TermStatus.UNMARKED
            elif not stays and text:
                yield Pair(source, normalise(text)), status
