"""A Ren'Py game. Its scripts stay as they are, and the translation goes into `game/tl/<language>`."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from dragoman.errors import FileError
from dragoman.formats.document import Document, SkippedText, TextUnit
from dragoman.formats.games.base import Game, GameOptions
from dragoman.formats.games.fonts import Font, parse_font
from dragoman.formats.games.renpy.dialect import find_dialect
from dragoman.formats.games.renpy.entries import read_entries
from dragoman.formats.games.renpy.languages import renpy_language_code, renpy_language_name
from dragoman.formats.games.renpy.lexer import python_literal
from dragoman.formats.games.renpy.rpa import read_index
from dragoman.formats.games.renpy.script import Block, Phrase, Script
from dragoman.formats.games.renpy.templates import template
from dragoman.formats.games.renpy.translation_file import Cast, RenpyTranslationFile, unix_text
from dragoman.formats.games.renpy.unmarked import find_variables
from dragoman.formats.games.unpacking import is_safe
from dragoman.formats.source import SourceFile, read_source
from dragoman.text.languages import best_language_labels

_SWITCH = "dragoman_language.rpy"
# The engine's own questions and dates, where the game comes with its engine.
_COMMON = ("00gui.rpy", "00action_file.rpy", "00library.rpy")
_FONT = re.compile(r"""(?m)^[^#\n{]*font\b\s*=?\s*["']([^"'\n]+\.(?:ttf|otf|ttc))["']""", re.IGNORECASE)
_DEFAULT_FONT = "DejaVuSans.ttf"
_SCRIPTS_OF_DEFAULT_FONT = (range(0x700), range(0x10A0, 0x1100), range(0x1D00, 0x2C00))
_DECOMPILE = (
    "decompile them into .rpy files first, for example with unrpyc, or ask the game's authors for its sources"
)


class RenpyGame(Game):
    format = "renpy"
    can_translate_in_place = True
    is_bilingual = True

    def __init__(self, folder: Path, base: Path, files: Sequence[Path], wishes: GameOptions) -> None:
        super().__init__(folder, wishes)
        self._base = base
        self._loose = {path.relative_to(base).as_posix() for path in files if path.is_relative_to(base)}
        self._readers: dict[str, Callable[[], bytes]] = {}
        for archive in sorted(name for name in self._loose if name.endswith(".rpa")):
            members = read_index(folder / base / archive)
            self._readers |= {name: member.read for name, member in members.items() if is_safe(name)}
            if unsafe := [name for name in members if not is_safe(name)]:
                self.notes.append(
                    f"{archive}: left out {unsafe[0]!r}, whose name leads out of the game's folder."
                )
        self._readers |= {name: (folder / base / name).read_bytes for name in self._loose}
        self._texts = {
            name: unix_text(self._source(name)) for name in sorted(self._readers) if self._is_script(name)
        }
        self._compiled = sorted(
            name for name in self._readers if name.endswith(".rpyc") and name[:-1] not in self._readers
        )
        version = self._readers.get("script_version.txt", bytes)().decode("latin-1")
        self.dialect = find_dialect(folder / base, self._texts.values(), version)

    def _is_script(self, name: str) -> bool:
        return name.endswith(".rpy") and not name.startswith("tl/")

    def _source(self, name: str) -> SourceFile:
        return SourceFile(self.folder / self._base / name, self._readers[name](), self.options.encoding)

    @cached_property
    def _scripts(self) -> dict[str, Script]:
        taken: set[str] = set()
        variables = find_variables(self._texts.values())
        scripts = {}
        for name in sorted(self._texts, key=lambda name: name.removesuffix(".rpy")):
            try:
                scripts[name] = Script(
                    self._texts[name], self.folder / self._base / name, self.dialect, taken, variables
                )
            except FileError as error:
                self.errors.append(str(error))
        return scripts

    @property
    def has_dialogue(self) -> bool:
        return any(script.blocks for script in self._scripts.values())

    @property
    def translations(self) -> list[str]:
        """The names of the languages that it has."""
        return sorted(
            {name.split("/")[1] for name in self._readers if re.match(r"tl/[^/]+/.*\.rpyc?$", name)}
            - {"None"}
        )

    @property
    def languages(self) -> dict[str, str]:
        """Those names, by code."""
        return {code: name for name in self.translations if (code := renpy_language_code(name))}

    @cached_property
    def _cast(self) -> Cast:
        return Cast(
            self.dialect,
            {key: name for script in self._scripts.values() for key, name in script.characters.items()},
        )

    def read_pairs(self, source: str, target: str) -> list[tuple[str, str]] | None:
        """Return the translated pairs. The scripts count as the language that has no translation."""
        if not self.translations and not self.has_dialogue:  # This may be a `tl` folder by itself.
            return None
        source_units = self._read_finished_units(source)
        target_units = self._read_finished_units(target)
        if not source_units and not target_units:
            present = ", ".join(self.translations) or "no tl folder with any"
            raise FileError(self.folder, f"has no translation into {target} or {source}; it has {present}")

        # A few corrections to the scripts' own language do not make that a translation.
        smaller, larger = sorted([len(source_units), len(target_units)])
        if smaller * 4 >= larger:
            shared = (key for key in target_units if key in source_units)
            return [(source_units[key].target, target_units[key].target) for key in shared]
        if len(target_units) > len(source_units):
            return _pair_with_scripts(target_units, source_units)
        return [(translation, text) for text, translation in _pair_with_scripts(source_units, target_units)]

    def _read_finished_units(self, language: str) -> dict[str, TextUnit]:
        codes = best_language_labels(self.languages, language)
        if not codes:
            return {}
        units = {}
        for source in self._translation_sources(self.languages[codes[0]]).values():
            for unit in RenpyTranslationFile(source, self._cast).units:
                if unit.finished and unit.source:
                    units[unit.key] = unit
        return units

    def _translation_sources(self, language: str) -> dict[str, SourceFile]:
        names = (
            name
            for name in sorted(self._readers)
            if name.startswith(f"tl/{language}/") and name.endswith(".rpy")
        )
        return {name: self._source(name) for name in names if not name.endswith(_SWITCH)}

    @cached_property
    def language(self) -> str:
        """Its name in the game."""
        codes = self.languages
        own = best_language_labels(codes, self.options.language) if self.options.language else []
        switched = [
            name
            for name in self.translations
            if f"tl/{name}/{_SWITCH}" in self._readers and not self.options.language
        ]
        name = (
            codes[own[0]]
            if own
            else switched[0]
            if len(switched) == 1
            else renpy_language_name(self.options.language)
        )
        # Entries that cannot be read would clash with ours.
        return f"{name}_2" if any(one.startswith(f"tl/{name}/") for one in self._compiled) else name

    def documents(self, out: Path | None) -> dict[Path, Document]:
        self._check_sources()
        self.skipped = list(self._skipped())
        given = {
            name: one for name, one in self._translation_sources(self.language).items() if name in self._loose
        }
        own = {f"tl/{self.language}/{name}": [script] for name, script in self._scripts.items()}
        own.setdefault(f"tl/{self.language}/common.rpy", []).extend(self._common())
        homes = dict(self._homes(out))
        additions: dict[str, list[str]] = {name: [] for name in given}
        for name, scripts in own.items():
            for script in scripts:
                self._add_entries(name, script, homes, additions, own.keys() | given.keys())
        documents: dict[Path, Document] = {}
        for name, entries in additions.items():
            start = given[name].text.rstrip() if name in given else ""
            if text := "\n\n".join(filter(None, [start, *(entry.rstrip() for entry in entries)])):
                mark = "\ufeff" * (
                    name in given and given[name].encoding == "utf-8" and bool(given[name].bom)
                )
                source = SourceFile(
                    (out or self.folder) / self._base / name, f"{mark}{text}\n".encode(), is_generated=True
                )
                documents[self._base / name] = RenpyTranslationFile(source, self._cast)
        switches = (f"tl/{name}/{_SWITCH}{ending}" for name in self.translations for ending in ("", "c"))
        self.replaced = {
            *documents,
            *(path.with_suffix(".rpyc") for path in documents),
            *(self._base / name for name in switches),
        }
        return documents

    def _check_sources(self) -> None:
        compiled = [name for name in self._compiled if self._is_script(name[:-1])]
        if compiled and not self.has_dialogue:
            raise FileError(self.folder, f"has only compiled scripts (.rpyc); {_DECOMPILE}")
        if compiled:
            self.notes.append(
                f"Compiled scripts stay untranslated ({', '.join(compiled[:5])}); {_DECOMPILE}."
            )

    def _skipped(self) -> Iterator[tuple[Path, SkippedText]]:
        folder = self.folder / self._base
        for name, script in self._scripts.items():
            yield from ((folder / name, skipped) for skipped in script.skipped)
        for name in sorted(self._readers):
            if name in self._compiled and self._is_script(name[:-1]):
                yield folder / name, SkippedText(1, "a compiled script is not translated")
            elif name.endswith(("_ren.py", ".rpym")) and not name.startswith("tl/"):
                yield folder / name, SkippedText(1, "the text in a module or a Python file is not translated")

    def _common(self) -> Iterator[Script]:
        for name in _COMMON:
            if (path := self.folder / self._base.parent / "renpy/common" / name).is_file():
                script = Script(unix_text(read_source(path)), path, self.dialect, set())
                script.blocks, script.phrases = [], [phrase for phrase in script.phrases if phrase.is_marked]
                yield script

    def _homes(self, out: Path | None) -> Iterator[tuple[str, tuple[str, bool]]]:
        """Each entry's file, and whether the game itself has it. A second such entry would stop the game."""
        folder = (out or self.folder) / self._base
        for path in sorted((folder / "tl" / self.language).rglob("*.rpy")) if out else ():
            if not path.parent.name.startswith("."):
                for entry in read_entries(unix_text(read_source(path)), path):
                    yield entry.name, (path.relative_to(folder).as_posix(), False)
        texts = {name: text for name, text in self._texts.items() if f"translate {self.language} " in text}
        texts |= {
            name: unix_text(source) for name, source in self._translation_sources(self.language).items()
        }
        for name, text in texts.items():
            entries = read_entries(text, self.folder / self._base / name)
            yield from ((entry.name, (name, True)) for entry in entries if entry.language == self.language)

    def _add_entries(
        self,
        name: str,
        script: Script,
        homes: dict[str, tuple[str, bool]],
        additions: dict[str, list[str]],
        ours: Collection[str],
    ) -> None:
        by_file: dict[str, tuple[list[Block], list[Phrase]]] = {}
        wanted: list[Block | Phrase] = [*script.blocks, *(one for one in script.phrases if one.text)]
        for one in wanted:
            key = one.identifier if isinstance(one, Block) else f"old {one.text}"
            home, is_in_game = homes.get(key, (name, False))
            if not is_in_game and (home in ours or home.replace("_added.rpy", ".rpy") in ours):
                blocks, phrases = by_file.setdefault(home, ([], []))
                blocks.append(one) if isinstance(one, Block) else phrases.append(one)
            homes[key] = "", True
        for home, entries in by_file.items():
            # A loose file of a packed one's name would hide it.
            is_packed = home in self._readers and home not in self._loose
            target = home.replace(".rpy", "_added.rpy") if is_packed else home
            additions.setdefault(target, []).append(
                template(f"game/{name.split('/', 2)[2]}", self.language, *entries, self.dialect)
            )

    def build_support_files(self, written: Mapping[Path, Document]) -> dict[Path, bytes]:
        folder = self._base / "tl" / self.language
        lines = ["init offset = 999", f"define config.language = {python_literal(self.language)}"]
        files = {}
        if font := self.options.font:
            name = f"font{'.otf' if font.data.startswith(b'OTTO') else '.ttf'}"
            files[folder / name] = font.data
            new = python_literal(f"tl/{self.language}/{name}")
            lines += [
                "",
                "init python hide:",
                "    for style in ((False, False), (False, True), (True, False), (True, True)):",
            ]
            lines += [
                f"        config.font_replacement_map[({python_literal(old)},) + style] = ({new},) + style"
                for old in self._font_names()
            ]
        return files | {folder / _SWITCH: "\n".join([*lines, ""]).encode()}

    def _font_names(self) -> list[str]:
        return sorted(
            {name for text in self._texts.values() if "font" in text for name in _FONT.findall(text)}
            or {_DEFAULT_FONT}
        )

    def fonts(self) -> list[Font]:
        found = []
        for name in self._font_names():
            reader = self._readers.get(name) or self._readers.get(f"fonts/{name}")
            if reader and (font := parse_font(name, reader())):
                found.append(font)
            elif name == _DEFAULT_FONT:
                found.append(
                    Font(name, {chr(code): 0.6 for codes in _SCRIPTS_OF_DEFAULT_FONT for code in codes})
                )
        return found


def _pair_with_scripts(
    translated: Mapping[str, TextUnit], corrected: Mapping[str, TextUnit]
) -> list[tuple[str, str]]:
    """Pair each text of the scripts, or its correction if it has one, with its translation."""
    return [
        (corrected[key].target if key in corrected else unit.source, unit.target)
        for key, unit in translated.items()
    ]
