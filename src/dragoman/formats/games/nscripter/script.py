"""Translating an NScripter script into the UTF-8 form that ONScripter reads from `pscript.dat`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, Self

from typing_extensions import override

from dragoman.formats.document import GameScript, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.games.fonts import Font, is_wide, parse_font
from dragoman.formats.games.nscripter.files import PLAYABLE_NAME, apply_simple_cipher, decipher
from dragoman.formats.games.nscripter.lexer import STRING, Statement, read_statements
from dragoman.formats.games.nscripter.markup import (
    JOIN,
    PAGE,
    WAIT,
    choose_look_alikes,
    read_line,
    write_line,
)
from dragoman.formats.games.prose import has_words, is_prose
from dragoman.formats.games.wrapping import SOFT_BREAK, WordWrapper, needs_space_after, row_separator
from dragoman.formats.inline import NativeCode, TextFragment, build_fragment
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import strip_tags
from dragoman.markup.wrapping import continues_sentence

FONT_PATH = Path("default.ttf")

_TRANSLATED_COMMANDS = {"select", "selgosub", "selnum", "csel", "caption", "rmenu", "savename", "puttext"}
# The strings of the first commands are always shown, and those of the second never.
_DIALOG_COMMANDS = {"mesbox", "okcancelbox", "yesnobox", "input", "inputstr", "inputnum", "strsp", "logsp"}
_SILENT_COMMANDS = {"if", "defaultfont", "font", "versionstr", "nsadir", "savedir", "clickstr"}
_PAGE_CLEARING_COMMANDS = {"textclear", "select", "selgosub", "selnum"}

_TEXT_SPRITE = re.compile(r":s[/\d,;]*(?:#[0-9a-fA-F]{6})*")
_STRING_OR_COMMENT = re.compile(rf";[^\r\n]*|(?P<string>{STRING})")
_SET_WINDOW = re.compile(
    r"(?i)setwindow3?\s+\d+\s*,\s*\d+\s*,\s*([1-9]\d?)\s*,\s*([1-9]\d?)\s*,\s*([1-9]\d*)\s*,\s*\d+\s*,\s*(\d+)"
)
_SPEAKER = re.compile(r"【([^【】]{1,40})】")
_CONTINUED = ";continued"  # This comment follows a page break that only made room for a long translation.
_MAX_LINE_CHARACTERS = 1000  # The engine's buffer has about 4,000 bytes.
_LATIN_LETTER_EMS = 0.62  # in a rather wide font


class Window(NamedTuple):
    """The text window, as `setwindow` describes it."""

    columns: int = 23  # of full-width characters
    rows: int = 16
    font_size: int = 26  # in pixels
    letter_spacing: int = 0  # in pixels


class NScripterSettings(NamedTuple):
    """The settings of a game that decide how each of its scripts is read and written."""

    font: Font | None = None
    window: Window | None = None  # until the script sets one
    width: int | None = None  # of a row, in Latin letters
    is_english_mode: bool = False


class _Slot(NamedTuple):
    """A span of the script that holds text: one or more lines of dialogue, or a command's string."""

    start: int
    end: int
    command: str  # whose string it is; empty for dialogue
    fragment: TextFragment
    window: Window
    final_codes: tuple[NativeCode, ...] = ()  # waits and breaks, which the translator does not see
    is_conditional: bool = False
    blank_rows_before: int | None = None  # since the last text; None on a fresh page


class _TextLine(NamedTuple):
    statement: Statement
    parts: list[str | NativeCode]


class NScripterScript(GameScript):
    """A script whose units are its dialogue and the strings of its menus."""

    def __init__(self, source: SourceFile, settings: NScripterSettings | None = None) -> None:
        self._stored_source = source  # as it is on disk, perhaps in a cipher
        plain = decipher(source.path, source.data)
        if plain != source.data:
            source = SourceFile(source.path, plain, source.requested_encoding)
        source.declared_encoding = "cp932"
        super().__init__(source)
        self._settings = settings or NScripterSettings(read_game_font(source.path.parent))
        self._is_english_mode = self._settings.is_english_mode or uses_english_mode(source.text)
        self._window = self._settings.window or find_first_window(source.text)
        self._look_alikes = choose_look_alikes(self._settings.font)
        self.units = []
        self.anchors = []
        self.characters = []
        self._slots: list[_Slot] = []
        self._unit_slots: list[int] = []  # the index of each unit's slot, as a blank slot has no unit
        self._scene = ""
        self._commands_since_unit: list[str] = []
        self._blank_rows: int | None = None
        statements = list(read_statements(source))
        self._read_units(statements)
        self.skipped = list(self._find_skipped(statements))

    @override
    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, self._settings)

    @override
    def with_row_width(self, width: int) -> Self:
        return type(self)(self._stored_source, self._settings._replace(width=width))

    def _raw(self, statement: Statement) -> str:
        return self.source.text[statement.start : statement.end]

    def _find_skipped(self, statements: Sequence[Statement]) -> Iterator[SkippedText]:
        for statement in statements:
            if statement.kind == "command" and _shows_untranslated_text(statement.name, self._raw(statement)):
                line = self.source.line_at(statement.start)
                yield SkippedText(line, f"the text in a {statement.name} command is not translated")

    def _read_units(self, statements: Sequence[Statement]) -> None:
        run: list[_TextLine] = []  # the lines of one unit
        for statement, following in zip_longest(statements, statements[1:]):
            if statement.kind != "text":
                if not run:
                    self._add_non_text(statement)
                continue
            parts = list(read_line(self._raw(statement), self._is_english_mode))
            if following and _ends_with_code(parts, PAGE) and self._raw(following) == _CONTINUED:
                run.append(_TextLine(statement, parts[:-1]))
                continue
            run.append(_TextLine(statement, parts))
            if _ends_with_code(parts, PAGE, WAIT) or not self._are_adjacent_lines(statement, following):
                self._add_run(run)
                run = []
        if run:
            self._add_run(run)

    def _are_adjacent_lines(self, statement: Statement, following: Statement | None) -> bool:
        """Tell whether a line of text is always followed by more text, on the script's next line."""
        if not following or following.kind != "text" or statement.is_conditional or following.is_conditional:
            return False
        return self.source.text.count(self.source.newline[-1], statement.end, following.start) == 1

    def _add_non_text(self, statement: Statement) -> None:
        if statement.kind == "label":
            self._scene = statement.name
            self._commands_since_unit = []
            self._blank_rows = None
        elif statement.name == "br":
            if self._blank_rows is not None:
                self._blank_rows += 1
        elif statement.kind == "command":
            self._commands_since_unit.append(statement.name)
            if match := _SET_WINDOW.match(self.source.text, statement.start):
                self._window = Window(*map(int, match.groups()))
            if match or statement.name in _PAGE_CLEARING_COMMANDS:
                self._blank_rows = None
            if statement.name in _TRANSLATED_COMMANDS:
                self._add_strings(statement)

    def _add_strings(self, command: Statement) -> None:
        for match in _STRING_OR_COMMENT.finditer(self.source.text, command.start, command.end):
            if not match["string"]:
                continue
            text = match["string"].strip('"`').replace("^", "")
            if command.name == "puttext":  # Only this command's string may have codes in it.
                fragment = build_fragment(_number_codes(read_line(f"^{text}", is_english_mode=False)))
            else:
                fragment = TextFragment(text)
            self._add_slot(_Slot(match.start(), match.end(), command.name, fragment, self._window))

    def _add_run(self, lines: list[_TextLine]) -> None:
        parts = _join_text_lines(lines)
        final_codes: list[NativeCode] = []
        for part in reversed(parts):
            if not isinstance(part, NativeCode) or part.native not in (PAGE, WAIT, JOIN):
                break
            final_codes.insert(0, part)
        slot = _Slot(
            start=lines[0].statement.start,
            end=lines[-1].statement.end,
            command="",
            fragment=build_fragment(_number_codes(parts[: len(parts) - len(final_codes)])),
            window=self._window,
            final_codes=tuple(final_codes),
            is_conditional=lines[0].statement.is_conditional,
            blank_rows_before=self._blank_rows,
        )
        self._add_slot(slot)
        self._blank_rows = None if _has_page_break(final_codes) else 0

    def _add_slot(self, slot: _Slot) -> None:
        self._slots.append(slot)
        text = slot.fragment.text
        if not strip_tags(text).strip():
            return
        speaker = ""
        if match := _SPEAKER.match(text):
            speaker = match[1]
            self.characters.append(speaker)
        line = self.source.line_at(slot.start)
        self.units.append(
            TextUnit(line, strip_outer_markup(text), [slot.fragment], speaker, scene=self._scene)
        )
        self.anchors.append(" ".join([*self._commands_since_unit, slot.command or "text"]))
        self._unit_slots.append(len(self._slots) - 1)
        self._commands_since_unit = []

    @override
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        if not translations:
            return self._stored_source.data
        texts = {self._unit_slots[index]: translation.texts[0] for index, translation in translations.items()}
        data = self._render(texts)
        is_ciphered = self._stored_source is not self.source
        return apply_simple_cipher(data) if is_ciphered else data

    def companion_files(self) -> dict[str, bytes]:
        """Return `pscript.dat`, which is the script in UTF-8 and with no text marker but `^`."""
        has_other_markers = re.search(r"(?m)`|^[ \t]*>", self.source.text)
        data = self._render({}) if has_other_markers else self.source.text.encode()
        return {PLAYABLE_NAME: apply_simple_cipher(data)}

    def _render(self, texts: Mapping[int, str]) -> bytes:
        """Write the script with these texts in their slots, and with `^` in place of other text markers."""
        splicer = Splicer(self.source.text)
        used_rows = 0  # of the current page
        for index, slot in enumerate(self._slots):
            text = texts.get(index, slot.fragment.text)
            if slot.command:
                replacement = self._render_string(slot, text)
            else:
                used_rows = 0 if slot.blank_rows_before is None else used_rows + slot.blank_rows_before
                lines, used_rows = self._render_lines(slot, text, used_rows)
                replacement = self.source.newline.join(lines)
            if index in texts or re.search("`|^>", self.source.text[slot.start : slot.end]):
                splicer.put(slot.start, slot.end, replacement)
        return splicer.result().encode()

    def _render_string(self, slot: _Slot, text: str) -> str:
        text = " ".join(text.replace('"', "”").split())[:_MAX_LINE_CHARACTERS]
        if slot.command == "puttext":
            return f'"{write_line(slot.fragment.parts(text), self._look_alikes)}"'
        return f'"{text.translate(self._look_alikes)}"'

    def _render_lines(self, slot: _Slot, text: str, used_rows: int) -> tuple[list[str], int]:
        """Return a line of script for each row of dialogue, and how many rows of the page are then used."""
        if slot.is_conditional:  # The condition would not apply to a second line.
            parts = slot.fragment.parts(text.replace("\n", " ")[:_MAX_LINE_CHARACTERS])
            return [write_line([*parts, *slot.final_codes], self._look_alikes)], used_rows + 1
        rows = self._wrap_rows(slot, text)
        lines = []
        for number, row in enumerate(rows, 1):
            used_rows = 0 if _has_page_break(row) else used_rows + 1
            line = write_line(row, self._look_alikes) or "^^"
            if number == len(rows):
                lines.append(line)
            elif used_rows >= slot.window.rows:
                lines += [line + PAGE, _CONTINUED]
                used_rows = 0
            elif line.endswith((PAGE, WAIT)):  # At the end of a line, this would end the unit.
                lines.append(f"{line}^ ^")
            else:
                lines.append(line)
        return lines, used_rows

    def _wrap_rows(self, slot: _Slot, text: str) -> list[list[str | NativeCode]]:
        rows: list[list[str | NativeCode]] = [[]]
        for part in self._make_wrapper(slot.window).wrap(_add_word_breaks(slot.fragment.parts(text))):
            if part in (SOFT_BREAK, "\n"):
                rows.append([])
            else:
                rows[-1].append(part)
        rows[-1] += slot.final_codes
        return rows

    def _make_wrapper(self, window: Window) -> WordWrapper:
        if self._settings.width:
            return WordWrapper(self._settings.width)
        widths = self._settings.font.widths if self._settings.font else {}

        def measure_pixels(text: str) -> float:
            ems = sum(widths.get(char) or (1 if is_wide(char) else _LATIN_LETTER_EMS) for char in text)
            return ems * window.font_size + len(text) * (window.letter_spacing + 0.5)

        row_pixels = (window.columns - 0.5) * (window.font_size + window.letter_spacing)
        return WordWrapper(row_pixels, measure_pixels)


def read_game_font(folder: Path) -> Font | None:
    """Return the font that ONScripter would use in a folder, if there is one that can be read."""
    path = folder / FONT_PATH
    return parse_font(path.name, path.read_bytes()) if path.is_file() else None


def uses_english_mode(text: str) -> bool:
    """Tell whether a script has the `english` command, after which `>` starts a line of text."""
    return bool(re.search(r"(?im)^\s*english\b", text))


def find_first_window(text: str) -> Window:
    """Return the window of a script's first `setwindow`, or else the engine's default."""
    match = _SET_WINDOW.search(text)
    return Window(*map(int, match.groups())) if match else Window()


def _shows_untranslated_text(name: str, command: str) -> bool:
    """Tell whether a command that is not translated has a string for the player."""
    if name in _TRANSLATED_COMMANDS or name in _SILENT_COMMANDS:
        return False
    strings = (match["string"] or "" for match in _STRING_OR_COMMENT.finditer(command))
    return any(_is_shown(name, string.strip('"`')) for string in strings)


def _is_shown(command_name: str, text: str) -> bool:
    if match := _TEXT_SPRITE.match(text):
        return has_words(text[match.end() :])
    return has_words(text) if command_name in _DIALOG_COMMANDS else is_prose(text)


def _ends_with_code(parts: Sequence[str | NativeCode], *codes: str) -> bool:
    return bool(parts) and isinstance(parts[-1], NativeCode) and parts[-1].native in codes


def _has_page_break(parts: Iterable[str | NativeCode]) -> bool:
    return any(isinstance(part, NativeCode) and part.native == PAGE for part in parts)


def _join_text_lines(lines: list[_TextLine]) -> list[str | NativeCode]:
    """Join a unit's lines, with line feeds only where a row was not broken just to fit the window."""
    parts: list[str | NativeCode] = []
    previous_text = ""
    for line in lines:
        text = "".join(part for part in line.parts if isinstance(part, str))
        if _ends_with_code(parts, JOIN):
            parts[-1] = row_separator(previous_text, text)
        elif parts:
            parts.append(row_separator(previous_text, text) if _is_wrapped(previous_text, text) else "\n")
        parts += line.parts
        previous_text = text
    return parts


def _is_wrapped(previous: str, following: str) -> bool:
    if previous.endswith(" "):
        return True
    is_speaker = previous.endswith("】")
    return continues_sentence(previous, following) and not following[0].isupper() and not is_speaker


def _number_codes(parts: Iterable[str | NativeCode]) -> Iterator[str | NativeCode]:
    for index, part in enumerate(parts):
        yield part._replace(key=index) if isinstance(part, NativeCode) else part


def _add_word_breaks(parts: Iterable[str | NativeCode]) -> Iterator[str | NativeCode]:
    """Add the space that a translation from Japanese lacks after a wait, and cut words that are too long."""
    previous_text = ""
    is_after_wait = False
    for part in parts:
        if isinstance(part, NativeCode):
            is_after_wait = is_after_wait or part.native == WAIT
        elif part:
            has_space = previous_text[-1:].isspace() or part[0].isspace()
            if is_after_wait and not has_space and needs_space_after(previous_text):
                part = f" {part}"
            part = re.sub(rf"\S{{{_MAX_LINE_CHARACTERS}}}", "\\g<0>\n", part)
            previous_text = part
            is_after_wait = False
        yield part
