"""The sentences of a document that is being aligned, with the markup that each has."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from dragoman.alignment.sentences.aligner import AlignerSentence
from dragoman.formats.document import BilingualDocument, Document, TextUnit
from dragoman.formats.inline import NativeCode, TextFragment
from dragoman.formats.xml.inline_codes import SegmentPart
from dragoman.markup.masking import MASK_TOKEN
from dragoman.text.languages import base_language, match_language
from dragoman.text.lines import normalise
from dragoman.text.script import takes_no_space
from dragoman.text.segmentation import split_into_chunks

_MAX_SENTENCE_WORDS = 1000
_MAX_SENTENCE_CHARACTERS = 10_000
_STANDS_FOR = {"v": "{0}", "br": " ", "seg": " ", "tab": " "}
_DOTS = re.compile(r"(?:\.{2,3}|…) ?")


class TaggedSentence(NamedTuple):
    sentence: AlignerSentence  # as the aligner sees it
    parts: Sequence[SegmentPart]  # Each code's `native` is the markup that it stands for.


class _Mark(NamedTuple):
    """A code's place in the plain text."""

    start: int
    end: int
    code: NativeCode


def marked_sentences(document: Document, language: str) -> Iterator[TaggedSentence]:
    """Yield the sentences that a document has in a language."""
    stated = document.languages[1] if isinstance(document, BilingualDocument) else None
    is_translation = bool(stated and match_language(stated, language) is not None)
    for number, unit in enumerate(document.units):
        text, marks = _plain_text(
            _parts(document, number, unit.target if is_translation else unit.source, unit)
        )
        found = split_into_chunks(
            text, base_language(language), _MAX_SENTENCE_WORDS, _MAX_SENTENCE_CHARACTERS
        )
        starts = [piece.start for piece in found]
        own: defaultdict[int, list[_Mark]] = defaultdict(list)
        for mark in marks:
            # A closing tag stays with the sentence before it.
            own[max(0, bisect_right(starts, mark.start - (mark.code.shape == "close")) - 1)].append(mark)
        for index, piece in enumerate(found):
            end = piece.start + len(piece.text)
            times = None
            if unit_times := document.unit_times(number):
                begins, ends = unit_times
                pace = (ends - begins) / len(text)
                times = begins + pace * piece.start, begins + pace * end
            sentence = AlignerSentence(piece.text, piece.start == 0 and times is None, times)
            yield TaggedSentence(sentence, _with_codes(text, piece.start, end, own[index]))


def _parts(document: Document, number: int, text: str, unit: TextUnit) -> Iterator[SegmentPart]:
    codes = {tag: code for place in unit.fragments for tag, code in place.codes.items()}
    for part in TextFragment(text, codes).parts(normalise(text)):
        if isinstance(part, NativeCode):
            yield part._replace(key=(number, part.key), native=document.code_markup(part))
        else:
            yield part


def _plain_text(parts: Iterator[SegmentPart]) -> tuple[str, list[_Mark]]:
    texts: list[str] = []
    marks = []
    length = 0
    for part in parts:
        text = part if isinstance(part, str) else _stand_in(part)
        if not texts or texts[-1].endswith(" "):
            text = text.lstrip(" ")
        if isinstance(part, NativeCode):
            marks.append(_Mark(length, length + len(text), part))
        if text:
            texts.append(text)
            length += len(text)
    return "".join(texts).rstrip(" "), marks


def _stand_in(code: NativeCode) -> str:
    return _STANDS_FOR.get(code.name, "") if code.shape == "lone" else ""


def _with_codes(text: str, start: int, end: int, marks: Sequence[_Mark]) -> list[SegmentPart]:
    parts: list[SegmentPart] = []
    position = start
    for mark in marks:
        is_break = _stand_in(mark.code) == " "
        if is_break and (mark.code.name == "seg" or not start < mark.start < end):
            continue
        parts += [text[position : min(mark.start, end)], mark.code]
        position = max(position, mark.end)
    return [part for part in [*parts, text[position:end]] if part]


def joined(sentences: Sequence[TaggedSentence]) -> list[SegmentPart]:
    """Make one text of several sentences, without the dots by which a subtitle only says that it goes on."""
    parts: list[SegmentPart] = []
    last = ""
    for sentence, own in sentences:
        if not sentence.text:
            continue
        following = list(own)
        if parts and sentence.times and _DOTS.match(sentence.text):
            _change_text(following, range(len(following)), lambda text: text.lstrip(".… "))
            _change_text(parts, range(len(parts))[::-1], _without_last_dots)
        if parts and not (takes_no_space(last[-1]) and takes_no_space(sentence.text[0])):
            parts.append(" ")
        parts += following
        last = sentence.text
    return parts


def _without_last_dots(text: str) -> str:
    return text.rstrip(".… ") if text.endswith(("..", "…")) else text


def _change_text(parts: list[SegmentPart], order: range, change: Callable[[str], str]) -> None:
    """Change the first part in this order that is text."""
    for index in order:
        if isinstance(text := parts[index], str):
            parts[index] = change(text)
            return


def with_shared_keys(
    source: Sequence[SegmentPart], target: Sequence[SegmentPart]
) -> tuple[list[SegmentPart], list[SegmentPart]]:
    """Give each of the target's codes the key of the same code in the source.

    Codes that cannot be told apart get no partner, since a guess by their order could swap two names.
    """
    source_codes, target_codes = _first_halves(source), _first_halves(target)
    partners: dict[Hashable, Hashable] = {}
    signatures: list[Callable[[NativeCode], Hashable]] = [
        lambda code: (code.name, code.native, code.identity),
        lambda code: (code.name, code.identity),
        lambda code: (code.name, code.shape == "lone"),
    ]
    for signature in signatures:
        taken = set(partners.values())
        groups: defaultdict[Hashable, tuple[list[Hashable], list[Hashable]]] = defaultdict(lambda: ([], []))
        for code in target_codes:
            if code.key not in partners:
                groups[signature(code)][0].append(code.key)
        for code in source_codes:
            if code.key not in taken:
                groups[signature(code)][1].append(code.key)
        for target_keys, source_keys in groups.values():
            if signature is signatures[0] or len(target_keys) == len(source_keys) == 1:
                partners.update(zip(target_keys, source_keys, strict=False))
    return list(source), [
        part._replace(key=partners.get(part.key, ("target", part.key)))
        if isinstance(part, NativeCode)
        else part
        for part in target
    ]


def _first_halves(parts: Sequence[SegmentPart]) -> list[NativeCode]:
    codes: dict[Hashable, NativeCode] = {}
    for part in parts:
        if isinstance(part, NativeCode):
            codes.setdefault(part.key, part)
    return list(codes.values())


def plain_pair(source: Sequence[SegmentPart], target: Sequence[SegmentPart]) -> tuple[str, str]:
    """Write a pair without tags, and with one numbered stand-in for each variable."""
    typed = "".join(part for part in (*source, *target) if isinstance(part, str))
    fresh = count(max(map(int, MASK_TOKEN.findall(typed)), default=-1) + 1)
    numbers: defaultdict[Hashable, int] = defaultdict(fresh.__next__)

    def plain(part: SegmentPart) -> str:
        if isinstance(part, str):
            return part
        return f"{{{numbers[part.key]}}}" if _stand_in(part) == "{0}" else _stand_in(part)

    return normalise("".join(map(plain, source))), normalise("".join(map(plain, target)))
