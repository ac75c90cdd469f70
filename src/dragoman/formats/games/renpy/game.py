"""A Ren'Py game. Its scripts stay as they are, and the translation goes into `game/tl/<language>`.

In this module, a file's name is its path relative to the `game` folder, whether it is loose or in an archive.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from typing_extensions import override

from dragoman.errors import FileError
from dragoman.formats.document import Document, SkippedText, TextUnit
from dragoman.formats.games.archives import is_safe_name
from dragoman.formats.games.base import Game, GameOptions
from dragoman.formats.games.fonts import Font, parse_font
from dragoman.formats.games.renpy.dialect import find_dialect
from dragoman.formats.games.renpy.entries import read_entries, render_entries, string_entry_name
from dragoman.formats.games.renpy.languages import renpy_language_code, renpy_language_name
from dragoman.formats.games.renpy.lexer import quote_python_string, text_with_lf
from dragoman.formats.games.renpy.rpa import read_index
from dragoman.formats.games.renpy.script import DialogueBlock, RenpyScript, ScriptString
from dragoman.formats.games.renpy.translation_file import GameContext, RenpyTranslationFile
from dragoman.formats.games.renpy.unmarked import find_shown_variables
from dragoman.formats.source import SourceFile, read_source
from dragoman.text.languages import best_language_labels

_LANGUAGE_SWITCH = "dragoman_language.rpy"  # This script selects the translation's language and font.
# These have the engine's own questions and dates, where the game comes with its engine.
_ENGINE_SCRIPTS = ("00gui.rpy", "00action_file.rpy", "00library.rpy")
_FONT = re.compile(r"""(?m)^[^#\n{]*font\b\s*=?\s*["']([^"'\n]+\.(?:ttf|otf|ttc))["']""", re.IGNORECASE)
_DEFAULT_FONT = "DejaVuSans.ttf"
_DEFAULT_FONT_RANGES = (range(0x700), range(0x10A0, 0x1100), range(0x1D00, 0x2C00))
_DECOMPILE_ADVICE = (
    "decompile them into .rpy files first, for example with unrpyc, or ask the game's authors for its sources"
)


class RenpyGame(Game):
    """A game with `.rpy` scripts. `game_folder` is the relative path of the folder that holds them."""

    format = "renpy"
    can_translate_in_place = True
    is_bilingual = True

    def __init__(self, folder: Path, game_folder: Path, files: Sequence[Path], options: GameOptions) -> None:
        super().__init__(folder, options)
        self._game_folder = game_folder
        self._root = folder / game_folder
        self._loose = {
            path.relative_to(game_folder).as_posix() for path in files if path.is_relative_to(game_folder)
        }
        self._readers = self._read_archives()
        self._readers |= {name: (self._root / name).read_bytes for name in self._loose}
        names = sorted(self._readers)
        self._script_texts = {name: text_with_lf(self._open(name)) for name in names if _is_script(name)}
        self._compiled_only = [
            name for name in names if name.endswith(".rpyc") and name.removesuffix("c") not in self._readers
        ]
        version_text = self._readers.get("script_version.txt", bytes)().decode("latin-1")
        self.dialect = find_dialect(self._root, self._script_texts.values(), version_text)

    def _read_archives(self) -> dict[str, Callable[[], bytes]]:
        readers: dict[str, Callable[[], bytes]] = {}
        for archive in sorted(name for name in self._loose if name.endswith(".rpa")):
            members = read_index(self._root / archive)
            readers |= {name: member.read for name, member in members.items() if is_safe_name(name)}
            unsafe = [name for name in members if not is_safe_name(name)]
            if unsafe:
                self.notes.append(
                    f"{archive}: left out {unsafe[0]!r}, whose name leads out of the game's folder."
                )
        return readers

    def _open(self, name: str) -> SourceFile:
        return SourceFile(self._root / name, self._readers[name](), self.options.encoding)

    @cached_property
    def _scripts(self) -> dict[str, RenpyScript]:
        identifiers: set[str] = set()
        variables = find_shown_variables(self._script_texts.values())
        scripts = {}
        # This is Ren'Py's order, which decides the identifiers of repeated lines.
        for name in sorted(self._script_texts, key=lambda name: name.removesuffix(".rpy")):
            text = self._script_texts[name]
            try:
                scripts[name] = RenpyScript(text, self._root / name, self.dialect, identifiers, variables)
            except FileError as error:
                self.errors.append(str(error))
        return scripts

    @cached_property
    def _context(self) -> GameContext:
        characters = {}
        for script in self._scripts.values():
            characters.update(script.characters)
        return GameContext(self.dialect, characters)

    @cached_property
    def _translation_names(self) -> list[str]:
        """The folders in `tl` that hold a language, in sorted order."""
        names = {name.split("/")[1] for name in self._readers if re.match(r"tl/[^/]+/.*\.rpyc?$", name)}
        return sorted(names - {"None"})

    @cached_property
    def _language(self) -> str:
        """The target language's name in the game."""
        name = self._find_target_translation() or renpy_language_name(self.options.language)
        # Compiled entries cannot be read, and new ones would clash with them.
        is_compiled = any(file.startswith(f"tl/{name}/") for file in self._compiled_only)
        return f"{name}_2" if is_compiled else name

    def _find_target_translation(self) -> str | None:
        if self.options.language:
            return self._find_translation(self.options.language)
        names = [name for name in self._translation_names if f"tl/{name}/{_LANGUAGE_SWITCH}" in self._readers]
        return names[0] if len(names) == 1 else None

    def _find_translation(self, language: str) -> str | None:
        """Return the name of the game's translation into a language, if it has one."""
        names_by_code = {}
        for name in self._translation_names:
            if code := renpy_language_code(name):
                names_by_code[code] = name
        codes = best_language_labels(names_by_code, language)
        return names_by_code[codes[0]] if codes else None

    def _open_translation(self, language_name: str) -> dict[str, SourceFile]:
        names = (name for name in sorted(self._readers) if name.startswith(f"tl/{language_name}/"))
        return {
            name: self._open(name)
            for name in names
            if name.endswith(".rpy") and not name.endswith(_LANGUAGE_SWITCH)
        }

    def _has_dialogue(self) -> bool:
        return any(script.blocks for script in self._scripts.values())

    def read_pairs(self, source: str, target: str) -> list[tuple[str, str]] | None:
        """Return the translated pairs. The scripts count as the language that has no translation."""
        if not self._translation_names and not self._has_dialogue():  # This may be a `tl` folder by itself.
            return None
        source_units = self._read_finished_units(source)
        target_units = self._read_finished_units(target)
        if not source_units and not target_units:
            present = ", ".join(self._translation_names) or "no tl folder with any"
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
        name = self._find_translation(language)
        if name is None:
            return {}
        units = {}
        for source in self._open_translation(name).values():
            for unit in RenpyTranslationFile(source, self._context).units:
                if unit.finished and unit.source:
                    units[unit.key] = unit
        return units

    def documents(self, out: Path | None) -> dict[Path, Document]:
        """Return the target language's translation files, with an entry for each text that lacks one."""
        self._check_compiled_scripts()
        self.skipped = list(self._find_skipped())
        translation = self._open_translation(self._language)
        existing = {name: source for name, source in translation.items() if name in self._loose}
        new_entries = self._render_missing_entries(translation, existing.keys(), out)
        documents: dict[Path, Document] = {}
        for name, entries in new_entries.items():
            data = _append_entries(existing.get(name), entries)
            if data:
                path = self._game_folder / name
                source = SourceFile((out or self.folder) / path, data, is_generated=True)
                documents[path] = RenpyTranslationFile(source, self._context)

        switches = [self._game_folder / "tl" / name / _LANGUAGE_SWITCH for name in self._translation_names]
        scripts = [*documents, *switches]
        self.replaced = {*scripts, *(path.with_suffix(".rpyc") for path in scripts)}
        return documents

    def _list_compiled_scripts(self) -> list[str]:
        return [name for name in self._compiled_only if _is_script(name.removesuffix("c"))]

    def _check_compiled_scripts(self) -> None:
        compiled = self._list_compiled_scripts()
        if not compiled:
            return
        if not self._has_dialogue():
            raise FileError(self.folder, f"has only compiled scripts (.rpyc); {_DECOMPILE_ADVICE}")
        self.notes.append(
            f"Compiled scripts stay untranslated ({', '.join(compiled[:5])}); {_DECOMPILE_ADVICE}."
        )

    def _find_skipped(self) -> Iterator[tuple[Path, SkippedText]]:
        for name, script in self._scripts.items():
            yield from ((self._root / name, skipped) for skipped in script.skipped)
        compiled = set(self._list_compiled_scripts())
        for name in sorted(self._readers):
            if name in compiled:
                yield self._root / name, SkippedText(1, "a compiled script is not translated")
            elif name.endswith(("_ren.py", ".rpym")) and not name.startswith("tl/"):
                reason = "the text in a module or a Python file is not translated"
                yield self._root / name, SkippedText(1, reason)

    def _read_engine_scripts(self) -> Iterator[RenpyScript]:
        for name in _ENGINE_SCRIPTS:
            path = self.folder / self._game_folder.parent / "renpy/common" / name
            if path.is_file():
                script = RenpyScript(text_with_lf(read_source(path)), path, self.dialect, set())
                script.blocks = []
                script.strings = [string for string in script.strings if string.is_marked]
                yield script

    def _render_missing_entries(
        self, translation: Mapping[str, SourceFile], existing: Collection[str], out: Path | None
    ) -> dict[str, list[str]]:
        """Return the entries to add to each translation file, by the file's name."""
        scripts = {name: [script] for name, script in self._scripts.items()}
        scripts.setdefault("common.rpy", []).extend(self._read_engine_scripts())
        folder = f"tl/{self._language}/"
        placer = _EntryPlacer(
            writable={*existing, *(folder + name for name in scripts)},
            in_output=self._locate_output_entries(out) if out else {},
            placed=self._list_game_entries(translation),
        )
        new_entries: dict[str, list[str]] = {name: [] for name in existing}
        for name in scripts:
            for script in scripts[name]:
                for file, (blocks, strings) in placer.place(script, folder + name).items():
                    # A loose file with the name of a packed one would hide it.
                    if file in self._readers and file not in self._loose:
                        file = file.replace(".rpy", "_added.rpy")
                    entries = render_entries(f"game/{name}", self._language, blocks, strings, self.dialect)
                    new_entries.setdefault(file, []).append(entries)
        return new_entries

    def _locate_output_entries(self, out: Path) -> dict[str, str]:
        """Return the file in which an earlier run left each entry, by the entry's name."""
        root = out / self._game_folder
        files = {}
        for path in sorted((root / "tl" / self._language).rglob("*.rpy")):
            if not path.parent.name.startswith("."):
                name = path.relative_to(root).as_posix()
                for entry in read_entries(text_with_lf(read_source(path)), path):
                    files[entry.name] = name
        return files

    def _list_game_entries(self, translation: Mapping[str, SourceFile]) -> set[str]:
        """Return the names of the entries that the game has for the target language, in any file."""
        header = f"translate {self._language} "
        texts = {name: text for name, text in self._script_texts.items() if header in text}
        texts |= {name: text_with_lf(source) for name, source in translation.items()}
        entries = (entry for name, text in texts.items() for entry in read_entries(text, self._root / name))
        return {entry.name for entry in entries if entry.language == self._language}

    @override
    def build_support_files(self, written: Mapping[Path, Document]) -> dict[Path, bytes]:
        folder = self._game_folder / "tl" / self._language
        lines = ["init offset = 999", f"define config.language = {quote_python_string(self._language)}"]
        files = {}
        font = self.options.font
        if font:
            font_name = "font.otf" if font.data.startswith(b"OTTO") else "font.ttf"
            files[folder / font_name] = font.data
            lines += self._render_font_replacement(f"tl/{self._language}/{font_name}")
        files[folder / _LANGUAGE_SWITCH] = "".join(f"{line}\n" for line in lines).encode()
        return files

    def _render_font_replacement(self, new_font: str) -> Iterator[str]:
        """Yield lines of script that replace each of the game's fonts, in bold and italic too."""
        yield ""
        yield "init python hide:"
        yield "    for style in ((False, False), (False, True), (True, False), (True, True)):"
        new = quote_python_string(new_font)
        for old in map(quote_python_string, self._list_font_names()):
            yield f"        config.font_replacement_map[({old},) + style] = ({new},) + style"

    def _list_font_names(self) -> list[str]:
        texts = (text for text in self._script_texts.values() if "font" in text)
        names = {name for text in texts for name in _FONT.findall(text)}
        return sorted(names) or [_DEFAULT_FONT]

    @override
    def fonts(self) -> list[Font]:
        fonts = []
        for name in self._list_font_names():
            read = self._readers.get(name) or self._readers.get(f"fonts/{name}")
            font = parse_font(name, read()) if read else None
            if font:
                fonts.append(font)
            elif name == _DEFAULT_FONT:  # It comes with the engine, so only its scripts are known.
                fonts.append(Font(name, {chr(code): 0.6 for codes in _DEFAULT_FONT_RANGES for code in codes}))
        return fonts


class _EntryPlacer:
    """Chooses one translation file for each entry, since a second entry of one name would stop the game."""

    def __init__(self, writable: set[str], in_output: Mapping[str, str], placed: set[str]) -> None:
        self._writable = writable  # the files that this run may write
        self._in_output = in_output  # the files of the entries from an earlier run, where they stay
        self._placed = placed  # the entries that need no file any more

    def place(
        self, script: RenpyScript, default_file: str
    ) -> dict[str, tuple[list[DialogueBlock], list[ScriptString]]]:
        """Return the blocks and strings of a script that still need entries, by the file for those."""
        by_file: dict[str, tuple[list[DialogueBlock], list[ScriptString]]] = {}
        for block in script.blocks:
            if file := self._choose_file(block.identifier, default_file):
                blocks, _ = by_file.setdefault(file, ([], []))
                blocks.append(block)
        for string in script.strings:
            if string.text and (file := self._choose_file(string_entry_name(string.text), default_file)):
                _, strings = by_file.setdefault(file, ([], []))
                strings.append(string)
        return by_file

    def _choose_file(self, entry_name: str, default_file: str) -> str | None:
        if entry_name in self._placed:
            return None
        self._placed.add(entry_name)
        file = self._in_output.get(entry_name, default_file)
        is_writable = file in self._writable or file.replace("_added.rpy", ".rpy") in self._writable
        return file if is_writable else None


def _is_script(name: str) -> bool:
    return name.endswith(".rpy") and not name.startswith("tl/")


def _append_entries(existing: SourceFile | None, entries: list[str]) -> bytes:
    """Return a translation file with further entries, in UTF-8, or nothing if it would be blank."""
    sections = [existing.text, *entries] if existing else entries
    text = "\n\n".join(filter(None, map(str.rstrip, sections)))
    if not text:
        return b""
    bom = "\ufeff" if existing and existing.encoding == "utf-8" and existing.bom else ""
    return f"{bom}{text}\n".encode()


def _pair_with_scripts(
    translated: Mapping[str, TextUnit], corrected: Mapping[str, TextUnit]
) -> list[tuple[str, str]]:
    """Pair each text of the scripts, or its correction if it has one, with its translation."""
    return [
        (corrected[key].target if key in corrected else unit.source, unit.target)
        for key, unit in translated.items()
    ]
