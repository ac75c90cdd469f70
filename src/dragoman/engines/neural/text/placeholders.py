"""What a network is not trusted to spell (numbers, code, new names and characters) travels as a stand-in."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

import regex

from dragoman.checks.unknown_words import UnknownSpans
from dragoman.engines.neural.text.known_words import KnownWords
from dragoman.engines.neural.text.symbols import (
    DIGITS,
    DROPPED_NUMBER,
    LETTERS,
    NUMBER_PLACEHOLDERS,
    RESERVED,
    WORD_PLACEHOLDERS,
)
from dragoman.text.editing import Span
from dragoman.text.morphology import KnownForms
from dragoman.text.protected_patterns import PROTECTED_TOKEN
from dragoman.text.truecasing import index_by_lower_case

_CODE = regex.compile(
    rf"{PROTECTED_TOKEN.pattern} | &\#?\w+; | (?<!\w)[A-Za-z]++[0-9][A-Za-z0-9]*+(?!\w)", regex.VERBOSE
)
_PART = regex.compile(rf"(?P<letters>{LETTERS.pattern})|(?P<number>\d+)|\X", regex.V1)
_RESERVED = re.compile(f"[{RESERVED}]")
_OPENERS = ("", ".", "!", "?", ":")  # after which a capital says nothing
_ENDINGS = ".!?…"
_CHUNKS_REMEMBERED = 200_000


class MaskedSpan(NamedTuple):
    span: Span
    marker: str  # a single digit stands for itself


class PlaceholderMasker:
    def __init__(self, lexicon: KnownWords, language: str | None = None) -> None:
        self._lexicon = lexicon
        self._characters = frozenset(lexicon.characters)
        self._forms = frozenset(lexicon.forms)
        self._usual = index_by_lower_case(lexicon.forms)
        self._relatives = KnownForms(self._usual, language)
        self._in_chunk = lru_cache(_CHUNKS_REMEMBERED)(lambda *given: tuple(self._search(*given)))

    def _has_relative(self, word: str) -> bool:
        return self._relatives.has_other_form(word.lower())

    def strange_ending(self, text: str) -> str:
        """The marks that end a sentence, if the network knows only a full stop for that."""
        ending = text[len(text.rstrip(_ENDINGS)) :]
        return ending if "." in self._characters and not self._characters.issuperset(ending) else ""

    def usual_case(self, text: str, shouted: bool) -> str:
        """Each word in a letter case that training had. The text keeps its length."""
        if not shouted and self._forms.issuperset(LETTERS.findall(text)):
            return text
        code = {at for found in _CODE.finditer(text) for at in range(*found.span())}
        first = next((at for at, char in enumerate(text) if char.isalnum()), 0)

        def familiar(found: regex.Match[str]) -> str:
            word, start = found[0], found.start()
            opens = start == first or text.endswith((". ", "! ", "? "), 0, start)
            form = word if start in code else self._familiar_form(word, opens, shouted)
            return form if len(form) == len(word) else word

        return LETTERS.sub(familiar, text)

    def _familiar_form(self, word: str, opens: bool, shouted: bool) -> str:
        usual = self._usual.get(word.lower())
        if shouted:
            word = usual or (word.lower() if self._has_relative(word) else word)
            word = word[0].upper() + word[1:] if opens else word
        # A capital inside a sentence means something, such as a name or a menu.
        is_marked = word.istitle() and not opens and self._characters.issuperset(word)
        return word if usual is None or word in self._forms or is_marked else usual

    def find_spans(self, text: str) -> list[Span]:
        spans, at, opens = [], 0, True
        for chunk in text.split(" "):
            for start, end in self._in_chunk(chunk, opens):
                spans.append((at + start, at + end))
            at, opens = at + len(chunk) + 1, chunk[-1:] in _OPENERS
        return spans

    def _search(self, chunk: str, opens: bool) -> Iterator[Span]:
        at = 0
        for start, end in [*(code.span() for code in _CODE.finditer(chunk)), (len(chunk), len(chunk))]:
            for part in _PART.finditer(chunk, at, start):
                strange = part["number"] or not self._characters.issuperset(part[0])
                if strange or (part["letters"] and self._is_name(part[0], opens)):
                    yield part.span()
            if end > start:
                yield start, end
            at = end

    def _is_name(self, word: str, opens: bool) -> bool:
        if word.lower() in self._usual:
            return False
        if word.islower():
            return len(word) == 1
        if word.isupper() or not word.istitle():
            return word != word.lower()
        return self._lexicon.copies_names and not (opens and self._has_relative(word))

    def mask(self, text: str, across_spaces: bool = True) -> tuple[str, list[MaskedSpan]]:
        """The text with stand-ins, and what they stand for. Neighbours share one, to stay as typed."""
        spans: list[Span] = []
        for start, end in self.find_spans(text):
            between = text[spans[-1][1] : start] if spans else None
            is_next_word = across_spaces and between == " "
            if between == "" or (is_next_word and not _either_is_number(text, spans[-1], (start, end))):
                start = spans.pop()[0]
            spans.append((start, end))
        kept = list(map(MaskedSpan, spans, _markers(text[start:end] for start, end in spans)))
        return _replace(text, kept), kept

    def unknowns(self, text: str, kept: Sequence[MaskedSpan]) -> UnknownSpans:
        """Return the words of a text that training did not have. `kept` is what `hide` gave for it."""
        hidden = {position for span, _ in kept for position in range(*span)}
        code = (
            {position for match in _CODE.finditer(text) for position in range(*match.span())}
            if kept
            else set()
        )
        copied, guessed, recased = [], [], []
        for word in LETTERS.finditer(text):
            if word.start() in code:
                continue
            if word.start() in hidden:
                copied.append(word.span())
            elif word[0].lower() not in self._usual:
                guessed.append(word.span())
            elif word[0] not in self._forms:
                recased.append(word.span())
        return UnknownSpans(copied, guessed, recased)

    def mask_pair(self, source: str, target: str, spelt_out: bool) -> tuple[str, str]:
        """Only what the translation copies gets a stand-in, and with `spelt_out` nothing does."""
        source, target = _RESERVED.sub(DROPPED_NUMBER, source), _RESERVED.sub(DROPPED_NUMBER, target)
        matched: dict[Span, Span] = {}
        strays = []
        for span in self.find_spans(source):
            piece = source[slice(*span)]
            if place := _occurrence(piece, target, list(matched.values())):
                matched[span] = place
            elif piece.isdecimal():
                strays.append(MaskedSpan(span, DROPPED_NUMBER))
        markers = [] if spelt_out else list(_markers(source[start:end] for start, end in matched))
        return (
            _replace(source, [*map(MaskedSpan, matched, markers), *strays]),
            _replace(target, map(MaskedSpan, matched.values(), markers)),
        )


def mask_copies(translation: str, pieces: Iterable[tuple[str, str]]) -> str:
    """With each piece's marker in the place of its copy, where it has one."""
    kept: list[MaskedSpan] = []
    for piece, marker in pieces:
        if place := _occurrence(piece, translation, [span for span, _ in kept]):
            kept.append(MaskedSpan(place, marker))
    return _replace(translation, kept)


def _either_is_number(text: str, *spans: Span) -> bool:
    return any(text[start:end].isdecimal() for start, end in spans)


def _markers(pieces: Iterable[str]) -> Iterator[str]:
    for_words, for_numbers = cycle(WORD_PLACEHOLDERS), cycle(NUMBER_PLACEHOLDERS)
    for piece in pieces:
        if len(piece) == 1 and piece in DIGITS:
            yield piece
        else:
            yield next(for_numbers if piece[0].isdecimal() else for_words)


def _replace(text: str, kept: Iterable[MaskedSpan]) -> str:
    parts: list[str] = []
    at = 0
    for (start, end), marker in sorted(kept):
        parts += text[at:start], marker
        at = end
    return "".join([*parts, text[at:]])


def _occurrence(piece: str, text: str, taken: Sequence[Span]) -> Span | None:
    """The first place that is free, and not inside a longer word or number."""
    start = text.find(piece)
    while start >= 0:
        end = start + len(piece)
        inside = _continues(text[max(0, start - 1) : start + 1]) or _continues(text[end - 1 : end + 1])
        if not inside and all(end <= left or right <= start for left, right in taken):
            return start, end
        start = text.find(piece, start + 1)
    return None


def _continues(two: str) -> bool:
    return len(two) == 2 and (two.isdecimal() or bool(LETTERS.fullmatch(two)))
