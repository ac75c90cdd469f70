"""The blocks and attributes of HTML that hold text, and their way back. Markdown shares these."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from dragoman.formats.document import SkippedText
from dragoman.formats.html.tokens import Kept, Token
from dragoman.formats.inline import NativeCode, Ruby, TextFragment, build_fragment, is_reading
from dragoman.formats.source import SourceFile, Splicer
from dragoman.text.script import ends_clause, ends_sentence

_NAMED_AS_THEY_ARE = frozenset(["a", "b", "i", "u", "em", "strong", "sub", "sup"])
_OTHER_INLINE = """abbr acronym bdi bdo big br cite code data del dfn font img input ins kbd label mark math
    nobr q rb rp rt rtc ruby s samp script small span strike svg time tt var wbr"""
_INLINE = _NAMED_AS_THEY_ARE.union(_OTHER_INLINE.split())
# These and custom elements are blocks of their own, unless they stand among words.
_WRAPPING = frozenset(["button", "output", "slot", "picture", "source", "blink"])
_EMBEDDED = frozenset(
    ["select", "textarea", "meter", "progress", "audio", "video", "canvas", "object", "embed", "iframe"]
)
# Only Markdown has these inside a segment, as in a table's cell.
_PARTING = re.compile(r"p|div|[uod]l|li|d[dt]|h[1-6r]|table|t[rdh]|details|summary|blockquote")
_OF_RUBY = frozenset(["ruby", "rb", "rtc"])
_TAKING_NO_ROOM = frozenset(["wbr", "script", "rt", "rp"])
_WORDED = ("alt", "title", "placeholder", "aria-label", "aria-description", "aria-placeholder")
_LABELLED = frozenset(["optgroup", "option", "track"])
_DESCRIBING = frozenset(["description", "og:title", "og:description", "twitter:title", "twitter:description"])
_SKIPPED = {
    Kept.DRAWING: "text in an SVG drawing is not translated",
    Kept.FIELD: "the text of a textarea, or of an option without a value, is not translated: a form sends it",
}
_SPACE = re.compile(r"[ \t\r\n\f]+")
_TEMPLATE = re.compile(r"(\{[{%][^{}]*[%}]\})")


class Slot(NamedTuple):
    """A stretch of the file that one translation replaces."""

    start: int
    end: int
    place: TextFragment
    quote: str | None = None  # of an attribute

    def render(self, raw: str, text: str, splices: Splicer, language: str | None) -> str:
        """Write a translation in place of `raw`."""
        if self.quote:
            entity = "&quot;" if self.quote == '"' else "&#39;"
            return self.quote + _escaped(text, raw).replace(self.quote, entity) + self.quote
        return "".join(
            splices.part(*part.native) if isinstance(part, NativeCode) else _escaped(part, raw)
            for part in self.place.output_parts(text, language)
        )


def is_one_block(place: TextFragment, translation: str) -> bool:
    """Tell whether a translation would read back as one block: only words hold its controls together."""
    controls = {code.key for code in place.codes.values() if _is_control(code.identity.partition(" ")[0])}
    depth = 0
    outside = ""
    for part in place.parts(translation):
        if isinstance(part, str):
            outside += part if depth == 0 else ""
        elif part.key in controls:
            depth += (part.shape == "open") - (part.shape == "close")
    return any(map(str.isalpha, outside)) if controls else bool(outside.strip())


def _escaped(words: str, raw: str) -> str:
    # A template's expressions, as in {{ a > b }}, stay as they were written.
    pieces = _TEMPLATE.split(words.replace("\n", " "))
    escaped = "".join(
        piece if index % 2 and piece in raw else html.escape(piece, quote=False)
        for index, piece in enumerate(pieces)
    )
    return escaped.replace("\xa0", "&nbsp;") if "&nbsp;" in raw else escaped


def words_of(token: Token, text: str) -> str:
    """Return what a text token says."""
    if token.content is not None:
        return token.content
    return html.unescape(_SPACE.sub(" ", text[token.start : token.end]))


def has_text(run: Sequence[Token], text: str) -> bool:
    """Tell whether any of the tokens is text that is to be translated."""
    return any(token.kind == "text" and not token.kept and words_of(token, text).strip() for token in run)


def _is_inline(token: Token) -> bool:
    # The elements of a drawing or a formula end no block.
    return not token.name or token.name in _INLINE or token.kept in (Kept.DRAWING, Kept.FORMULA)


def _is_control(name: str) -> bool:
    return name in _WRAPPING or name in _EMBEDDED or "-" in name


class Blocks:
    """Finds the runs of tokens that are translated as one."""

    def __init__(self, tokens: Sequence[Token], text: str) -> None:
        self._tokens = tokens
        self._text = text
        self._end_tags = {token.opening: index for index, token in enumerate(tokens) if token.kind == "end"}
        self._blocks_before = [0, *accumulate(self._are_blocks())]
        self._waiting = [range(len(tokens))]

    def slots(self) -> list[Slot]:
        """Return the blocks in the order of the file."""
        slots: list[Slot] = []
        while self._waiting:
            for stretch in self._stretches(self._waiting.pop()):
                slots += self._slots_of(stretch)
        return sorted(slots, key=lambda slot: slot.start)

    def _are_blocks(self) -> Iterator[bool]:
        """Tell for each token whether it parts the text around it, which a list's options do not."""
        embedded_until = 0
        for index, token in enumerate(self._tokens):
            if token.name in _EMBEDDED:
                embedded_until = max(embedded_until, self._end_tags.get(token.start, 0))
            yield index >= embedded_until and not _is_inline(token) and not _is_control(token.name)

    def _stretches(self, indices: range) -> Iterator[list[int | range]]:
        """Yield what lies between the tags of blocks: an index for a token, and a range for a control."""
        stretch: list[int | range] = []
        index = indices.start
        while index < indices.stop:
            if _is_inline(self._tokens[index]):
                stretch.append(index)
            elif control := self._control_at(index):
                stretch.append(control)
                index = control[-1]
            else:
                yield stretch
                stretch = []
            index += 1
        yield stretch

    def _control_at(self, index: int) -> range | None:
        token = self._tokens[index]
        last = index if token.kind == "lone" else self._end_tags.get(token.start)
        if last is None or not _is_control(token.name):
            return None
        holds_blocks = self._blocks_before[last] > self._blocks_before[index]
        return range(index, last + 1) if token.name in _EMBEDDED or not holds_blocks else None

    def _slots_of(self, stretch: list[int | range]) -> Iterator[Slot]:
        bare = (self._tokens[item] for item in stretch if isinstance(item, int))
        texts = (words_of(token, self._text) for token in bare if token.kind == "text" and not token.kept)
        if any(character.isalpha() for text in texts for character in text):
            yield self._sentence(stretch)
            return
        run: list[Token] = []
        for item in [*stretch, range(0)]:
            if isinstance(item, int):
                run.append(self._tokens[item])
                continue
            self._waiting += [item[1:-1]] if item else []
            if has_text(run, self._text):
                yield self._slot(run)
            run = []

    def _sentence(self, stretch: list[int | range]) -> Slot:
        run: list[Token] = []
        is_after_control = False
        for item in stretch:
            if isinstance(item, int):
                run.append(self._tokens[item])
                is_after_control = is_after_control and not has_text(run[-1:], self._text)
                continue
            inner = list(self._flattened(item))
            self._part_from(run, inner, is_after_control)
            run += inner
            is_after_control = True
        return self._slot(run)

    def _flattened(self, control: range) -> Iterator[Token]:
        """Yield a control's tokens. One such as a list of options is one word, with blocks of its own."""
        index = control.start
        while index < control.stop:
            token = self._tokens[index]
            if token.name in _EMBEDDED and (embedded := self._control_at(index)):
                self._waiting.append(embedded[1:-1])
                index = embedded[-1]
                token = token._replace(kind="lone", end=self._tokens[index].end, kept=Kept.FIELD)
            yield token
            index += 1

    def _part_from(self, run: list[Token], control: list[Token], is_after_control: bool) -> None:
        """Turn the space before a control into a break, if the control is no part of a sentence."""
        if not run or run[-1].kind != "text" or not has_text(control, self._text):
            return
        before = words_of(run[-1], self._text)
        own = "".join(words_of(token, self._text) for token in control if token.kind == "text")
        if before.endswith(" ") and (is_after_control or ends_clause(before) or ends_sentence(own)):
            run[-1] = run[-1]._replace(content=before[:-1] + "\n")

    def _slot(self, run: list[Token]) -> Slot:
        raw = self._text[run[0].start : run[-1].end]
        start = run[0].start + len(raw) - len(raw.lstrip())
        end = run[0].start + len(raw.rstrip())
        if run[0].content:
            run[0] = run[0]._replace(content=run[0].content.lstrip())
        run[0] = run[0]._replace(start=min(start, run[0].end))
        run[-1] = run[-1]._replace(end=max(end, run[-1].start))
        return Slot(start, end, place_of(run, self._text))


def place_of(run: Sequence[Token], text: str) -> TextFragment:
    """Turn a run of tokens into text with numbered tags. A code's native form is its span in the file."""
    parts: list[str | NativeCode | Ruby] = []
    opened: list[tuple[int, Token]] = []
    for token in _sealed(_without_readings(run, text)):
        if isinstance(token, Ruby):
            parts.append(token)
            continue
        if token.kind == "text":
            parts.append(words_of(token, text))
            continue
        span = token.start, token.end
        parts.append(NativeCode("lone", _lone_name(token, text), token.start, span, _identity(token)))
        if token.kind == "start":
            opened.append((len(parts) - 1, token))
        elif token.kind == "end" and opened and opened[-1][1].name == token.name:
            index, first = opened.pop()
            name = token.name if token.name in _NAMED_AS_THEY_ARE else "g"
            name = "seg" if _PARTING.fullmatch(token.name) else name
            parts[index] = NativeCode("open", name, first.start, (first.start, first.end), _identity(first))
            parts[-1] = NativeCode("close", name, first.start, span, _identity(first))
    return build_fragment(parts)


def _lone_name(token: Token, text: str) -> str:
    if token.name == "br":
        return "br"
    if _PARTING.fullmatch(token.name):
        return "seg"
    if token.kind == "word":
        return "v"
    if token.kind == "other":
        return "m" if text.startswith(("<!", "[^"), token.start) else "x"
    if token.kind != "lone" or token.name in _TAKING_NO_ROOM or token.kept is Kept.ICON:
        return "m"
    return "v" if token.kept else "x"


def _without_readings(run: Sequence[Token], text: str) -> Iterator[Token | Ruby]:
    element: list[Token] = []
    for token in run:
        if not element and (token.name != "ruby" or token.kind != "start" or token.kept):
            yield token
            continue
        element.append(token)
        if token.opening == element[0].start:
            yield from _ruby_parts(element, text)
            element = []
    yield from element


def _ruby_parts(element: list[Token], text: str) -> Sequence[Token | Ruby]:
    under = [token for token in element if token.kept is not Kept.READING and token.name not in _OF_RUBY]
    base = "".join(words_of(token, text).strip() for token in under if token.kind == "text")
    reading = "".join(words_of(token, text) for token in element if token.kind == "text" and token.kept)
    if not base or not is_reading(base, reading):
        return element
    if any(token.kind != "text" for token in under):
        return under
    return [Ruby(base, NativeCode("lone", "m", element[0].start, (element[0].start, element[-1].end)))]


def _sealed(run: Iterator[Token | Ruby]) -> Iterator[Token | Ruby]:
    """Yield each stretch that is not to be translated as one lone token."""
    sealed: Token | None = None
    for token in run:
        if isinstance(token, Token) and token.kept:
            sealed = (sealed or token)._replace(kind="lone", end=token.end)
            continue
        if sealed:
            yield sealed
        sealed = None
        yield token
    if sealed:
        yield sealed


def _identity(token: Token) -> str:
    worded = _worded_attributes(token)
    values = (f"{name}={token.value(name)}" for name in token.attributes if name not in worded)
    return " ".join([token.name, *values])


def _is_button(token: Token) -> bool:
    return token.name == "input" and token.value("type").lower() in ("submit", "button", "reset")


def _worded_attributes(token: Token) -> list[str]:
    names = list(_WORDED) if token.name not in ("link", "html") else []
    if token.name == "meta" and (token.value("name") or token.value("property")).lower() in _DESCRIBING:
        names.append("content")
    if _is_button(token) and not token.value("name"):
        names.append("value")
    if token.name in _LABELLED:
        names.append("label")
    return [name for name in names if name in token.attributes]


def attribute_slots(tokens: Sequence[Token], text: str) -> Iterator[Slot]:
    """Yield the attributes that a reader sees or hears."""
    for token in tokens:
        if not token.attributes or token.kept in (Kept.ASKED, Kept.CODE):
            continue
        for name in _worded_attributes(token):
            start, end, value = token.attributes[name]
            words = html.unescape(_SPACE.sub(" ", value))
            if words.strip() and "<?" not in value:
                yield Slot(start, end, TextFragment(words), "'" if text[start] == "'" else '"')


def skipped_text(tokens: Sequence[Token], text: str, source: SourceFile) -> Iterator[SkippedText]:
    """Name the text that a reader sees and that is in no slot."""
    base = ""
    for token in tokens:
        reason = None
        if token.kind == "text":
            words = words_of(token, text)
            base = base if token.kept else words
            is_note = token.kept is Kept.READING and not is_reading(base, words)
            if token.kept and any(map(str.isalpha, words)):
                reason = "a note above a word is not translated" if is_note else _SKIPPED.get(token.kept)
        elif token.kept in (Kept.ASKED, Kept.CODE):
            continue
        elif _is_button(token) and token.value("name") and any(map(str.isalpha, token.value("value"))):
            reason = "the label of a button with a name is not translated: a form sends it"
        elif token.value("srcdoc"):
            reason = "a page in a srcdoc attribute is not translated"
        elif any("<?" in token.value(name) for name in _worded_attributes(token)):
            reason = "an attribute with PHP in it is not translated"
        if reason:
            yield SkippedText(source.line_at(token.start), reason)
