"""Translating a PO file."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from typing_extensions import override

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, FuzzyMatch, SkippedText, TextUnit, UnitTranslation
from dragoman.formats.mnemonics import find_mnemonic_signs, insert_mnemonic, split_mnemonic
from dragoman.formats.po.catalogue import (
    ENGLISH_FORMS,
    Catalogue,
    PluralForm,
    PoEntry,
    declared_charset,
    parse_plural_forms,
    plural_rule_for,
)
from dragoman.formats.po.format_strings import FormatStringSyntax
from dragoman.formats.po.parsing import parse_entries
from dragoman.formats.po.writing import (
    format_comment,
    format_statement,
    format_translations,
    is_translator_comment,
    set_flags,
    set_header_fields,
)
from dragoman.formats.prefilled import STILL_A_COPY
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import strip_tags
from dragoman.markup.validation import find_placeholder_error
from dragoman.markup.wrapping import UnwrappedText, continues_sentence, unwrap
from dragoman.text.languages import match_language, parse_language_label

_MATCH_COMMENT = re.compile(r"# \d+% match: ")


class _Message(NamedTuple):
    """What is needed to write the translation of one unit."""

    entry: PoEntry
    form_index: int
    source: str  # as the file has it
    syntax: FormatStringSyntax
    unwrapped: UnwrappedText
    mnemonic: str


class PoDocument(BilingualDocument):
    """A PO or POT file. Each entry is a unit, or each of its plural forms."""

    def __init__(self, source: SourceFile, is_input: bool = True) -> None:
        source.declared_encoding = declared_charset(source.data)
        super().__init__(source)
        self._lines = list(source.lines())
        catalogue = Catalogue(parse_entries([line.text for line in self._lines], source.path))
        self._entries = catalogue.entries
        self._header_entry = catalogue.header_entry
        self._header = catalogue.header
        self._stated_forms = parse_plural_forms(self._header.get("plural-forms", ""))
        self._forms: Sequence[PluralForm] = self._stated_forms or ENGLISH_FORMS
        self.languages = (
            parse_language_label(self._header.get("x-source-language", "")),
            parse_language_label(self._header.get("language", "")),
        )
        self._mnemonic_signs = find_mnemonic_signs([entry.id for entry in self._entries])
        self._messages: dict[str, _Message] = {}  # by the key of their unit
        self._prefilled_entries: list[PoEntry] = []
        if is_input:  # In an output, a copy is there because a person or the memory wanted it.
            self._clear_prefilled_entries(catalogue)
        self.units = [unit for entry in self._entries for unit in self._read_units(entry)]

    @override
    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, is_input=False)

    @override
    def prepare(self, language: str | None) -> Self:
        """Give a template its language, plural rule and character set, and empty its prefilled entries."""
        fields = self._find_header_changes(language)
        if not fields and not self._prefilled_entries and self.source.encoding == "utf-8":
            return self
        splicer = Splicer(self.source.text)
        for entry in self._prefilled_entries:
            self._put_entry(splicer, entry, self._head_lines(entry), entry.translations, fuzzy=False)
        header = self._header_entry
        if header:
            text = set_header_fields(header.translations[0], fields)
            head = set_flags(self._head_lines(header), header.flags, fuzzy=False)
            self._replace_lines(splicer, header, head + format_statement("msgstr", text))
        else:
            lines = ['msgid ""', *format_statement("msgstr", set_header_fields("", fields)), "", ""]
            splicer.put(0, 0, self.source.newline.join(lines))
        return self._reopen_edited(splicer)

    @override
    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        message = self._messages[unit.key]
        # Gettext compares the line breaks at both ends with the id's, even where that is only a key.
        source = message.entry.id if message.entry.default else unit.fragments[0].text
        before, _, after = source.partition(source.strip() or source)
        wrapped = message.unwrapped.rewrap(translation.strip())
        return [before + insert_mnemonic(wrapped, message.mnemonic) + after]

    @override
    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        message = self._messages[unit.key]
        msgstr = message.syntax.write(unit.fragments[0], texts[0])
        return message.syntax.has_same_directives(message.source, msgstr)

    @override
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        by_entry: dict[str, list[tuple[TextUnit, UnitTranslation]]] = {}
        for index, translation in sorted(translations.items()):
            unit = self.units[index]
            by_entry.setdefault(self._messages[unit.key].entry.key, []).append((unit, translation))
        splicer = Splicer(self.source.text)
        for entry_translations in by_entry.values():
            self._put_translations(splicer, entry_translations)
        # Gettext reads neither a byte order mark nor UTF-16.
        return splicer.result().encode()

    @override
    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        old_lines_by_key = earlier._read_obsolete_entries()
        for key, message in earlier._messages.items():
            if key in keys:
                old_lines_by_key[message.entry.key] = earlier._entry_lines(message.entry)
        splicer = Splicer(self.source.text)
        for entry in self._entries:
            old_lines = old_lines_by_key.pop(entry.key, None)
            if old_lines:
                [old_entry] = parse_entries(old_lines, earlier.source.path)
                self._inherit_entry(splicer, entry, old_entry, old_lines)
        self._inherit_header(splicer, earlier)
        self._append_obsolete_entries(splicer, old_lines_by_key)
        return self._reopen_edited(splicer)

    def _clear_prefilled_entries(self, catalogue: Catalogue) -> None:
        source_language, target_language = self.languages
        prefilling = catalogue.find_prefilling((source_language or "en", target_language))
        skipped = []
        for entry in self._entries:
            if not entry.is_copy:
                continue
            if prefilling.covers(entry.source):
                entry.translations = [""] * len(entry.translations)
                self._prefilled_entries.append(entry)
            elif not entry.fuzzy and prefilling.is_suspicious(entry.source):
                skipped.append(SkippedText(entry.line or 1, STILL_A_COPY))
        self.skipped = skipped

    def _read_units(self, entry: PoEntry) -> Iterator[TextUnit]:
        syntax = FormatStringSyntax(entry.flags)
        for form_index, (source, count) in enumerate(self._choose_sources(entry)):
            key = f"{entry.key}\0{form_index}"
            if key in self._messages:
                problem = "this message is defined twice; remove one, or run msguniq"
                raise FileError(self.source.path, problem, entry.line)
            label, mnemonic = split_mnemonic(source, self._mnemonic_signs)
            fragment = syntax.read(label)
            unwrapped = unwrap(fragment.text.strip(), _is_wrapped)
            self._messages[key] = _Message(entry, form_index, source, syntax, unwrapped, mnemonic)
            target = entry.translations[form_index] if form_index < len(entry.translations) else ""
            yield TextUnit(
                entry.line or 1,
                unwrapped.text,
                [fragment],
                note=" ".join(filter(None, [entry.context, entry.notes])),
                count=count,
                key=key,
                target=target,
                finished=bool(target) and not entry.fuzzy,
                context=entry.context or "",
            )

    def _choose_sources(self, entry: PoEntry) -> list[tuple[str, int | None]]:
        """Return the source text for each msgstr of an entry, with a number that selects a plural form."""
        if entry.plural_id is None:
            return [(entry.source, None)]
        sources: list[tuple[str, int | None]] = []
        for form in self._forms:
            is_singular = form.example == 1
            # "One file" cannot also serve for 21, as the first form must in Croatian. "%d file" can.
            if is_singular and not form.is_only_for_one:
                is_singular = len(self._forms) > 1 and not find_placeholder_error(
                    entry.plural_id, entry.source
                )
            sources.append((entry.source if is_singular else entry.plural_id, form.example))
        return sources

    def _find_header_changes(self, language: str | None) -> dict[str, str]:
        _, stated_language = self.languages
        fields = {}
        if language and (not stated_language or match_language(stated_language, language) is None):
            fields["Language"] = language.replace("-", "_")
        if self._needs_plural_rule(changes_language="Language" in fields):
            fields["Plural-Forms"] = plural_rule_for(language or stated_language)
        if not self._header.get("content-type", "").lower().endswith("charset=utf-8"):
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        return fields

    def _needs_plural_rule(self, changes_language: bool) -> bool:
        plural_entries = [entry for entry in self._entries if entry.plural_id is not None]
        # A template often has English's rule, which is not the target's. No translation depends on it yet.
        if changes_language and not any(any(entry.translations) for entry in plural_entries):
            return True
        return not self._stated_forms and (bool(plural_entries) or "plural-forms" in self._header)

    def _put_translations(
        self, splicer: Splicer, translations: Sequence[tuple[TextUnit, UnitTranslation]]
    ) -> None:
        """Write the translations of some forms of one entry."""
        first_unit, _ = translations[0]
        entry = self._messages[first_unit.key].entry
        forms = self._pad_forms(entry)
        for unit, translation in translations:
            message = self._messages[unit.key]
            forms[message.form_index] = message.syntax.write(unit.fragments[0], translation.texts[0])
        keeps_fuzzy_form = entry.fuzzy and any(entry.translations) and len(translations) < len(forms)
        fuzzy = keeps_fuzzy_form or not all(translation.finished for _, translation in translations)
        matches = dict.fromkeys(translation.match for _, translation in translations if translation.match)
        head = [line for line in self._head_lines(entry) if not _MATCH_COMMENT.match(line)]
        self._put_entry(splicer, entry, [*map(_format_match, matches), *head], forms, fuzzy)

    def _pad_forms(self, entry: PoEntry) -> list[str]:
        """Return an entry's translations, one for each form. Surplus ones stay if any of them has text."""
        count = 1 if entry.plural_id is None else len(self._forms)
        if any(entry.translations[count:]):
            return list(entry.translations)
        return (entry.translations + [""] * count)[:count]

    def _inherit_entry(
        self, splicer: Splicer, entry: PoEntry, old_entry: PoEntry, old_lines: list[str]
    ) -> None:
        comments = list(filter(is_translator_comment, old_lines))
        head = comments + [line for line in self._head_lines(entry) if line not in comments]
        has_same_source = old_entry.plural_id == entry.plural_id and old_entry.default == entry.default
        forms = old_entry.translations if entry.plural_id is not None else old_entry.translations[:1]
        self._put_entry(splicer, entry, head, forms, fuzzy=old_entry.fuzzy or not has_same_source)

    def _inherit_header(self, splicer: Splicer, earlier: Self) -> None:
        """Keep the earlier header, which a translator's tool has filled in, with the new template's date."""
        old_header = earlier._header_entry
        if not old_header or not self._header_entry:
            return
        fields = {}
        if "pot-creation-date" in self._header:
            fields["POT-Creation-Date"] = self._header["pot-creation-date"]
        text = set_header_fields(old_header.translations[0], fields)
        self._put_entry(splicer, self._header_entry, earlier._head_lines(old_header), [text], fuzzy=False)

    def _append_obsolete_entries(self, splicer: Splicer, lines_by_key: Mapping[str, list[str]]) -> None:
        """Keep the entries that have lost their source at the end of the file, as gettext itself does."""
        present = self._read_obsolete_entries()
        end = len(self.source.text.rstrip())
        newline = self.source.newline
        for key, lines in lines_by_key.items():
            if key not in present:
                splicer.put(end, end, 2 * newline + newline.join(_mark_obsolete(lines)))

    def _read_obsolete_entries(self) -> dict[str, list[str]]:
        """Return the lines of each obsolete entry by its key, as if it were in use."""
        lines = [line.text for line in self._lines]
        for entry in filter(None, [*self._entries, self._header_entry]):
            lines[entry.line_indices.start : entry.line_indices.stop] = [""] * len(entry.line_indices)
        lines = ["" if line.startswith("#~|") else line.removeprefix("#~").strip() for line in lines]
        try:
            entries = parse_entries(lines, self.source.path)
        except FileError:  # They are comments, which no tool checks.
            return {}
        return {entry.key: lines[entry.line_indices.start : entry.line_indices.stop] for entry in entries}

    def _entry_lines(self, entry: PoEntry) -> list[str]:
        return [self._lines[index].text for index in entry.line_indices]

    def _head_lines(self, entry: PoEntry) -> list[str]:
        """Return the lines before an entry's msgstr: its comments, its context and its ids."""
        return [line.text for line in self._lines[entry.line_indices.start : entry.msgstr_index]]

    def _put_entry(
        self, splicer: Splicer, entry: PoEntry, head: list[str], forms: Sequence[str], fuzzy: bool
    ) -> None:
        lines = set_flags(head, entry.flags, fuzzy) + format_translations(forms, entry.plural_id is not None)
        self._replace_lines(splicer, entry, lines)

    def _replace_lines(self, splicer: Splicer, entry: PoEntry, lines: list[str]) -> None:
        first_line = self._lines[entry.line_indices[0]]
        last_line = self._lines[entry.line_indices[-1]]
        splicer.put(first_line.start, last_line.end, self.source.newline.join(lines))

    def _reopen_edited(self, splicer: Splicer) -> Self:
        document = self.reopen(SourceFile(self.source.path, splicer.result().encode()))
        document.skipped = self.skipped
        return document


def _format_match(match: FuzzyMatch) -> str:
    return format_comment(f"{match.percent}% match: {strip_tags(match.source)} → {strip_tags(match.target)}")


def _mark_obsolete(lines: list[str]) -> Iterator[str]:
    """Comment out an entry's statements, and drop its locations and its previous id."""
    for line in lines:
        if line.strip() and not line.startswith(("#:", "#|")):
            yield line if line.startswith("#") else f"#~ {line}"


def _is_wrapped(line: str, next_line: str) -> bool:
    """Tell whether a line break in a message only wraps a sentence."""
    return continues_sentence(line, next_line) and line.count(" ") >= 2 and next_line[0].islower()
