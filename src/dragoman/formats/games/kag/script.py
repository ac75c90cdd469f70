"""A KAG or TyranoScript file. Its translation has as many lines, by which saved games find their place."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Literal, NamedTuple, Self

from dragoman.formats.document import GameScript, SkippedText, TextUnit, UnitTranslation, strip_outer_markup
from dragoman.formats.games.kag import escaping
from dragoman.formats.games.kag.skipped import why_skipped
from dragoman.formats.games.kag.tokens import (
    WORDED,
    Token,
    attributes,
    is_tyrano,
    read_tokens,
    unscrambled,
    value_of,
)
from dragoman.formats.games.wrapping import WRAP, WordWrapper, display_width, needs_spaces
from dragoman.formats.inline import NativeCode, Ruby, TextFragment, build_fragment, is_reading, keeps_readings
from dragoman.formats.source import SourceFile, Splicer
from dragoman.markup.grammar import strip_tags
from dragoman.markup.wrapping import continues_sentence, join_lines
from dragoman.text.script import ends_clause

# No sentence runs past one of these.
_ENDING = re.compile(
    r"[lps]|cm|ct|er|(?:end)?(?:link|if|ignore|macro|indent)|else|elsif|jump|call|return|g?link|button|current|locate"
)
_INLINE = {"emb": "v", "graph": "v", "ch": "v", "hch": "v"} | dict.fromkeys(
    ["ruby", "wait", "wc", "delay", "font", "resetfont"], "m"
)
_KEEPING_THE_ROW = re.compile(r"l|font|resetfont|wait|delay|(?:end)?(?:link|nowait)")
_OF_LAYOUT = re.compile(r"[rl]|font|resetfont|style|resetstyle|ruby|(?:end)?indent|wrap|locate")
_SPEAKER = re.compile(r"(?<![^\r\n\t])【([^【】\[\n]{1,40})】")


class Settings(NamedTuple):
    tyrano: bool = False
    ignores_line_ends: bool = True
    width: int = 44  # of KAG's own window, in Latin letters
    sprites: frozenset[str] = frozenset()  # names that select a picture, and so are code


class _Slot(NamedTuple):
    kind: Literal["text", "value", "title", "name"]
    start: int
    end: int
    goes_on: bool = False  # in the row of the text before it


class KagScript(GameScript):
    def __init__(self, source: SourceFile, settings: Settings | None = None) -> None:
        source = unscrambled(source)
        source.declared_encoding = "cp932"
        super().__init__(source)
        self.settings = settings or Settings(is_tyrano(source), sprites=sprite_names(source.text))
        self.units, self.anchors, self.characters = [], [], []
        self._slots: list[_Slot] = []
        self._scene = self._speaker = ""
        self._passed: list[str] = []  # the tags since the last unit
        self._lone_readings: dict[int, Token] = {}  # on lines of their own, by the slot that follows
        run: list[Token] = []
        tokens = list(read_tokens(source, self.settings.tyrano))
        reasons = ((token.line, why_skipped(source.text, token, self.settings.tyrano)) for token in tokens)
        self.skipped = sorted({SkippedText(line, reason) for line, reason in reasons if reason})
        for token in tokens:
            if token.kind == "text" and (name := _SPEAKER.match(source.text, token.start, token.end)):
                self._add_run(run)
                self._add_name(token.line, *name.span(1))
                run, token, self._passed = [], token._replace(start=name.end()), []
            if (
                not token.stands_alone
                and token.kind in ("text", "tag", "end of line")
                and not _ENDING.fullmatch(token.name)
            ):
                run.append(token)
                continue
            self._add_run(run)
            self._add_other(token)
            run = []
        self._add_run(run)

    def reopen(self, source: SourceFile) -> Self:
        return type(self)(source, self.settings)

    def with_row_width(self, width: int) -> Self:
        return type(self)(self.source, self.settings._replace(width=width))

    def _raw(self, token: Token) -> str:
        return self.source.text[token.start : token.end]

    def _add(self, line: int, slot: _Slot, place: TextFragment) -> None:
        speaker = self._speaker * (slot.kind == "text")
        self.units.append(TextUnit(line, strip_outer_markup(place.text), [place], speaker, scene=self._scene))
        self.anchors.append(
            " ".join([slot.kind, *(name for name in self._passed if not _OF_LAYOUT.fullmatch(name))])
        )
        self._slots.append(slot)
        self._passed = [] if slot.kind == "text" else ["r"]

    def _add_name(self, line: int, start: int, end: int) -> None:
        self._speaker = name = self.source.text[start:end]
        if name and name not in self.settings.sprites and name[0] != "&":
            self.characters.append(name)
            self._add(line, _Slot("name", start, end), TextFragment(name))

    def _add_other(self, token: Token) -> None:
        raw = self._raw(token)
        if token.kind == "label":
            name, _, title = raw.partition("|")
            self._scene, self._passed = name[1:].strip() or self._scene, ["r"]
            if title.strip() and title[0] != "&":
                self._add(token.line, _Slot("title", token.end - len(title), token.end), TextFragment(title))
        elif token.kind == "speaker":
            name = raw[1:].partition(":")[0]
            if ":" in raw:
                self._speaker = name
            else:
                self._add_name(
                    token.line, token.end - len(name.lstrip()), token.start + 1 + len(name.rstrip())
                )
        elif token.kind == "tag":
            self._speaker *= self.settings.tyrano or token.name not in ("p", "cm", "ct", "er")
            self._passed.append(token.name)
            self._add_values(token)
            if token.name == "ruby" and raw.startswith("@"):
                self._lone_readings[len(self._slots)] = token
        elif token.kind == "end of line" and self._breaks_row(token):
            self._passed.append("r")

    def _add_values(self, tag: Token) -> None:
        if tag.name not in WORDED and "hint" not in self._raw(tag).lower():
            return
        for name, (start, end) in attributes(self.source.text, tag).items():
            written = self.source.text[start:end]
            value = value_of(written, self.settings.tyrano)
            if (
                name in ("hint", *WORDED.get(tag.name, ()))
                and value.strip()
                and not re.match("[\"']?[&%](?!nbsp;)", written)
            ):
                self.characters += [value] * (name == "jname")
                self._add(tag.line, _Slot("value", start, end), TextFragment(value))

    def _add_run(self, run: list[Token]) -> None:
        worded = [at for at, token in enumerate(run) if token.kind == "text" and self._raw(token).strip()]
        first, last = (worded[0], worded[-1]) if worded else (len(run), len(run))
        while (
            worded
            and first
            and (run[first - 1].kind == "text" or run[first - 1].name in ("emb", "font", "ruby"))
        ):
            first -= 1
        while last + 1 < len(run) and (
            run[last + 1].kind == "text" or run[last + 1].name in ("emb", "resetfont", "endruby")
        ):
            last += 1
        for token in run[:first]:
            self._add_other(token)
        if inside := run[first : last + 1]:
            goes_on = bool(self._slots) and all(map(_KEEPING_THE_ROW.fullmatch, self._passed))
            self._add(
                inside[0].line,
                _Slot("text", inside[0].start, inside[-1].end, goes_on),
                build_fragment(self._parts(inside)),
            )
            for token in inside:
                if token.kind == "tag":
                    self._add_values(token)
        for token in run[last + 1 :]:
            self._add_other(token)

    def _breaks_row(self, token: Token) -> bool:
        is_joined = self.settings.ignores_line_ends or self._raw(token).startswith("\\")
        return token.name == "r" or (token.kind == "end of line" and not is_joined)

    def _parts(self, tokens: Sequence[Token]) -> list[str | NativeCode | Ruby]:
        parts: list[str | NativeCode | Ruby] = []
        opened: tuple[int, NativeCode] | None = None
        before, gap = "", None  # the text so far, and how many rows end between it and the next
        tokens, rubies = self._without_readings(tokens)
        for at, token in enumerate(tokens):
            raw = self._raw(token)
            if token.kind == "end of line" or token.name == "r":
                gap = (gap or 0) + self._breaks_row(token)
                continue
            following = next((self._raw(one) for one in tokens[at : at + 8] if one.kind == "text"), "")
            if gap is not None:
                is_soft = gap == 0 or (
                    gap == 1
                    and (
                        before.endswith(" ")
                        or (continues_sentence(before, following) and not following[0].isupper())
                    )
                )
                parts.append(
                    "\n" * gap
                    if not is_soft
                    else " " * (" " in join_lines([before[-1:], following[:1]]).strip())
                )
            gap = None
            if token.kind == "text":
                before = raw if self.settings.tyrano else raw.replace("[[", "[")
                ruby = rubies.get(token.start)
                parts += [ruby, before[len(ruby.base) :]] if ruby else [before]
                continue
            name = _INLINE.get(token.name) or ("seg" if ends_clause(before) else "x")
            parts.append(code := NativeCode("lone", name, token.start, (token.start, token.end), raw))
            if token.name == "resetfont" and opened:
                parts[opened[0]] = first = opened[1]._replace(shape="open", name="g")
                parts[-1] = first._replace(shape="close", native=code.native)
            if token.name in ("font", "resetfont"):
                opened = (len(parts) - 1, code) if token.name == "font" else None
        return parts

    def _without_readings(self, tokens: Sequence[Token]) -> tuple[list[Token], dict[int, Ruby]]:
        """Take out the tags of readings, and return them by the start of their text."""
        rubies: dict[int, Ruby] = {}
        taken = set()
        for index, (tag, text) in enumerate(pairwise(tokens)):
            if (
                tag.name != "ruby"
                or text.kind != "text"
                or not is_reading(self._raw(text)[0], self._raw(tag))
            ):
                continue
            taken.add(index)
            # A reading stands over one character, unless TyranoScript's [endruby] follows.
            base, end = self._raw(text)[0], text.start + 1
            if index + 2 < len(tokens) and tokens[index + 2].name == "endruby":
                taken.add(index + 2)
                base, end = self._raw(text), tokens[index + 2].end
            if "[" not in base:
                rubies[text.start] = Ruby(base, NativeCode("lone", "m", tag.start, (tag.start, end)))
        return [token for index, token in enumerate(tokens) if index not in taken], rubies

    def write(self, translations: Mapping[int, UnitTranslation], language: str | None) -> bytes:
        if not translations:
            return self.source.data
        splices, rows = (
            Splicer(self.source.text),
            WordWrapper(1e9 if self.settings.tyrano else self.settings.width),
        )
        for number, (slot, unit) in enumerate(zip(self._slots, self.units, strict=True)):
            text = translations[number].texts[0] if number in translations else unit.fragments[0].text
            written: str | Callable[[], str]
            if slot.kind == "text":
                rows.column *= slot.goes_on
                following = self._slots[number + 1 : number + 2]
                is_cut = (
                    following
                    and following[0].goes_on
                    and not self.units[number + 1].fragments[0].text[0].isspace()
                )
                text += " " * bool(is_cut and needs_spaces(strip_tags(text)) and not text[-1].isspace())
                parts = list(rows.wrap(unit.fragments[0].output_parts(text, language)))
                written = partial(self._render, slot, parts, splices)
            elif slot.kind == "value":
                written = escaping.quoted_value(
                    text, self.settings.tyrano, self.source.text[slot.start : slot.end]
                )
            else:
                rows.column = display_width(f"【{text}】")
                written = escaping.one_line(
                    escaping.running_text(text, True) if self.settings.tyrano else text
                ).translate(str.maketrans("|:[【】", "｜：［〖〗"))[: 40 if slot.kind == "name" else None]
            if number in translations:
                splices.put(slot.start, slot.end, written)
        for number in self._lone_readings.keys() & translations.keys():
            start = self._lone_readings[number].start
            splices.put(start, start, "" if keeps_readings(language) else ";")
        result = splices.result()
        # Every KiriKiri reads UTF-16. A game that has UTF-8 already runs on one that reads that.
        is_utf8 = self.settings.tyrano or (
            not self.source.data.isascii() and self.source.data.endswith(self.source.text.encode())
        )
        return (
            self.source.bom * (self.source.encoding == "utf-8") + result.encode()
            if is_utf8
            else f"\ufeff{result}".encode("utf-16-le")
        )

    def _render(self, slot: _Slot, parts: list[str | NativeCode], splices: Splicer) -> str:
        rows, has_text = [""], [False]
        for part in parts:
            if part == "\n":
                rows, has_text = [*rows, ""], [*has_text, False]
            elif isinstance(part, NativeCode):
                rows[-1] += splices.part(*part.native)
            else:
                rows[-1] += "[r]" if part == WRAP else escaping.running_text(part, self.settings.tyrano)
                has_text[-1] |= bool(part.strip())
        line_end = "\\" * (not self.settings.ignores_line_ends) + self.source.newline
        spare = self.source.text.count(self.source.newline[-1], slot.start, slot.end)
        written = escaping.line_start(rows[0].lstrip(" ") if self.settings.tyrano and spare else rows[0])
        for number, row in enumerate(rows[1:], 1):
            ends_line = spare > 0 and has_text[number - 1] and has_text[number]
            written += "[r]" + line_end * ends_line + escaping.line_start(row.lstrip())
            spare -= ends_line
        return line_end * spare + written


def sprite_names(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"""chara_\w+[^\n\]]*?\sname\s*=\s*["']?([^"'\s\]]+)""", text))
