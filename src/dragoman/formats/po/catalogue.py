"""A gettext catalogue as both PO and MO files hold it: its entries, its header and its plural rule."""

import gettext
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from dragoman.formats.pairs import PairMetadata, sortable_date
from dragoman.formats.prefilled import Prefilling, find_prefilling
from dragoman.formats.tmx import build_tmx_unit
from dragoman.text.languages import base_language

_CHARSET = re.compile(rb"Content-Type:[^\n]{0,80}?charset=([\w.:-]+)", re.IGNORECASE)
_FORM_COUNT = re.compile(r"nplurals\s*=\s*(\d{1,2})\b")
_FORM_EXPRESSION = re.compile(r"plural\s*=([^;]+)")
_MAX_FORMS = 12
_TYPICAL_PLURAL = 5  # It is past the dual and the paucal.
# Small and typical numbers come first. Some forms begin only at a hundred or a million.
_EXAMPLE_NUMBERS = (1, 2, 5, 3, *range(4, 130), 0, 1000, 1_000_000)


class PluralForm(NamedTuple):
    """One of a language's plural forms."""

    example: int  # a number that selects it
    is_only_for_one: bool  # No other number but 0 selects it.


ENGLISH_FORMS = (PluralForm(1, True), PluralForm(_TYPICAL_PLURAL, False))


@dataclass
class PoEntry:
    """A message with its translations. One from an MO file has no lines, flags or comments."""

    line: int | None = None
    context: str | None = None
    id: str = ""
    plural_id: str | None = None
    translations: list[str] = field(default_factory=list)  # one for each plural form
    default: str | None = None  # the source text, where the id is only a key
    flags: list[str] = field(default_factory=list)
    notes: str = ""  # the programmer's comments
    line_indices: range = range(0)  # from 0, with its comments
    msgstr_index: int = 0  # that of its first msgstr line

    @property
    def fuzzy(self) -> bool:
        """Tell whether the translation is marked as needing review."""
        return "fuzzy" in self.flags

    @property
    def is_header(self) -> bool:
        """Tell whether this is the entry whose translation holds the catalogue's header."""
        return not self.id and self.context is None

    @property
    def source(self) -> str:
        """Return the text to translate, in the singular."""
        return self.default or self.id

    @property
    def key(self) -> str:
        """Return what gettext looks the entry up by: its context and its id."""
        return self.id if self.context is None else f"{self.context}\4{self.id}"

    @property
    def is_copy(self) -> bool:
        """Tell whether the entry is filled with its own source, as by msgen."""
        sources = ("", self.id, self.default, self.plural_id)
        return any(self.translations) and all(text in sources for text in self.translations)


class CataloguePair(NamedTuple):
    """The singular or the plural of an entry with its translation, as a `BilingualUnit`."""

    source: str
    target: str
    entry: PoEntry
    date: str  # when the catalogue was last revised

    def metadata(self, labels: tuple[str, str]) -> PairMetadata:
        """Return the pair's date and context, which are the same in both directions."""
        return PairMetadata(self.date, self.entry.context or "")

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return the pair as a <tu>, with its context and the programmer's comments."""
        sides = [[text] for text in texts]
        return build_tmx_unit(labels, sides, self.entry.context or "", [self.entry.notes])


class Catalogue:
    """The entries of a file, and the fields of its `header` by their names in lower case."""

    def __init__(self, entries: list[PoEntry]) -> None:
        self.entries = [entry for entry in entries if not entry.is_header]
        self.header_entry = next((entry for entry in entries if entry.is_header), None)
        header_text = "".join(self.header_entry.translations) if self.header_entry else ""
        fields = (line.partition(":") for line in header_text.split("\n"))
        self.header = {name.strip().lower(): value.strip() for name, _, value in fields}

    def find_prefilling(self, languages: tuple[str, str | None]) -> Prefilling:
        """Judge which of the entries that are filled with their own source are untranslated."""
        targets = ((entry.source, entry.is_copy) for entry in self.entries if any(entry.translations))
        return find_prefilling(targets, languages)

    def pairs(self, prefilling: Prefilling | None = None) -> Iterator[CataloguePair]:
        """Yield each source text with its translation, which is empty unless it is finished."""
        # In Slovene the singular may not be the first form.
        form_by_number = _evaluate_rule(self.header.get("plural-forms", ""))
        singular_form = form_by_number.get(1, 0)
        plural_form = form_by_number.get(_TYPICAL_PLURAL, 1)
        date = sortable_date(self.header.get("po-revision-date", ""))
        for entry in self.entries:
            is_prefilled = prefilling is not None and entry.is_copy and prefilling.covers(entry.source)
            forms = {} if entry.fuzzy or is_prefilled else dict(enumerate(entry.translations))
            if entry.plural_id is None:
                yield CataloguePair(entry.source, forms.get(0, ""), entry, date)
                continue
            yield CataloguePair(entry.source, forms.get(singular_form, ""), entry, date)
            if plural_form != singular_form:
                yield CataloguePair(entry.plural_id, forms.get(plural_form, ""), entry, date)


def declared_charset(data: bytes) -> str | None:
    """Return the encoding that a catalogue's header names, from its undecoded bytes."""
    match = _CHARSET.search(data)
    return match[1].decode().lower() if match else None


def parse_plural_forms(rule: str) -> list[PluralForm] | None:
    """Return the forms of a `Plural-Forms` header, or None if it cannot be read, as in a template."""
    match = _FORM_COUNT.search(rule)
    form_count = int(match[1]) if match else 0
    if not 1 <= form_count <= _MAX_FORMS:
        return None
    form_by_number = _evaluate_rule(rule)
    if not form_by_number:
        return None
    forms = []
    for form in range(form_count):
        numbers = [number for number in _EXAMPLE_NUMBERS if form_by_number[number] == form]
        forms.append(PluralForm(numbers[0] if numbers else _TYPICAL_PLURAL, set(numbers) - {0} == {1}))
    return forms


def plural_rule_for(language: str | None) -> str:
    """Return the `Plural-Forms` header for a language, or English's if Babel does not know it."""
    from babel.messages.plurals import PLURALS, get_plural

    language = language or ""
    codes = (language.replace("-", "_"), base_language(language))
    return get_plural(next((code for code in codes if code in PLURALS), "en")).plural_forms


def _evaluate_rule(rule: str) -> dict[int, int]:
    """Return the form that each example number selects, or nothing if the rule is unusable."""
    expression = _FORM_EXPRESSION.search(rule)
    if not expression:
        return {}
    try:
        select_form = gettext.c2py(expression[1])
        return {number: select_form(number) for number in _EXAMPLE_NUMBERS}
    except (ValueError, ArithmeticError, SyntaxError):
        return {}
