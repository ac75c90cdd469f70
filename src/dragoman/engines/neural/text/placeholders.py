"""Placeholders for what a network is not trusted to spell: numbers, code, new names and new characters."""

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
_WORD_NUMBER_OR_SYMBOL = regex.compile(rf"(?P<letters>{LETTERS.pattern})|(?P<number>\d+)|\X", regex.V1)
_RESERVED = re.compile(f"[{RESERVED}]")
_BEFORE_SENTENCE_START = ("", ".", "!", "?", ":")  # After these, a capital does not mark a name.
_FINAL_MARKS = ".!?…"
_CHUNK_CACHE_SIZE = 200_000


class MaskedSpan(NamedTuple):
    """A span of text, with the placeholder that replaces it."""

    span: Span
    placeholder: str  # A single digit is its own placeholder.


class PlaceholderMasker:
    """Prepares text for a network that knows certain words: it masks the rest, and normalises letter case."""

    def __init__(self, known_words: KnownWords, language: str | None = None) -> None:
        self._copies_names = known_words.copies_names
        self._characters = frozenset(known_words.characters)
        self._forms = frozenset(known_words.forms)
        self._usual_forms = index_by_lower_case(known_words.forms)
        self._inflections = KnownForms(self._usual_forms, language)
        self._cached_spans_in_chunk = lru_cache(_CHUNK_CACHE_SIZE)(self._spans_in_chunk)

    def unknown_ending(self, text: str) -> str:
        """Return the marks that end a sentence, if the network lacks them but knows a full stop."""
        ending = text[len(text.rstrip(_FINAL_MARKS)) :]
        return ending if "." in self._characters and not self._characters.issuperset(ending) else ""

    def truecase(self, text: str, all_caps: bool) -> str:
        """Put each word in a letter case that training had. The text keeps its length."""
        if not all_caps and self._forms.issuperset(LETTERS.findall(text)):
            return text
        in_code = _code_positions(text)
        text_start = next((index for index, character in enumerate(text) if character.isalnum()), 0)

        def recase(match: regex.Match[str]) -> str:
            word = match[0]
            start = match.start()
            if start in in_code:
                return word
            starts_sentence = start == text_start or text.endswith((". ", "! ", "? "), 0, start)
            form = self._known_form(word, starts_sentence, all_caps)
            return form if len(form) == len(word) else word

        return LETTERS.sub(recase, text)

    def _known_form(self, word: str, starts_sentence: bool, all_caps: bool) -> str:
        usual_form = self._usual_forms.get(word.lower())
        if all_caps:
            if usual_form:
                word = usual_form
            elif self._has_known_inflection(word):
                word = word.lower()
            if starts_sentence:
                word = word[0].upper() + word[1:]
        if usual_form is None or word in self._forms:
            return word
        # A capital inside a sentence means something, such as a name or a menu.
        capital_matters = word.istitle() and not starts_sentence and self._characters.issuperset(word)
        return word if capital_matters else usual_form

    def _has_known_inflection(self, word: str) -> bool:
        return self._inflections.has_other_form(word.lower())

    def find_spans(self, text: str) -> list[Span]:
        """Return the spans that need a placeholder, in order."""
        spans = []
        offset = 0
        starts_sentence = True
        for chunk in text.split(" "):
            for start, end in self._cached_spans_in_chunk(chunk, starts_sentence):
                spans.append((offset + start, offset + end))
            offset += len(chunk) + 1
            starts_sentence = chunk[-1:] in _BEFORE_SENTENCE_START
        return spans

    def _spans_in_chunk(self, chunk: str, starts_sentence: bool) -> tuple[Span, ...]:
        spans: list[Span] = []
        position = 0
        for code in _CODE.finditer(chunk):
            spans += self._spans_outside_code(chunk, position, code.start(), starts_sentence)
            spans.append(code.span())
            position = code.end()
        spans += self._spans_outside_code(chunk, position, len(chunk), starts_sentence)
        return tuple(spans)

    def _spans_outside_code(self, chunk: str, start: int, end: int, starts_sentence: bool) -> Iterator[Span]:
        for match in _WORD_NUMBER_OR_SYMBOL.finditer(chunk, start, end):
            is_unspellable = match["number"] or not self._characters.issuperset(match[0])
            if is_unspellable or (match["letters"] and self._is_name(match[0], starts_sentence)):
                yield match.span()

    def _is_name(self, word: str, starts_sentence: bool) -> bool:
        if word.lower() in self._usual_forms:
            return False
        if word.islower():
            return len(word) == 1
        if word.isupper() or not word.istitle():
            return word != word.lower()
        return self._copies_names and not (starts_sentence and self._has_known_inflection(word))

    def mask(self, text: str, across_spaces: bool = True) -> tuple[str, list[MaskedSpan]]:
        """Return the text with placeholders, and what they stand for.

        Neighbouring spans share one placeholder, so that they stay as they were typed.
        """
        spans: list[Span] = []
        for start, end in self.find_spans(text):
            if spans and _can_merge(text, spans[-1], (start, end), across_spaces):
                start = spans.pop()[0]
            spans.append((start, end))
        masked_spans = list(map(MaskedSpan, spans, _assign_placeholders(text, spans)))
        return _replace_spans(text, masked_spans), masked_spans

    def unknowns(self, text: str, masked_spans: Sequence[MaskedSpan]) -> UnknownSpans:
        """Return the words of a text that training did not have, given the spans that `mask` found in it."""
        in_placeholder = {position for span, _ in masked_spans for position in range(*span)}
        in_code = _code_positions(text) if masked_spans else set()
        copied = []
        guessed = []
        recased = []
        for word in LETTERS.finditer(text):
            if word.start() in in_code:
                continue
            if word.start() in in_placeholder:
                copied.append(word.span())
            elif word[0].lower() not in self._usual_forms:
                guessed.append(word.span())
            elif word[0] not in self._forms:
                recased.append(word.span())
        return UnknownSpans(copied, guessed, recased)

    def mask_pair(self, source: str, target: str, verbatim: bool) -> tuple[str, str]:
        """Mask what a training pair's translation copies, unless the pair is to stay `verbatim`.

        A number that the translation lacks is always replaced by `DROPPED_NUMBER`.
        """
        source = _RESERVED.sub(DROPPED_NUMBER, source)
        target = _RESERVED.sub(DROPPED_NUMBER, target)
        source_spans = []
        target_spans: list[Span] = []
        dropped_numbers = []
        for span in self.find_spans(source):
            original = source[slice(*span)]
            copy_span = _find_copy(original, target, target_spans)
            if copy_span:
                source_spans.append(span)
                target_spans.append(copy_span)
            elif original.isdecimal():
                dropped_numbers.append(MaskedSpan(span, DROPPED_NUMBER))
        if verbatim:
            return _replace_spans(source, dropped_numbers), target
        placeholders = _assign_placeholders(source, source_spans)
        return (
            _replace_spans(source, [*map(MaskedSpan, source_spans, placeholders), *dropped_numbers]),
            _replace_spans(target, map(MaskedSpan, target_spans, placeholders)),
        )


def mask_copies(translation: str, originals: Iterable[tuple[str, str]]) -> str:
    """Take (text, placeholder) pairs, and mask the copy of each text in a translation, where it has one."""
    masked_spans: list[MaskedSpan] = []
    for original, placeholder in originals:
        copy_span = _find_copy(original, translation, [span for span, _ in masked_spans])
        if copy_span:
            masked_spans.append(MaskedSpan(copy_span, placeholder))
    return _replace_spans(translation, masked_spans)


def is_inside_word(two_characters: str) -> bool:
    """Tell whether the boundary between two characters lies inside a word or a number."""
    if len(two_characters) != 2:
        return False
    return two_characters.isdecimal() or bool(LETTERS.fullmatch(two_characters))


def _code_positions(text: str) -> set[int]:
    return {position for match in _CODE.finditer(text) for position in range(*match.span())}


def _can_merge(text: str, left: Span, right: Span, across_spaces: bool) -> bool:
    between = text[left[1] : right[0]]
    if across_spaces and between == " ":
        return not (text[slice(*left)].isdecimal() or text[slice(*right)].isdecimal())
    return between == ""


def _assign_placeholders(text: str, spans: Iterable[Span]) -> list[str]:
    for_words = cycle(WORD_PLACEHOLDERS)
    for_numbers = cycle(NUMBER_PLACEHOLDERS)
    placeholders = []
    for start, end in spans:
        if end - start == 1 and text[start] in DIGITS:
            placeholders.append(text[start])
        elif text[start].isdecimal():
            placeholders.append(next(for_numbers))
        else:
            placeholders.append(next(for_words))
    return placeholders


def _replace_spans(text: str, masked_spans: Iterable[MaskedSpan]) -> str:
    parts = []
    position = 0
    for (start, end), placeholder in sorted(masked_spans):
        parts += [text[position:start], placeholder]
        position = end
    return "".join([*parts, text[position:]])


def _find_copy(original: str, text: str, taken: Sequence[Span]) -> Span | None:
    """Find the first occurrence that is not taken, and is no part of a longer word or number."""
    start = text.find(original)
    while start >= 0:
        end = start + len(original)
        cuts_word = is_inside_word(text[max(0, start - 1) : start + 1]) or is_inside_word(
            text[end - 1 : end + 1]
        )
        if not cuts_word and all(end <= left or right <= start for left, right in taken):
            return start, end
        start = text.find(original, start + 1)
    return None
