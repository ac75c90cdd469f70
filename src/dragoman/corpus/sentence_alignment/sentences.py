"""Cutting a document into sentences that keep their inline codes, and joining aligned sentences again."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from dragoman.alignment.sentences.aligner import AlignerSentence
from dragoman.formats.document import BilingualDocument, Document
from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.xml.inline_codes import SegmentPart
from dragoman.markup.masking import MASK_TOKEN
from dragoman.text.languages import base_language, match_language
from dragoman.text.lines import normalise
from dragoman.text.script import takes_no_space
from dragoman.text.segmentation import split_into_chunks

_MAX_SENTENCE_WORDS = 1000
_MAX_SENTENCE_CHARACTERS = 10_000
_ELLIPSIS = re.compile(r"(?:\.{2,3}|…) ?")

# In plain text, a lone code with one of these names stands for this. Any other code stands for nothing.
_VARIABLE_TEXT = "{0}"
_CODE_TEXTS = {"v": _VARIABLE_TEXT, "br": " ", "seg": " ", "tab": " "}


class TaggedSentence(NamedTuple):
    """A sentence in two forms: as plain text for the aligner, and with its inline codes."""

    plain: AlignerSentence
    parts: Sequence[SegmentPart]  # Each code's `native` is its markup in the file.


class _CodeSpan(NamedTuple):
    """An inline code, and its position in the plain text."""

    start: int
    end: int
    code: NativeCode


def extract_sentences(document: Document, language: str) -> Iterator[TaggedSentence]:
    """Yield a document's sentences. A bilingual document gives its targets, if those are in `language`."""
    target_language = None
    if isinstance(document, BilingualDocument):
        _, target_language = document.languages
    reads_targets = bool(target_language and match_language(target_language, language) is not None)
    for unit_index, unit in enumerate(document.units):
        parts = _parse_unit(document, unit_index, unit.target if reads_targets else unit.source)
        text, code_spans = _flatten(parts)
        chunks = split_into_chunks(
            text, base_language(language), _MAX_SENTENCE_WORDS, _MAX_SENTENCE_CHARACTERS
        )
        spans_by_chunk = _assign_to_chunks(code_spans, [chunk.start for chunk in chunks])
        for chunk_index, chunk in enumerate(chunks):
            end = chunk.start + len(chunk.text)
            times = _interpolate_times(document.unit_times(unit_index), chunk.start, end, len(text))
            starts_block = chunk.start == 0 and times is None
            yield TaggedSentence(
                AlignerSentence(chunk.text, starts_block, times),
                _insert_codes(text, chunk.start, end, spans_by_chunk[chunk_index]),
            )


def _parse_unit(document: Document, unit_index: int, text: str) -> Iterator[SegmentPart]:
    """Split a unit's text at its tags. Each code gets a key that is unique in the document."""
    codes: dict[str, NativeCode] = {}
    for fragment in document.units[unit_index].fragments:
        codes.update(fragment.codes)
    for part in TextFragment(text, codes).parts(normalise(text)):
        if isinstance(part, NativeCode):
            yield part._replace(key=(unit_index, part.key), native=document.code_markup(part))
        else:
            yield part


def _code_text(code: NativeCode) -> str:
    return _CODE_TEXTS.get(code.name, "") if code.shape == "lone" else ""


def _flatten(parts: Iterable[SegmentPart]) -> tuple[str, list[_CodeSpan]]:
    """Return the plain text of some parts, without doubled spaces, and where their codes stand in it."""
    texts: list[str] = []
    code_spans = []
    length = 0
    for part in parts:
        text = part if isinstance(part, str) else _code_text(part)
        if not texts or texts[-1].endswith(" "):
            text = text.lstrip(" ")
        if isinstance(part, NativeCode):
            code_spans.append(_CodeSpan(length, length + len(text), part))
        if text:
            texts.append(text)
            length += len(text)
    return "".join(texts).rstrip(" "), code_spans


def _assign_to_chunks(
    code_spans: list[_CodeSpan], chunk_starts: list[int]
) -> defaultdict[int, list[_CodeSpan]]:
    spans_by_chunk = defaultdict(list)
    for span in code_spans:
        # A closing tag stays with the sentence before it.
        position = span.start - 1 if span.code.shape == "close" else span.start
        chunk_index = max(0, bisect_right(chunk_starts, position) - 1)
        spans_by_chunk[chunk_index].append(span)
    return spans_by_chunk


def _interpolate_times(
    unit_times: tuple[float, float] | None, start: int, end: int, unit_length: int
) -> tuple[float, float] | None:
    """Estimate when a part of a subtitle is spoken, if all its characters take the same time."""
    if unit_times is None:
        return None
    start_time, end_time = unit_times
    seconds_per_character = (end_time - start_time) / unit_length
    return start_time + seconds_per_character * start, start_time + seconds_per_character * end


def _insert_codes(text: str, start: int, end: int, code_spans: Sequence[_CodeSpan]) -> list[SegmentPart]:
    """Return `text[start:end]` with its codes. Breaks at its edges, and segment marks, are left out."""
    parts: list[SegmentPart] = []
    position = start
    for span in code_spans:
        is_break = _code_text(span.code) == " "
        if is_break and (span.code.name == "seg" or not start < span.start < end):
            continue
        parts += [text[position : min(span.start, end)], span.code]
        position = max(position, span.end)
    parts.append(text[position:end])
    return [part for part in parts if part]


def join_sentences(sentences: Sequence[TaggedSentence]) -> list[SegmentPart]:
    """Join sentences into one segment, without the dots by which a subtitle only says that it goes on."""
    parts: list[SegmentPart] = []
    previous_text = ""
    for sentence in sentences:
        text = sentence.plain.text
        if not text:
            continue
        next_parts = list(sentence.parts)
        if parts and sentence.plain.times and _ELLIPSIS.match(text):
            _edit_first_text(next_parts, range(len(next_parts)), _strip_leading_dots)
            _edit_first_text(parts, reversed(range(len(parts))), _strip_final_ellipsis)
        if parts and not (takes_no_space(previous_text[-1]) and takes_no_space(text[0])):
            parts.append(" ")
        parts += next_parts
        previous_text = text
    return parts


def _strip_leading_dots(text: str) -> str:
    return text.lstrip(".… ")


def _strip_final_ellipsis(text: str) -> str:
    return text.rstrip(".… ") if text.endswith(("..", "…")) else text


def _edit_first_text(parts: list[SegmentPart], indices: Iterable[int], edit: Callable[[str], str]) -> None:
    """Edit the first part, in the order of `indices`, that is text and not a code."""
    for index in indices:
        part = parts[index]
        if isinstance(part, str):
            parts[index] = edit(part)
            return


def link_codes(source: Sequence[SegmentPart], target: Sequence[SegmentPart]) -> list[SegmentPart]:
    """Return the target, with each code under the key of the same code in the source."""
    source_keys = _match_codes(_list_distinct_codes(source), _list_distinct_codes(target))
    linked: list[SegmentPart] = []
    for part in target:
        if isinstance(part, NativeCode):
            unmatched_key = ("target", part.key)
            linked.append(part._replace(key=source_keys.get(part.key, unmatched_key)))
        else:
            linked.append(part)
    return linked


def _list_distinct_codes(parts: Sequence[SegmentPart]) -> list[NativeCode]:
    """Return the lone codes, and the first half of each paired code."""
    codes: dict[Hashable, NativeCode] = {}
    for part in parts:
        if isinstance(part, NativeCode):
            codes.setdefault(part.key, part)
    return list(codes.values())


def _exact_signature(code: NativeCode) -> Hashable:
    return code.name, code.native, code.identity


def _identity_signature(code: NativeCode) -> Hashable:
    return code.name, code.identity


def _kind_signature(code: NativeCode) -> Hashable:
    return code.name, code.shape == "lone"


def _match_codes(source_codes: list[NativeCode], target_codes: list[NativeCode]) -> dict[Hashable, Hashable]:
    """Map the keys of target codes to those of source codes, by ever looser signatures.

    Identical codes are matched in order. Codes that are only alike are matched if there is one on each side,
    since a guess by their order could swap two names.
    """
    matches: dict[Hashable, Hashable] = {}
    for signature in (_exact_signature, _identity_signature, _kind_signature):
        matched_source_keys = set(matches.values())
        source_groups = defaultdict(list)
        for code in source_codes:
            if code.key not in matched_source_keys:
                source_groups[signature(code)].append(code.key)
        target_groups = defaultdict(list)
        for code in target_codes:
            if code.key not in matches:
                target_groups[signature(code)].append(code.key)
        for group, target_keys in target_groups.items():
            source_keys = source_groups[group]
            if signature is _exact_signature or len(target_keys) == len(source_keys) == 1:
                matches.update(zip(target_keys, source_keys, strict=False))
    return matches


def to_plain_pair(source: Sequence[SegmentPart], target: Sequence[SegmentPart]) -> tuple[str, str]:
    """Return a pair as text without tags, and with a numbered mask token for each variable."""
    literal_text = "".join(part for part in (*source, *target) if isinstance(part, str))
    # The text itself may have mask tokens, whose numbers are taken.
    free_numbers = count(max(map(int, MASK_TOKEN.findall(literal_text)), default=-1) + 1)
    numbers: defaultdict[Hashable, int] = defaultdict(lambda: next(free_numbers))

    def to_text(part: SegmentPart) -> str:
        if isinstance(part, str):
            return part
        text = _code_text(part)
        return f"{{{numbers[part.key]}}}" if text == _VARIABLE_TEXT else text

    return normalise("".join(map(to_text, source))), normalise("".join(map(to_text, target)))
