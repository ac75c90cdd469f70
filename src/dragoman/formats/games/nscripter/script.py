"""Translating an NScripter script into the UTF-8 form that ONScripter reads from `pscript.dat`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from dragoman.formats.document import GameScript, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.games.fonts import Font, is_wide, parse_font
from dragoman.formats.games.nscripter.files import PLAYABLE, deciphered, simple_cipher
from dragoman.formats.games.nscripter.statements import STRING, Statement, read_statements
from dragoman.formats.games.nscripter.text import JOIN, PAGE, WAIT, harmless, read_line, write_line
from dragoman.formats.games.prose import has_words, is_prose
from dragoman.formats.games.wrapping import WRAP, WordWrapper, needs_spaces
from dragoman.formats.inline import NativeCode, TextFragment, build_fragment
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import strip_tags
from dragoman.markup.wrapping import continues_sentence, join_lines

FONT = Path("default.ttf")
_WORDED = frozenset(["select", "selgosub", "selnum", "csel", "caption", "rmenu", "savename", "puttext"])
_DIALOGS = frozenset(["mesbox", "okcancelbox", "yesnobox", "input", "inputstr", "inputnum", "strsp", "logsp"])
_WITH_NAMES = frozenset(["if", "defaultfont", "font", "versionstr", "nsadir", "savedir", "clickstr"])
_TEXT_SPRITE = re.compile(r":s[/\d,;]*(?:#[0-9a-fA-F]{6})*")
_STRING_OR_COMMENT = re.compile(rf";[^\r\n]*|({STRING.pattern})")
_WINDOW = re.compile(
    r"(?i)setwindow3?\s+\d+\s*,\s*\d+\s*,\s*([1-9]\d?)\s*,\s*([1-9]\d?)\s*,\s*([1-9]\d*)\s*,\s*\d+\s*,\s*(\d+)"
)
_SPEAKER = re.compile(r"【([^【】]{1,40})】")
_CONTINUED = ";continued"  # after a page break that only made room
_LONGEST_LINE = 1000  # characters; the engine's buffer has about 4,000 bytes
_LATIN_LETTER = 0.62  # ems, in a rather wide font


class Window(NamedTuple):
    columns: int = 23  # of full-width characters
    rows: int = 16
    size: int = 26
    spacing: int = 0


class Settings(NamedTuple):
    font: Font | None = None
    window: Window | None = None  # until the script sets one
    width: int | None = None
    english: bool = False


class _Slot(NamedTuple):
    start: int
    end: int
    command: str  # whose string it is; empty for lines of text
    place: TextFragment
    window: Window
    ending: tuple[NativeCode, ...] = ()
    is_conditional: bool = False
    rows_before: int | None = None  # blank ones since the last text; None on a fresh page


class NScripterScript(GameScript):
    def __init__(self, source: SourceFile, settings: Settings | None = None) -> None:
        self._given, plain = source, deciphered(source.path, source.data)
        source = source if plain == source.data else SourceFile(source.path, plain, source.requested_encoding)
        source.declared_encoding = "cp932"
        super().__init__(source)
        self._settings = settings or Settings(font_in(source.path.parent))
        self._english = self._settings.english or uses_english(source.text)
        self._window = self._settings.window or first_window(source.text)
        self._look_alikes = harmless(self._settings.font)
        self.units, self.anchors, self.characters = [], [], []
        self._slots: list[_Slot] = []
        self._numbers: list[int] = []  # of each unit's slot
        self._scene, self._passed = "", list[str]()
        self._rows_before: int | None = None
        statements = list(read_statements(source))
        self._read(statements)
        self.skipped = [
            SkippedText(
                source.line_at(statement.start), f"the text in a {statement.name} command is not translated"
            )
            for statement in statements
            if statement.kind == "command" and _shows_other_text(statement.name, self._raw(statement))
        ]

    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, self._settings)

    def with_row_width(self, width: int) -> Self:
        return type(self)(self._given, self._settings._replace(width=width))

    def _raw(self, statement: Statement) -> str:
        return self.source.text[statement.start : statement.end]

    def _read(self, statements: Sequence[Statement]) -> None:
        run: list[tuple[Statement, list[str | NativeCode]]] = []
        for statement, following in zip(statements, [*statements[1:], None], strict=True):
            if statement.kind != "text":
                if not run:
                    self._add_other(statement)
                continue
            parts = list(read_line(self._raw(statement), self._english))
            stop = parts[-1].native if parts and isinstance(parts[-1], NativeCode) else ""
            is_continued = following is not None and stop == PAGE and self._raw(following) == _CONTINUED
            run.append((statement, parts[:-1] if is_continued else parts))
            goes_on = (
                following
                and following.kind == "text"
                and self.source.text.count(self.source.newline[-1], statement.end, following.start) == 1
            )
            if not is_continued and not (
                goes_on
                and following
                and stop not in (PAGE, WAIT)
                and not (statement.is_conditional or following.is_conditional)
            ):
                self._add_run(run)
                run = []
        if run:
            self._add_run(run)

    def _add_other(self, statement: Statement) -> None:
        if statement.kind == "label":
            self._scene, self._passed, self._rows_before = statement.name, [], None
        elif statement.name == "br":
            self._rows_before = None if self._rows_before is None else self._rows_before + 1
        elif statement.kind == "command":
            self._passed.append(statement.name)
            if window := _WINDOW.match(self.source.text, statement.start):
                self._window = Window(*map(int, window.groups()))
            if window or statement.name in ("textclear", "select", "selgosub", "selnum"):
                self._rows_before = None
        for found in _STRING_OR_COMMENT.finditer(self._raw(statement)) if statement.name in _WORDED else ():
            if found[1]:
                text = found[1].strip('"`').replace("^", "")
                place = (
                    build_fragment(_keyed(read_line(f"^{text}", False)))
                    if statement.name == "puttext"
                    else TextFragment(text)
                )
                self._add(
                    _Slot(
                        statement.start + found.start(),
                        statement.start + found.end(),
                        statement.name,
                        place,
                        self._window,
                    )
                )

    def _add_run(self, lines: list[tuple[Statement, list[str | NativeCode]]]) -> None:
        parts: list[str | NativeCode] = []
        before = ""
        for _, line in lines:
            words = "".join(part for part in line if isinstance(part, str))
            last = parts[-1] if parts else None
            is_joined = isinstance(last, NativeCode) and last.native == JOIN
            if last is not None:
                is_soft = (
                    is_joined
                    or before.endswith(" ")
                    or (
                        continues_sentence(before, words)
                        and not words[0].isupper()
                        and not before.endswith("】")
                    )
                )
                parts[len(parts) - is_joined :] = [
                    " " * (" " in join_lines([before[-1:], words[:1]]).strip()) if is_soft else "\n"
                ]
            parts += line
            before = words
        ending: list[NativeCode] = []
        while parts and isinstance(last := parts[-1], NativeCode) and last.native in (PAGE, WAIT, JOIN):
            ending.insert(0, last)
            parts.pop()
        first, final = lines[0][0], lines[-1][0]
        self._add(
            _Slot(
                first.start,
                final.end,
                "",
                build_fragment(_keyed(parts)),
                self._window,
                tuple(ending),
                first.is_conditional,
                self._rows_before,
            )
        )
        self._rows_before = None if any(code.native == PAGE for code in ending) else 0

    def _add(self, slot: _Slot) -> None:
        self._slots.append(slot)
        text = slot.place.text
        if strip_tags(text).strip():
            speaker = found[1] if (found := _SPEAKER.match(text)) else ""
            self.characters += [speaker] * bool(speaker)
            self.units.append(
                TextUnit(
                    self.source.line_at(slot.start),
                    strip_outer_markup(text),
                    [slot.place],
                    speaker,
                    scene=self._scene,
                )
            )
            self.anchors.append(" ".join([*self._passed, slot.command or "text"]))
            self._numbers.append(len(self._slots) - 1)
            self._passed = []

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        if not translations:
            return self._given.data
        written = self._converted(
            {self._numbers[number]: one.texts[0] for number, one in translations.items()}
        )
        return written if self._given is self.source else simple_cipher(written)

    def playable(self) -> bytes:
        """In UTF-8, with no marks but `^`."""
        return (
            self.source.text.encode()
            if not re.search(r"(?m)`|^[ \t]*>", self.source.text)
            else self._converted({})
        )

    def companion_files(self) -> dict[str, bytes]:
        return {PLAYABLE: simple_cipher(self.playable())}

    def _converted(self, texts: Mapping[int, str]) -> bytes:
        splices, used = Splicer(self.source.text), 0
        for number, slot in enumerate(self._slots):
            text = texts.get(number, slot.place.text)
            if slot.command:
                written = self._string(slot, text)
            else:
                used = 0 if slot.rows_before is None else used + slot.rows_before
                lines, used = self._lines(slot, text, used)
                written = self.source.newline.join(lines)
            if number in texts or re.search("`|^>", self.source.text[slot.start : slot.end]):
                splices.put(slot.start, slot.end, written)
        return splices.result().encode()

    def _string(self, slot: _Slot, text: str) -> str:
        text = " ".join(text.replace('"', "”").split())[:_LONGEST_LINE]
        if slot.command == "puttext":
            return f'"{write_line(slot.place.parts(text), self._look_alikes)}"'
        return f'"{text.translate(self._look_alikes)}"'

    def _lines(self, slot: _Slot, text: str, used: int) -> tuple[list[str], int]:
        """Also gives how many rows of the page are used afterwards."""
        if slot.is_conditional:  # A second line would not be.
            return [
                write_line(
                    [*slot.place.parts(text.replace("\n", " ")[:_LONGEST_LINE]), *slot.ending],
                    self._look_alikes,
                )
            ], used + 1
        rows: list[list[str | NativeCode]] = [[]]
        for part in self._rows(slot.window).wrap(_spaced(slot.place.parts(text))):
            if part in (WRAP, "\n"):
                rows.append([])
            else:
                rows[-1].append(part)
        rows[-1] += slot.ending
        lines = []
        for number, row in enumerate(rows, 1):
            used = (
                0 if any(isinstance(part, NativeCode) and part.native == PAGE for part in row) else used + 1
            )
            line = write_line(row, self._look_alikes) or "^^"
            if number < len(rows) and used >= slot.window.rows:
                lines += [line + PAGE, _CONTINUED]
                used = 0
            else:  # A stop at the end of a line would end the passage.
                lines.append(line + "^ ^" * (number < len(rows) and line.endswith((PAGE, WAIT))))
        return lines, used

    def _rows(self, window: Window) -> WordWrapper:
        if self._settings.width:
            return WordWrapper(self._settings.width)
        widths = self._settings.font.widths if self._settings.font else {}

        def measure(text: str) -> float:
            ems = sum(widths.get(char) or (1 if is_wide(char) else _LATIN_LETTER) for char in text)
            return ems * window.size + len(text) * (window.spacing + 0.5)

        return WordWrapper((window.columns - 0.5) * (window.size + window.spacing), measure)


def _shows_other_text(name: str, command: str) -> bool:
    """Tell whether a command that is not translated has a string for the player."""
    if name in _WORDED or name in _WITH_NAMES:
        return False
    for match in _STRING_OR_COMMENT.finditer(command):
        text = (match[1] or "").strip('"`')
        if sprite := _TEXT_SPRITE.match(text):
            if has_words(text[sprite.end() :]):
                return True
        elif has_words(text) if name in _DIALOGS else is_prose(text):
            return True
    return False


def _keyed(parts: Iterable[str | NativeCode]) -> Iterator[str | NativeCode]:
    return (part._replace(key=at) if isinstance(part, NativeCode) else part for at, part in enumerate(parts))


def _spaced(parts: Iterable[str | NativeCode]) -> Iterator[str | NativeCode]:
    """Japanese has no space after a wait, and its translation may need one. Overlong words are cut."""
    before, has_waited = "", False
    for part in parts:
        if isinstance(part, NativeCode):
            has_waited = has_waited or part.native == WAIT
        elif part:
            part = (
                " "
                * (has_waited and needs_spaces(before) and not (before[-1].isspace() or part[0].isspace()))
                + part
            )
            part = re.sub(rf"\S{{{_LONGEST_LINE}}}", "\\g<0>\n", part)
            before, has_waited = part, False
        yield part


def font_in(folder: Path) -> Font | None:
    return parse_font(FONT.name, (folder / FONT).read_bytes()) if (folder / FONT).is_file() else None


def uses_english(text: str) -> bool:
    return bool(re.search(r"(?im)^\s*english\b", text))


def first_window(text: str) -> Window:
    return Window(*map(int, found.groups())) if (found := _WINDOW.search(text)) else Window()
