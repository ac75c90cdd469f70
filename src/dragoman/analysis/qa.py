"""Running the QA checks over the translations that a job's files have."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from dragoman.analysis.inputs import JobFile, is_finished, needs_translation
from dragoman.checks.base import AnalysedText, excerpt, format_word_list
from dragoman.checks.consistency import ComparedPair, Inconsistency, find_inconsistencies
from dragoman.checks.suite import CheckSuite, is_plain_fault
from dragoman.corpus.glossaries import read_glossaries
from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document, TextUnit
from dragoman.formats.mnemonics import find_mnemonic_signs, split_mnemonic
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.icu import PLURAL_CATEGORIES
from dragoman.markup.masking import mask_as_one_run
from dragoman.markup.roles import NestingError
from dragoman.markup.validation import find_placeholder_error
from dragoman.project.corrections import Languages
from dragoman.project.segment import is_translatable
from dragoman.text.languages import base_language
from dragoman.text.lines import normalise
from dragoman.text.script import count_words, sentence_spans
from dragoman.translate.memory.memory import split_parallel
from dragoman.translate.memory.number_formats import LanguagePair
from dragoman.translate.terminology.glossary import Glossary

_MIN_FORMS_WITH_DUAL = 4
_MAX_LABEL_WORDS = 3
# Some catalogues have a key such as `user.too_short` for a source, which says nothing of its translation.
_KEY = re.compile(r"[a-z][a-z0-9]*(?:[._][a-z0-9]+)+")
_LEAD_IN = 12  # A quotation starts about so many characters before the first difference.


class Translation(NamedTuple):
    """A unit of a file with its translation, in the same tags. The translation may be empty."""

    file: str
    line: int
    segment: int  # This is its number among the file's units, from 1.
    source: str
    target: str
    is_finished: bool
    languages: Languages
    context: str = ""
    plural_count: int | None = None
    other_sources: Sequence[str] = ()  # A plural form may also follow the source of another form.


class QaFinding(NamedTuple):
    """A fault in one translation."""

    file: str
    line: int
    segment: int
    check: str
    message: str
    source: str
    target: str
    finished: bool  # It is false for a draft, such as a fuzzy entry.


def list_translations(file: JobFile, languages: Languages) -> list[Translation]:
    """Return the units of a catalogue or a project that need a translation, if any of them has one."""
    if isinstance(file.document, BilingualDocument):
        translations = list(_catalogue_translations(file, languages))
    else:
        translations = list(_project_translations(file, languages))
    return translations if any(translation.target for translation in translations) else []


def check_translations(
    translations: Sequence[Translation], glossaries: Sequence[Path], encoding: str | None
) -> list[QaFinding]:
    """Check each translation, and all of them against each other. The findings are in the job's order."""
    checkers: dict[Languages, _PairChecker] = {}
    faults: list[tuple[int, str, str]] = []
    for position, translation in enumerate(translations):
        if translation.target:
            if translation.languages not in checkers:
                checkers[translation.languages] = _PairChecker(translation.languages, glossaries, encoding)
            try:
                faults += [(position, *fault) for fault in checkers[translation.languages].check(translation)]
            except NestingError as error:
                raise FileError(translation.file, str(error), translation.line) from None
    faults += _check_consistency(translations)
    faults += _check_completeness(translations)
    faults.sort(key=lambda fault: fault[0])
    findings = []
    for position, check, message in faults:
        file, line, segment, source, target, finished, *_ = translations[position]
        findings.append(QaFinding(file, line, segment, check, message, source, target, finished))
    return findings


def _project_translations(file: JobFile, languages: Languages) -> Iterator[Translation]:
    # A segment's own line is that of its source, and a person has the translation open.
    lines = [unit.line for unit in file.document.units for _ in unit.fragments]
    for number, segment in enumerate(file.segments or (), 1):
        if needs_translation(segment):
            line = lines[segment.slot] if 0 <= segment.slot < len(lines) else segment.line
            yield Translation(
                file.name, line, number, segment.source, segment.target, is_finished(segment), languages
            )


def _catalogue_translations(file: JobFile, languages: Languages) -> Iterator[Translation]:
    document = file.document
    name = file.name
    signs = find_mnemonic_signs([unit.target for unit in document.units if unit.target])
    plural_sources: dict[int, list[str]] = {}
    for unit in document.units:
        if unit.count is not None:
            plural_sources.setdefault(unit.line, []).append(unit.fragments[0].text)
    for number, unit in enumerate(document.units, 1):
        if not is_translatable(unit):
            continue
        source = unit.fragments[0].text
        # A game's entry starts as a copy of its source.
        is_template = unit.target == source and not unit.finished
        target = "" if is_template else _in_source_tags(document, unit)
        if not target and not AnalysedText(source).words:
            continue
        yield Translation(
            name,
            unit.line,
            number,
            split_mnemonic(source.strip(), signs)[0],
            split_mnemonic(target.strip(), signs)[0],
            file.is_finished(unit),
            languages,
            unit.context,
            unit.count,
            () if unit.count is None else plural_sources[unit.line],
        )


def _in_source_tags(document: Document, unit: TextUnit) -> str:
    """Return a unit's translation with numbered tags for the codes that have one in its source."""
    target = unit.target
    for tag, code in unit.fragments[0].codes.items():
        markup = document.code_markup(code)
        if markup and tag not in target:
            target = target.replace(markup, tag, 1)
    return target


class _PairChecker:
    """Runs the checks that need only one translation, for one pair of languages."""

    def __init__(self, languages: Languages, glossaries: Sequence[Path], encoding: str | None) -> None:
        self._suite = CheckSuite(*languages, may_be_foreign=False)
        self._glossary = Glossary(*read_glossaries(glossaries, *languages, encoding)) if glossaries else None

    def check(self, translation: Translation) -> Iterator[tuple[str, str]]:
        """Yield the name of each check that fails, with its message."""
        masked_source = mask_as_one_run(translation.source).text
        masked_target = mask_as_one_run(translation.target).text
        if _KEY.fullmatch(translation.source):
            return
        if error := _find_tag_error(translation):
            yield "tags", f"tags or variables differ: {error}"
        source = AnalysedText(normalise(translation.source))
        for finding in self._suite.check(source, AnalysedText(normalise(translation.target))):
            if is_plain_fault(finding) or not translation.is_finished:
                yield finding.check, finding.doubt
        yield from (("terms", message) for message in self._check_terms(masked_source, masked_target))

    def _check_terms(self, source: str, target: str) -> list[str]:
        check = self._glossary and self._glossary.check_for(source)
        return check.describe_faults(target) if check else []


def _find_tag_error(translation: Translation) -> str | None:
    """Compare tags and variables, with the freedom that plural forms have."""
    source = translation.source
    target = translation.target
    error = _compare_tags(source, target)
    if error is None or _do_forms_agree(source, target):
        return None
    models = list(translation.other_sources)
    # A form may spell its number out, as in "one file". Some languages have such a form for 0 and 2 too.
    if translation.plural_count in ((0, 1, 2) if len(models) >= _MIN_FORMS_WITH_DUAL else (1,)):
        for start, end, _, kind in find_placeholders(source):
            if kind == "variable":
                models.append(source[:start] + source[end:])
    return error if all(_compare_tags(model, target) for model in models) else None


def _do_forms_agree(source: str, target: str) -> bool:
    """Tell whether each plural form between bars fits one on the other side, which may have more or fewer."""
    sources = source.split("|")
    targets = target.split("|")
    if len(sources) == 1 or max(len(sources), len(targets)) > len(PLURAL_CATEGORIES):
        return False
    fits = [[not _compare_tags(form, translated) for translated in targets] for form in sources]
    return all(map(any, fits)) and all(map(any, zip(*fits, strict=True)))


def _compare_tags(source: str, target: str) -> str | None:
    # A person may rightly change an address or an example, so those are not compared.
    return find_placeholder_error(source, target, ("tag", "variable"))


def _check_consistency(translations: Sequence[Translation]) -> list[tuple[int, str, str]]:
    """Compare whole units, and then the sentences of those that are not reported yet."""
    uses = Counter((translation.file, translation.context) for translation in translations)
    units = []
    sentences = []
    for position, translation in enumerate(translations):
        # A context that several entries share, such as "short month", is there to set a label apart.
        is_set_apart = uses[translation.file, translation.context] > 1 and _is_label(translation.source)
        group = (
            translation.languages[1],
            translation.plural_count,
            translation.context if is_set_apart else "",
        )
        whole = ComparedPair(translation.source, translation.target, group)
        units.append((position, whole))
        parts = [ComparedPair(*pair, group) for pair in _split_translation(translation)]
        sentences += [(position, part) for part in parts or [whole]]
    messages: dict[tuple[int, str], str] = {}
    for compared in (units, sentences) if len(sentences) > len(units) else (units,):
        for found in find_inconsistencies(pair for _, pair in compared):
            position, pair = compared[found.position]
            usual_position, usual_pair = compared[found.usual]
            message = _describe(found, pair, usual_pair, translations[position], translations[usual_position])
            messages.setdefault((position, found.differs_in), message)
    return [(position, "consistency", message) for (position, _), message in messages.items()]


def _is_label(text: str) -> bool:
    return count_words(text) <= _MAX_LABEL_WORDS


def _split_translation(translation: Translation) -> list[tuple[str, str]]:
    language = base_language(translation.languages[0] or "und")
    if not translation.target or len(sentence_spans(translation.source, language)) < 2:
        return []
    return split_parallel(translation.source, translation.target, LanguagePair(*translation.languages))


def _describe(
    found: Inconsistency, pair: ComparedPair, usual_pair: ComparedPair, here: Translation, usual: Translation
) -> str:
    place = f"line {usual.line}" if usual.file == here.file else f"{usual.file}:{usual.line}"
    if found.differs_in == "target":
        own, other = _quote_difference(pair.target, usual_pair.target)
        return f"“{excerpt(pair.source)}” is “{own}” here, and “{other}” at {place}"
    own, other = _quote_difference(pair.source, usual_pair.source)
    return f"“{excerpt(pair.target)}” translates “{own}” here, and “{other}” at {place}"


def _quote_difference(text: str, other: str) -> tuple[str, str]:
    """Shorten two texts so that the place where they first differ is in view."""
    shared = Prefix.similarity(text, other)
    start = shared - _LEAD_IN
    if start <= _LEAD_IN:
        return excerpt(text), excerpt(other)
    start = max(start, text.find(" ", start, shared) + 1)
    return f"…{excerpt(text[start:])}", f"…{excerpt(other[start:])}"


def _check_completeness(translations: Sequence[Translation]) -> Iterator[tuple[int, str, str]]:
    """Report each file's empty units as one finding, since a file that is half done has very many."""
    empty: list[int] = []
    for position, translation in enumerate(translations):
        is_further_form = (
            translation.plural_count is not None and empty and translations[empty[-1]][:2] == translation[:2]
        )
        if not translation.target and not is_further_form:
            empty.append(position)
    for _, group in groupby(empty, key=lambda position: translations[position].file):
        first, *others = group
        message = "it has no translation"
        if others:
            lines = format_word_list(str(translations[position].line) for position in others)
            message += f"; lines with none after it ({len(others):,}): {lines}"
        yield first, "empty", message
