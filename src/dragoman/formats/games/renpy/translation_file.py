"""Filling in a Ren'Py translation file. A script becomes the translation file that belongs to it."""

import re
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple, Self

from dragoman.errors import FileError
from dragoman.formats.document import (
    BilingualDocument,
    SkippedText,
    TextUnit,
    UnitTranslation,
    strip_outer_markup,
)
from dragoman.formats.games.prose import has_words
from dragoman.formats.games.renpy.dialect import Dialect, find_dialect
from dragoman.formats.games.renpy.entries import Entry, read_entries
from dragoman.formats.games.renpy.languages import UNKNOWN, renpy_language_code, renpy_language_name
from dragoman.formats.games.renpy.lexer import python_literal, say_literal
from dragoman.formats.games.renpy.markup import read_text, write_string, write_text
from dragoman.formats.games.renpy.script import Script
from dragoman.formats.games.renpy.templates import template
from dragoman.formats.source import SourceFile, Splicer
from dragoman.text.languages import match_language

_SCRIPT = re.compile(r"(?m)^(?:label|screen) ")
_HASH = re.compile(r"_?[0-9a-f]{8}(?:_\d+)?$")


class Cast(NamedTuple):
    """What a translation file does not say of its game."""

    dialect: Dialect
    names: Mapping[str, str]  # by variable


def _speaker(last: str, who: str) -> str:
    return last if who == "extend" else who


def unix_text(source: SourceFile) -> str:
    return source.text.replace("\r\n", "\n").replace("\r", "\n")


class RenpyTranslationFile(BilingualDocument):
    def __init__(self, source: SourceFile, cast: Cast | None = None) -> None:
        self._text, self._is_generated = unix_text(source), False
        self._cast = cast or Cast(Dialect(), {})
        super().__init__(source)
        self._all = list(read_entries(self._text, source.path))
        if cast is None and (not any(entry.language for entry in self._all) or _SCRIPT.search(self._text)):
            self._generate()
        self._entries = [
            entry for entry in self._all if entry.language and (entry.identifier or entry.source is not None)
        ]
        named = [entry.who for entry in self._entries]
        speakers = accumulate(named, _speaker)
        self.units = list(map(self._read_unit, self._entries, speakers))
        self.languages = None, next((renpy_language_code(entry.language) for entry in self._entries), None)
        self.characters = [
            name for name in self._cast.names.values() if not any(sign in name for sign in "[{")
        ]

    def _generate(self) -> None:
        path = self.source.path
        game = next((folder for folder in path.absolute().parents if folder.name == "game"), None)
        dialect = find_dialect(game, [self._text])
        script = Script(self._text, path, dialect, set())
        marked = {phrase.text for phrase in script.phrases if phrase.is_marked}
        names = set(script.characters.values()) - marked
        phrases = {
            phrase.text: phrase
            for phrase in reversed(script.phrases)
            if phrase.text and phrase.text not in names
        }
        reason = "a name without _() is translated only with the game's whole folder"
        unmarked = (phrase for phrase in script.phrases if phrase.text in names and has_words(phrase.text))
        self.skipped = sorted([*script.skipped, *(SkippedText(phrase.line, reason) for phrase in unmarked)])
        name = f"game/{path.absolute().relative_to(game).as_posix() if game else path.name}"
        self._text = template(name, UNKNOWN, script.blocks, sorted(phrases.values()), dialect)
        self._cast, self._is_generated = Cast(dialect, script.characters), True
        self._all = list(read_entries(self._text, path))

    def _read_unit(self, entry: Entry, who: str) -> TextUnit:
        numbers: dict[Hashable, int] = {}
        doubles = bool(entry.identifier) and self._cast.dialect.doubles_percent
        place = read_text(entry.source or "", doubles, numbers)
        target = (
            place.text
            if entry.target == entry.source
            else read_text(entry.target or "", doubles, numbers).text
        )
        if entry.target is None or (
            entry.target and entry.source is None
        ):  # A person wrote something of their own.
            target = target or self._text[slice(*entry.span)]
        return TextUnit(
            entry.line,
            strip_outer_markup(place.text),
            [place],
            speaker=self._cast.names.get(who, who.strip("\"'")),
            scene=_HASH.sub("", entry.identifier),
            key=f"{entry.name}\0{entry.source}",
            target=target,
            finished=bool(target)
            and target != place.text
            and (entry.source is not None or entry.target is not None),
        )

    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, self._cast)

    def check_replaceable(self, old: SourceFile) -> None:
        if (
            self._is_generated
            and old.text.strip()
            and (_SCRIPT.search(old.text) or not re.search("(?m)^translate ", old.text))
        ):
            raise FileError(
                old.path, "is a script, and a translation is a file of its own; give -o another name"
            )

    def prepare(self, language: str | None) -> Self:
        """An entry that repeats its source is not translated yet."""
        if language and self.languages[1] and match_language(self.languages[1], language) is None:
            raise FileError(
                self.source.path,
                f"is for {self._entries[0].language}; give the script itself, or another model",
            )
        prepared = self
        if self._is_generated:
            prepared = self._with_text(
                re.sub(
                    rf"(?m)^translate {UNKNOWN} ", f"translate {renpy_language_name(language)} ", self._text
                )
            )
        prepared.units = [
            unit if unit.finished or not unit.target else replace(unit, target="") for unit in prepared.units
        ]
        return prepared

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        splices = Splicer(self._text)
        for number, (entry, unit) in enumerate(zip(self._entries, self.units, strict=True)):
            if entry.target is None or not (number in translations or (entry.source and not entry.target)):
                continue
            place = unit.fragments[0]
            text = translations[number].texts[0] if number in translations else place.text
            if text == place.text:
                literal = (say_literal if entry.identifier else python_literal)(entry.source or "")
            elif entry.identifier:
                literal = say_literal(write_text(place, text, self._cast.dialect.doubles_percent, language))
            else:
                literal = python_literal(write_string(place, text, language))
            splices.put(*entry.literal, literal)
        return self._encode(splices.result())

    def inherit(self, earlier: Self, keys: Collection[str]) -> Self:
        """What the script no longer has stays too, as do styles and other statements that a person added."""
        splices = Splicer(self._text)
        theirs = {
            unit.key: entry
            for unit, entry in zip(earlier.units, earlier._entries, strict=True)
            if unit.key in keys
        }
        for unit, entry in zip(self.units, self._entries, strict=True):
            if old := theirs.pop(unit.key, None):
                splices.put(*entry.span, earlier._raw(old))
        names, others = (
            {entry.name for entry in self._entries},
            {self._raw(entry) for entry in self._all if not entry.language},
        )
        left = [entry for entry in theirs.values() if entry.name not in names]
        left += [entry for entry in earlier._all if not entry.language and earlier._raw(entry) not in others]
        added = (
            "" if old.identifier or not old.language else f"translate {old.language} strings:\n\n    "
            for old in left
        )
        text = splices.result() + "".join(
            f"\n{header}{earlier._raw(old)}\n" for header, old in zip(added, left, strict=True)
        )
        return self._with_text(text).prepare(None)

    def _raw(self, entry: Entry) -> str:
        raw = self._text[slice(*entry.span)]
        return raw if entry.identifier or not entry.language else re.sub(r"\n *(?=new\b)", "\n    ", raw)

    def _with_text(self, text: str) -> Self:
        changed = type(self)(SourceFile(self.source.path, self._encode(text)), self._cast)
        changed.skipped = self.skipped
        return changed

    def _encode(self, text: str) -> bytes:
        mark = self.source.bom * (self.source.encoding == "utf-8")
        return mark + text.replace("\n", "\r\n" if self.source.newline == "\r\n" else "\n").encode(
            errors="replace"
        )
