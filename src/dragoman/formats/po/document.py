"""Translating a PO file. Each plural form is a unit of its own."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, SkippedText, TextUnit, UnitTranslation
from dragoman.formats.mnemonics import mnemonic_signs, split_mnemonic, with_mnemonic
from dragoman.formats.po import writing
from dragoman.formats.po.catalogue import Catalogue, Entry, Form, declared_charset, plural_forms, rule_of
from dragoman.formats.po.format_strings import FormatString
from dragoman.formats.po.parsing import parse_entries
from dragoman.formats.prefilled import STILL_A_COPY
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import strip_tags
from dragoman.markup.validation import find_placeholder_error
from dragoman.markup.wrapping import UnwrappedText, continues_sentence, unwrap
from dragoman.text.languages import match_language, parse_language_label

_OFFER = re.compile(r"# \d+% match: ")


class _Message(NamedTuple):
    entry: Entry
    form: int
    text: str
    syntax: FormatString
    words: UnwrappedText
    mnemonic: str


class PoDocument(BilingualDocument):
    def __init__(self, source: SourceFile, is_input: bool = True) -> None:
        source.declared_encoding = declared_charset(source.data)
        super().__init__(source)
        self._lines = list(source.lines())
        entries = parse_entries([line.text for line in self._lines], source.path)
        catalogue = Catalogue(entries)
        self._entries, self._fields = catalogue.entries, catalogue.header
        self._header = next((entry for entry in entries if entry.is_header), None)
        self._forms = plural_forms(self._fields.get("plural-forms", ""))
        self.languages = (
            parse_language_label(self._fields.get("x-source-language", "")),
            parse_language_label(self._fields.get("language", "")),
        )
        self._signs = mnemonic_signs([entry.id for entry in self._entries])
        self._messages: dict[str, _Message] = {}
        self._prefilled: list[Entry] = []
        if is_input:  # In an output, a copy is there because a person or the memory wanted it.
            self._forget_copies(catalogue)
        self.units = [unit for entry in self._entries for unit in self._read_units(entry)]

    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, is_input=False)

    def _changed(self, splices: Splicer) -> Self:
        changed = self.reopen(SourceFile(self.source.path, splices.result().encode()))
        changed.skipped = self.skipped
        return changed

    def _forget_copies(self, catalogue: Catalogue) -> None:
        prefilling = catalogue.prefilling((self.languages[0] or "en", self.languages[1]))
        skipped = []
        for entry in self._entries:
            if entry.is_copy and prefilling.covers(entry.source):
                entry.translations = [""] * len(entry.translations)
                self._prefilled.append(entry)
            elif entry.is_copy and not entry.fuzzy and prefilling.doubts(entry.source):
                skipped.append(SkippedText(entry.line or 1, STILL_A_COPY))
        self.skipped = skipped

    def _read_units(self, entry: Entry) -> Iterator[TextUnit]:
        singular, syntax = entry.source, FormatString(entry.flags)
        forms: Sequence[Form | None] = (
            [None] if entry.plural_id is None else self._forms or [Form(1, True), Form(5, False)]
        )
        for number, form in enumerate(forms):
            text = singular
            if form and entry.plural_id is not None:
                # "One file" cannot also serve for 21, as the first form must in Croatian.
                is_singular = form.example == 1 and (
                    form.only_one
                    or (len(forms) > 1 and not find_placeholder_error(entry.plural_id, singular))
                )
                text = singular if is_singular else entry.plural_id
            label, mnemonic = split_mnemonic(text, self._signs)
            place = syntax.read(label)
            words, key = unwrap(place.text.strip(), _is_wrapped), f"{_key(entry)}\0{number}"
            if key in self._messages:
                raise FileError(
                    self.source.path, "this message is defined twice; remove one, or run msguniq", entry.line
                )
            self._messages[key] = _Message(entry, number, text, syntax, words, mnemonic)
            target = "".join(entry.translations[number : number + 1])
            note = " ".join(filter(None, [entry.context, entry.notes]))
            finished = bool(target) and not entry.fuzzy
            yield TextUnit(
                entry.line or 1,
                words.text,
                [place],
                "",
                note,
                form and form.example,
                key,
                target,
                finished,
                context=entry.context or "",
            )

    def prepare(self, language: str | None) -> Self:
        """A template gets its language, plural rule and character set."""
        is_other = bool(
            language and self.languages[1] and match_language(self.languages[1], language) is None
        )
        fields = {}
        if language and (is_other or not self.languages[1]):
            fields["Language"] = language.replace("-", "_")
        has_plurals = [entry for entry in self._entries if entry.plural_id is not None]
        # A template often has English's rule, which is not the target's.
        is_unused = "Language" in fields and not any(any(entry.translations) for entry in has_plurals)
        if is_unused or (not self._forms and (has_plurals or "plural-forms" in self._fields)):
            fields["Plural-Forms"] = rule_of(language or self.languages[1])
        if not self._fields.get("content-type", "").lower().endswith("charset=utf-8"):
            fields["Content-Type"] = "text/plain; charset=UTF-8"
        if not fields and not self._prefilled and self.source.encoding == "utf-8":
            return self
        splices, header = Splicer(self.source.text), self._header
        for entry in self._prefilled:
            self._put(splices, entry, self._head(entry), False, entry.translations)
        lines = writing.format_statement(
            "msgstr", writing.with_fields(header.translations[0] if header else "", fields)
        )
        if header:
            self._replace(
                splices, header, [*writing.with_flag(self._head(header), header.flags, False), *lines]
            )
        else:
            splices.put(0, 0, self.source.newline.join(['msgid ""', *lines, "", ""]))
        return self._changed(splices)

    def lay_out(self, unit: TextUnit, translation: str) -> list[str]:
        message, text = self._messages[unit.key], unit.fragments[0].text
        text = message.entry.id if message.entry.default else text  # Gettext compares the ends with the id's.
        before, _, after = text.partition(text.strip() or text)
        return [before + with_mnemonic(message.words.rewrap(translation.strip()), message.mnemonic) + after]

    def accepts(self, unit: TextUnit, texts: Sequence[str]) -> bool:
        message = self._messages[unit.key]
        return message.syntax.agree(message.text, message.syntax.write(unit.fragments[0], texts[0]))

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        by_entry: dict[str, list[tuple[TextUnit, UnitTranslation]]] = {}
        for number, translation in sorted(translations.items()):
            by_entry.setdefault(_key(self._messages[self.units[number].key].entry), []).append(
                (self.units[number], translation)
            )
        splices = Splicer(self.source.text)
        for found in by_entry.values():
            entry = self._messages[found[0][0].key].entry
            forms = self._padded(entry)
            for unit, translation in found:
                message = self._messages[unit.key]
                forms[message.form] = message.syntax.write(unit.fragments[0], translation.texts[0])
            keeps_fuzzy_form = entry.fuzzy and any(entry.translations) and len(found) < len(forms)
            is_fuzzy = keeps_fuzzy_form or not all(one.finished for _, one in found)
            matches = dict.fromkeys(one.match for _, one in found if one.match)
            offers = [
                writing.format_comment(
                    f"{one.percent}% match: {strip_tags(one.source)} → {strip_tags(one.target)}"
                )
                for one in matches
            ]
            head = [line for line in self._head(entry) if not _OFFER.match(line)]
            self._put(splices, entry, [*offers, *head], is_fuzzy, forms)
        # Gettext reads neither a byte order mark nor UTF-16.
        return splices.result().encode()

    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        splices, newline = Splicer(self.source.text), self.source.newline
        worked_on = {
            _key(message.entry): earlier._own_lines(message.entry)
            for key, message in earlier._messages.items()
            if key in keys
        }
        worked_on = earlier._obsolete() | worked_on
        for entry in self._entries:
            if lines := worked_on.pop(_key(entry), None):
                [old] = parse_entries(lines, earlier.source.path)
                remarks = [line for line in lines if writing.is_remark(line)]
                head = [*remarks, *(line for line in self._head(entry) if line not in remarks)]
                is_alike = old.plural_id == entry.plural_id and old.default == entry.default
                forms = old.translations if entry.plural_id is not None else old.translations[:1]
                self._put(splices, entry, head, old.fuzzy or not is_alike, forms)
        if earlier._header and self._header:
            created = (
                {"POT-Creation-Date": self._fields["pot-creation-date"]}
                if "pot-creation-date" in self._fields
                else {}
            )
            self._put(
                splices,
                self._header,
                earlier._head(earlier._header),
                False,
                [writing.with_fields(earlier._header.translations[0], created)],
            )
        # What has lost its source stays in the file, as gettext itself keeps it.
        own, end = self._obsolete(), len(self.source.text.rstrip())
        for key, lines in worked_on.items():
            if key not in own:
                kept = (
                    line if line.startswith("#") else f"#~ {line}"
                    for line in lines
                    if line.strip() and not line.startswith(("#:", "#|"))
                )
                splices.put(end, end, 2 * newline + newline.join(kept))
        return self._changed(splices)

    def _obsolete(self) -> dict[str, list[str]]:
        """The lines of each, as if it were in use."""
        lines = [line.text for line in self._lines]
        for entry in [*self._entries, *filter(None, [self._header])]:
            lines[entry.lines.start : entry.lines.stop] = [""] * len(entry.lines)
        lines = ["" if line.startswith("#~|") else line.removeprefix("#~").strip() for line in lines]
        try:
            entries = parse_entries(lines, self.source.path)
        except FileError:  # They are comments, which no tool checks.
            return {}
        return {_key(entry): lines[entry.lines.start : entry.lines.stop] for entry in entries}

    def _padded(self, entry: Entry) -> list[str]:
        count = 1 if entry.plural_id is None else len(self._forms or "12")
        forms = [*entry.translations, *[""] * count]
        return forms[: max(count, len(entry.translations)) if any(forms[count:]) else count]

    def _own_lines(self, entry: Entry) -> list[str]:
        return [line.text for line in self._lines[entry.lines.start : entry.lines.stop]]

    def _head(self, entry: Entry) -> list[str]:
        return [line.text for line in self._lines[entry.lines.start : entry.translation_line]]

    def _put(
        self, splices: Splicer, entry: Entry, head: list[str], fuzzy: bool, forms: Sequence[str]
    ) -> None:
        flagged = writing.with_flag(head, entry.flags, fuzzy)
        self._replace(
            splices, entry, [*flagged, *writing.translation_lines(forms, entry.plural_id is not None)]
        )

    def _replace(self, splices: Splicer, entry: Entry, lines: list[str]) -> None:
        splices.put(
            self._lines[entry.lines[0]].start,
            self._lines[entry.lines[-1]].end,
            self.source.newline.join(lines),
        )


def _key(entry: Entry) -> str:
    return entry.id if entry.context is None else f"{entry.context}\4{entry.id}"


def _is_wrapped(line: str, following: str) -> bool:
    return continues_sentence(line, following) and line.count(" ") >= 2 and following[0].islower()
