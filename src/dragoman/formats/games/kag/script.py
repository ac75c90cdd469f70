"""A KAG or TyranoScript file. Its translation has as many lines, by which saved games find their place."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, Self

from typing_extensions import override

from dragoman.formats.document import GameScript, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.games.kag.escaping import escape_line_start, escape_text, escape_title, quote_value
from dragoman.formats.games.kag.lexer import (
    TEXT_ATTRIBUTES,
    Token,
    find_attributes,
    is_text_attribute,
    is_tyrano_script,
    read_tokens,
    unquote_value,
    unscramble,
)
from dragoman.formats.games.kag.skipped import find_skip_reason
from dragoman.formats.games.wrapping import (
    SOFT_BREAK,
    WordWrapper,
    display_width,
    needs_space_after,
    row_separator,
)
from dragoman.formats.inline import NativeCode, Ruby, TextFragment, build_fragment, is_reading, keeps_readings
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import strip_tags
from dragoman.markup.wrapping import continues_sentence
from dragoman.text.script import ends_clause

# No sentence runs past one of these tags.
_BOUNDARY_TAG = re.compile(
    r"[lps]|cm|ct|er|(?:end)?(?:link|if|ignore|macro|indent)|else|elsif|jump|call|return|g?link|button|current|locate"
)
# These tags become variables (`v`) and marks (`m`) in a unit's text.
_INLINE_CODE_NAMES = dict.fromkeys(["emb", "graph", "ch", "hch"], "v")
_INLINE_CODE_NAMES |= dict.fromkeys(["ruby", "wait", "wc", "delay", "font", "resetfont"], "m")
# These tags belong to the text that follows them, and to the text that precedes them.
_LEADING_TAGS = ("emb", "font", "ruby")
_TRAILING_TAGS = ("emb", "resetfont", "endruby")
_PAGE_TAGS = ("p", "cm", "ct", "er")
_SAME_ROW_TAG = re.compile(r"l|font|resetfont|wait|delay|(?:end)?(?:link|nowait)")
_LAYOUT_TAG = re.compile(r"[rl]|font|resetfont|style|resetstyle|ruby|(?:end)?indent|wrap|locate")
_EXPRESSION = re.compile("[\"']?[&%](?!nbsp;)")
_MAX_NAME_LENGTH = 40
_SPEAKER = re.compile(rf"(?<![^\r\n\t])【([^【】\[\n]{{1,{_MAX_NAME_LENGTH}}})】")
_LOOKAHEAD_TOKENS = 8
_UNLIMITED_WIDTH = 1e9  # TyranoScript runs in a browser, which wraps text itself.


class KagSettings(NamedTuple):
    """The settings of a game that decide how each of its scripts is read and written."""

    is_tyrano: bool = False
    ignores_line_ends: bool = True  # Only [r] starts a new row.
    width: int = 44  # of KAG's own window, in Latin letters
    sprite_names: frozenset[str] = frozenset()  # names that select a picture, and so are code


class _Slot(NamedTuple):
    """The span of the script that a unit's translation replaces."""

    kind: Literal["text", "value", "title", "name"]
    start: int
    end: int
    continues_row: bool = False  # It starts in the row of the text before it.


class KagScript(GameScript):
    """A script whose units are its text, its speakers' names, its labels' titles and some attributes."""

    def __init__(self, source: SourceFile, settings: KagSettings | None = None) -> None:
        source = unscramble(source)
        source.declared_encoding = "cp932"
        super().__init__(source)
        self.settings = settings or KagSettings(
            is_tyrano_script(source), sprite_names=find_sprite_names(source.text)
        )
        self.units = []
        self.anchors = []
        self.characters = []
        self._slots: list[_Slot] = []  # one for each unit
        self._scene = ""
        self._speaker = ""
        self._tags_since_unit: list[str] = []
        self._ruby_lines: dict[int, Token] = {}  # `@ruby` commands, by the index of the unit that follows
        tokens = list(read_tokens(source, self.settings.is_tyrano))
        self.skipped = self._find_skipped(tokens)
        self._read_units(tokens)

    @override
    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, self.settings)

    @override
    def with_row_width(self, width: int) -> Self:
        return type(self)(self.source, self.settings._replace(width=width))

    def _raw(self, token: Token) -> str:
        return self.source.text[token.start : token.end]

    def _find_skipped(self, tokens: list[Token]) -> list[SkippedText]:
        skipped = set()
        for token in tokens:
            if reason := find_skip_reason(self.source.text, token, self.settings.is_tyrano):
                skipped.add(SkippedText(token.line, reason))
        return sorted(skipped)

    def _read_units(self, tokens: list[Token]) -> None:
        run: list[Token] = []  # tokens that may belong to one unit of text
        for token in tokens:
            if token.kind == "text" and (match := _SPEAKER.match(self.source.text, token.start, token.end)):
                self._add_run(run)
                self._add_name(token.line, *match.span(1))
                run = []
                self._tags_since_unit = []
                token = token._replace(start=match.end())
            is_inline = token.kind in ("text", "tag", "end of line") and not token.stands_alone
            if is_inline and not _BOUNDARY_TAG.fullmatch(token.name):
                run.append(token)
            else:
                self._add_run(run)
                self._add_non_text(token)
                run = []
        self._add_run(run)

    def _add_unit(self, line: int, slot: _Slot, fragment: TextFragment) -> None:
        is_text = slot.kind == "text"
        speaker = self._speaker if is_text else ""
        source = strip_outer_markup(fragment.text)
        self.units.append(TextUnit(line, source, [fragment], speaker, scene=self._scene))
        commands = (name for name in self._tags_since_unit if not _LAYOUT_TAG.fullmatch(name))
        self.anchors.append(" ".join([slot.kind, *commands]))
        self._slots.append(slot)
        # Only text can be continued in its row, so anything else counts as a row break.
        self._tags_since_unit = [] if is_text else ["r"]

    def _add_name(self, line: int, start: int, end: int) -> None:
        name = self.source.text[start:end]
        self._speaker = name
        if name and name not in self.settings.sprite_names and not name.startswith("&"):
            self.characters.append(name)
            self._add_unit(line, _Slot("name", start, end), TextFragment(name))

    def _add_non_text(self, token: Token) -> None:
        if token.kind == "label":
            self._add_label(token)
        elif token.kind == "speaker":
            self._add_speaker(token)
        elif token.kind == "tag":
            self._add_tag(token)
        elif token.kind == "end of line" and self._breaks_row(token):
            self._tags_since_unit.append("r")

    def _add_label(self, token: Token) -> None:
        """Read `*label|title`, whose title names saved games."""
        label, _, title = self._raw(token)[1:].partition("|")
        self._scene = label.strip() or self._scene
        self._tags_since_unit = ["r"]
        if title.strip() and not title.startswith("&"):
            self._add_unit(token.line, _Slot("title", token.end - len(title), token.end), TextFragment(title))

    def _add_speaker(self, token: Token) -> None:
        """Read TyranoScript's `#name`. In `#name:face`, the name selects a picture and must stay."""
        name, colon, _ = self._raw(token)[1:].partition(":")
        if colon:
            self._speaker = name
        else:
            self._add_name(token.line, token.end - len(name.lstrip()), token.start + 1 + len(name.rstrip()))

    def _add_tag(self, tag: Token) -> None:
        if tag.name in _PAGE_TAGS and not self.settings.is_tyrano:
            self._speaker = ""
        self._tags_since_unit.append(tag.name)
        self._add_attributes(tag)
        if tag.name == "ruby" and self._raw(tag).startswith("@"):
            self._ruby_lines[len(self._slots)] = tag

    def _add_attributes(self, tag: Token) -> None:
        if tag.name not in TEXT_ATTRIBUTES and "hint" not in self._raw(tag).lower():
            return
        for name, (start, end) in find_attributes(self.source.text, tag).items():
            quoted = self.source.text[start:end]
            value = unquote_value(quoted, self.settings.is_tyrano)
            if is_text_attribute(tag.name, name) and value.strip() and not _EXPRESSION.match(quoted):
                if name == "jname":
                    self.characters.append(value)
                self._add_unit(tag.line, _Slot("value", start, end), TextFragment(value))

    def _add_run(self, run: list[Token]) -> None:
        """Make a unit of a run's text, and read the tags before and after it as commands."""
        start, end = self._find_text_range(run)
        for token in run[:start]:
            self._add_non_text(token)
        if start < end:
            self._add_text(run[start:end])
        for token in run[end:]:
            self._add_non_text(token)

    def _find_text_range(self, run: list[Token]) -> tuple[int, int]:
        """Return the range of tokens from the first word to the last, with the tags that belong to those."""
        filled = [
            index for index, token in enumerate(run) if token.kind == "text" and self._raw(token).strip()
        ]
        if not filled:
            return len(run), len(run)
        start = filled[0]
        while start and (run[start - 1].kind == "text" or run[start - 1].name in _LEADING_TAGS):
            start -= 1
        end = filled[-1] + 1
        while end < len(run) and (run[end].kind == "text" or run[end].name in _TRAILING_TAGS):
            end += 1
        return start, end

    def _add_text(self, tokens: list[Token]) -> None:
        continues_row = bool(self._slots) and all(map(_SAME_ROW_TAG.fullmatch, self._tags_since_unit))
        slot = _Slot("text", tokens[0].start, tokens[-1].end, continues_row)
        self._add_unit(tokens[0].line, slot, build_fragment(self._read_parts(tokens)))
        for token in tokens:
            if token.kind == "tag":
                self._add_attributes(token)

    def _breaks_row(self, token: Token) -> bool:
        if token.kind == "end of line":
            return not self.settings.ignores_line_ends and not self._raw(token).startswith("\\")
        return token.name == "r"

    def _read_parts(self, tokens: Sequence[Token]) -> list[str | NativeCode | Ruby]:
        """Turn a unit's tokens into text and inline codes, and join the rows of one sentence."""
        tokens, rubies = self._extract_rubies(tokens)
        parts: list[str | NativeCode | Ruby] = []
        previous_text = ""
        row_breaks: int | None = None  # since the last part; None if no line or row has ended since then
        open_font: tuple[int, NativeCode] | None = None  # an unclosed [font], with its index in `parts`
        for index, token in enumerate(tokens):
            if token.kind == "end of line" or token.name == "r":
                row_breaks = row_breaks or 0
                if self._breaks_row(token):
                    row_breaks += 1
                continue
            if row_breaks is not None:
                parts.append(_join_rows(previous_text, self._next_text(tokens, index), row_breaks))
                row_breaks = None
            if token.kind == "text":
                previous_text = self._read_text(token)
                ruby = rubies.get(token.start)
                parts += [ruby, previous_text[len(ruby.base) :]] if ruby else [previous_text]
                continue
            code = self._read_code(token, previous_text)
            if token.name == "font":
                open_font = len(parts), code
            elif token.name == "resetfont" and open_font:
                font_index, font_code = open_font
                parts[font_index] = font_code._replace(shape="open", name="g")
                code = font_code._replace(shape="close", name="g", native=code.native)
                open_font = None
            parts.append(code)
        return parts

    def _next_text(self, tokens: Sequence[Token], start: int) -> str:
        nearby = tokens[start : start + _LOOKAHEAD_TOKENS]
        return next((self._raw(token) for token in nearby if token.kind == "text"), "")

    def _read_text(self, token: Token) -> str:
        raw = self._raw(token)
        return raw if self.settings.is_tyrano else raw.replace("[[", "[")

    def _read_code(self, tag: Token, previous_text: str) -> NativeCode:
        name = _INLINE_CODE_NAMES.get(tag.name)
        if name is None:
            name = "seg" if ends_clause(previous_text) else "x"
        return NativeCode("lone", name, tag.start, (tag.start, tag.end), self._raw(tag))

    def _extract_rubies(self, tokens: Sequence[Token]) -> tuple[list[Token], dict[int, Ruby]]:
        """Take out the tags of readings, and return the readings by the start of their text."""
        rubies: dict[int, Ruby] = {}
        removed = set()
        for index, (tag, text) in enumerate(pairwise(tokens)):
            if tag.name != "ruby" or text.kind != "text":
                continue
            # A reading stands over one character, unless TyranoScript's [endruby] follows.
            base = self._raw(text)[0]
            end = text.start + 1
            if not is_reading(base, self._raw(tag)):
                continue
            removed.add(index)
            if index + 2 < len(tokens) and tokens[index + 2].name == "endruby":
                removed.add(index + 2)
                base = self._raw(text)
                end = tokens[index + 2].end
            if "[" not in base:
                rubies[text.start] = Ruby(base, NativeCode("lone", "m", tag.start, (tag.start, end)))
        return [token for index, token in enumerate(tokens) if index not in removed], rubies

    @override
    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        if not translations:
            return self.source.data
        is_tyrano = self.settings.is_tyrano
        splicer = Splicer(self.source.text)
        wrapper = WordWrapper(_UNLIMITED_WIDTH if is_tyrano else self.settings.width)
        # Untranslated units are wrapped too, since they move the column at which the next one starts.
        for index, (slot, unit) in enumerate(zip(self._slots, self.units, strict=True)):
            text = translations[index].texts[0] if index in translations else unit.fragments[0].text
            replacement: str | Callable[[], str]
            if slot.kind == "text":
                parts = self._wrap_text(index, text, language, wrapper)
                # It is rendered last, as the tags in it may have translated attributes.
                replacement = partial(self._render_text, slot, parts, splicer)
            elif slot.kind == "value":
                replacement = quote_value(text, is_tyrano, self.source.text[slot.start : slot.end])
            else:
                wrapper.column = display_width(f"【{text}】")
                replacement = escape_title(text, is_tyrano)
                if slot.kind == "name":
                    replacement = replacement[:_MAX_NAME_LENGTH]
            if index in translations:
                splicer.put(slot.start, slot.end, replacement)
        for index in self._ruby_lines.keys() & translations.keys():
            start = self._ruby_lines[index].start
            splicer.put(start, start, "" if keeps_readings(language) else ";")
        return self._encode(splicer.result())

    def _wrap_text(
        self, index: int, text: str, language: str | None, wrapper: WordWrapper
    ) -> list[str | NativeCode]:
        if not self._slots[index].continues_row:
            wrapper.column = 0
        if self._touches_next_unit(index) and needs_space_after(strip_tags(text)) and not text[-1].isspace():
            text += " "
        return list(wrapper.wrap(self.units[index].fragments[0].output_parts(text, language)))

    def _touches_next_unit(self, index: int) -> bool:
        """Tell whether the next unit goes on in this one's row, without a space of its own."""
        if index + 1 == len(self._slots) or not self._slots[index + 1].continues_row:
            return False
        return not self.units[index + 1].fragments[0].text[0].isspace()

    def _render_text(self, slot: _Slot, parts: list[str | NativeCode], splicer: Splicer) -> str:
        """Write a unit's parts on as many lines of the script as its source took."""
        rows, has_text = self._render_rows(parts, splicer)
        line_end = self.source.newline if self.settings.ignores_line_ends else "\\" + self.source.newline
        spare_lines = self.source.text.count(self.source.newline[-1], slot.start, slot.end)
        first_row = rows[0].lstrip(" ") if self.settings.is_tyrano and spare_lines else rows[0]
        rendered = escape_line_start(first_row)
        for index in range(1, len(rows)):
            rendered += "[r]"
            if spare_lines and has_text[index - 1] and has_text[index]:
                rendered += line_end
                spare_lines -= 1
            rendered += escape_line_start(rows[index].lstrip())
        return line_end * spare_lines + rendered

    def _render_rows(self, parts: list[str | NativeCode], splicer: Splicer) -> tuple[list[str], list[bool]]:
        """Return the markup between a text's own line feeds, and whether each stretch has any words."""
        rows = [""]
        has_text = [False]
        for part in parts:
            if isinstance(part, NativeCode):
                rows[-1] += splicer.part(*part.native)
            elif part == "\n":
                rows.append("")
                has_text.append(False)
            elif part == SOFT_BREAK:
                rows[-1] += "[r]"
            else:
                rows[-1] += escape_text(part, self.settings.is_tyrano)
                has_text[-1] |= bool(part.strip())
        return rows, has_text

    def _encode(self, text: str) -> bytes:
        # Every KiriKiri reads UTF-16. A game that has UTF-8 already runs on one that reads that.
        data = self.source.data
        is_utf8 = self.settings.is_tyrano or (not data.isascii() and data.endswith(self.source.text.encode()))
        if not is_utf8:
            return f"\ufeff{text}".encode("utf-16-le")
        bom = self.source.bom if self.source.encoding == "utf-8" else b""
        return bom + text.encode()


def find_sprite_names(text: str) -> frozenset[str]:
    """Return the names by which a script's `chara_*` tags select pictures."""
    return frozenset(re.findall(r"""chara_\w+[^\n\]]*?\sname\s*=\s*["']?([^"'\s\]]+)""", text))


def _join_rows(previous: str, following: str, row_breaks: int) -> str:
    """Return what stands between two texts: line feeds, unless the row was broken only to fit the window."""
    is_wrapped = row_breaks == 1 and (
        previous.endswith(" ") or (continues_sentence(previous, following) and not following[0].isupper())
    )
    if is_wrapped or not row_breaks:
        return row_separator(previous, following)
    return "\n" * row_breaks
