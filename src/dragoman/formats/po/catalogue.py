"""A gettext catalogue, as both PO and MO files hold it."""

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
_SINGULAR_COUNT, _PLURAL_COUNT = 1, 5  # 5 is past the dual and the paucal.


@dataclass
class Entry:
    line: int | None = None  # A compiled catalogue has no lines.
    context: str | None = None
    id: str = ""
    plural_id: str | None = None
    translations: list[str] = field(default_factory=list)  # One for each plural form.
    default: str | None = None  # The source text, where the id is only a key.
    flags: list[str] = field(default_factory=list)
    notes: str = ""  # The programmer's comments.
    lines: range = range(0)  # From 0, with its comments.
    translation_line: int = 0  # Likewise.

    @property
    def fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    @property
    def is_header(self) -> bool:
        return not self.id and self.context is None

    @property
    def source(self) -> str:
        return self.default or self.id

    @property
    def is_copy(self) -> bool:
        """Tell whether it is filled with its own source, as by msgen."""
        sources = ("", self.id, self.default, self.plural_id)
        return any(self.translations) and all(text in sources for text in self.translations)


class Message(NamedTuple):
    source: str
    target: str
    entry: Entry
    date: str  # when the catalogue was last revised

    def metadata(self, labels: tuple[str, str]) -> PairMetadata:
        """Return its date and context, which are the same in both directions."""
        return PairMetadata(self.date, self.entry.context or "")

    def as_tmx(self, labels: tuple[str, str], texts: tuple[str, str]) -> str:
        """Return it as a <tu>, with its context and the programmer's comments."""
        return build_tmx_unit(
            labels, [[text] for text in texts], self.entry.context or "", [self.entry.notes]
        )


class Catalogue:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = [entry for entry in entries if not entry.is_header]
        header = next(("".join(entry.translations) for entry in entries if entry.is_header), "")
        fields = (line.partition(":") for line in header.split("\n"))
        self.header = {key.strip().lower(): value.strip() for key, _, value in fields}

    def prefilling(self, languages: tuple[str, str | None]) -> Prefilling:
        """Judge which of its copies are no translations."""
        filled = ((entry.source, entry.is_copy) for entry in self.entries if any(entry.translations))
        return find_prefilling(filled, languages)

    def messages(self, prefilling: Prefilling | None = None) -> Iterator[Message]:
        """Yield each source text with its translation, which is empty unless it is finished."""
        rule = self.header.get("plural-forms", "")
        singular, plural = form_of(_SINGULAR_COUNT, rule), form_of(_PLURAL_COUNT, rule)
        date = sortable_date(self.header.get("po-revision-date", ""))
        for entry in self.entries:
            is_prefilled = prefilling and entry.is_copy and prefilling.covers(entry.source)
            forms = {} if entry.fuzzy or is_prefilled else dict(enumerate(entry.translations))
            first = forms.get(0 if entry.plural_id is None else singular, "")
            yield Message(entry.source, first, entry, date)
            if entry.plural_id is not None and plural != singular:
                yield Message(entry.plural_id, forms.get(plural, ""), entry, date)


def declared_charset(data: bytes) -> str | None:
    found = _CHARSET.search(data)
    return found[1].decode().lower() if found else None


# Gettext's plural rules.


MOST_FORMS = 12
_COUNT, _RULE = re.compile(r"nplurals\s*=\s*(\d{1,2})\b"), re.compile(r"plural\s*=([^;]+)")
# Small and typical numbers first. Some forms begin only at a hundred or a million.
_EXAMPLES = (1, 2, 5, 3, *range(4, 130), 0, 1000, 1_000_000)


class Form(NamedTuple):
    example: int
    only_one: bool  # whether no number but 1 selects it


def plural_forms(header_value: str) -> list[Form] | None:
    """None for a rule that cannot be read, such as a template's."""
    count = _COUNT.search(header_value)
    if not count or not 1 <= int(count[1]) <= MOST_FORMS or not (chosen := _choices(header_value)):
        return None
    numbers = [[number for number in _EXAMPLES if chosen[number] == form] for form in range(int(count[1]))]
    return [Form(found[0] if found else 5, set(found) - {0} == {1}) for found in numbers]


def form_of(number: int, header_value: str) -> int:
    """In Slovene the singular may not be the first."""
    return _choices(header_value).get(number, int(number != 1))


def _choices(header_value: str) -> dict[int, int]:
    rule = _RULE.search(header_value)
    try:
        return dict(zip(_EXAMPLES, map(gettext.c2py(rule[1]), _EXAMPLES), strict=True)) if rule else {}
    except (ValueError, ArithmeticError, SyntaxError):
        return {}


def rule_of(language: str | None) -> str:
    from babel.messages.plurals import PLURALS, get_plural

    codes = ((language or "").replace("-", "_"), base_language(language or ""))
    return get_plural(next((code for code in codes if code in PLURALS), "en")).plural_forms
