"""A network may loop, or drop, repeat or invent a stand-in. Each such fault is mended and flagged."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from dragoman.engines.neural.text.symbols import COPY_PLACEHOLDERS, DIGITS, DROPPED_NUMBER, LETTERS, SPACE
from dragoman.hypothesis import Flag, distinct_flags
from dragoman.markup.masking import MASK_TOKEN
from dragoman.text.editing import Span
from dragoman.text.script import final_marks

_LONGEST_LOOP = 12  # tokens
_REPEATS_INSIDE_A_WORD, _REPEATS_OF_DIGITS = 3, 12
_WORDS_FOR_ONE = 4
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")
_MARKERS = frozenset(DIGITS + COPY_PLACEHOLDERS + DROPPED_NUMBER)
_LOOP = Flag("repetition", "a repetition is cut")
_RAMBLING = Flag("insertion", "it was too long for one word, and is cut")
_SURPLUS = Flag("markup", "a name, number or sign too many is removed")
_REORDERED = Flag("markup", "its signs were out of order, and are put in the source's")
_EMPTY = Flag("failed", "left untranslated, as the translation was empty")


class SourceTokens(NamedTuple):
    text: str
    tokens: list[str]
    spans: list[Span]  # of each token, without its space
    markers: dict[int, str]  # by position, the tokens whose text must come back as it is


class TargetToken(NamedTuple):
    text: str  # with the space before it
    source_position: int
    copied: bool = False


class RepairedTokens(NamedTuple):
    tokens: list[TargetToken]
    faults: int = 0
    flags: Sequence[Flag] = ()
    failed: bool = False  # whether it is the source, for want of a translation


class _Restored(NamedTuple):
    written: list[TargetToken]
    missing: list[int]  # the source positions that found no place
    surplus: int  # how many markers stood for nothing
    flags: list[Flag]


def repair_tokens(written: list[TargetToken], source: SourceTokens) -> RepairedTokens:
    """Put the source's text in place of the stand-ins, each exactly once, and flag each repair.

    A lost variable, such as `{0}`, is left to `markup.repair`, which puts one back for every engine.
    """
    if not any(char.isalpha() for token in source.tokens for char in token):
        return RepairedTokens([TargetToken(source.text, 0)])  # nothing but stand-ins and marks
    cut = _without_loops(written, source)
    flags = [_LOOP] if len(cut) < len(written) else []
    if LETTERS.fullmatch(source.text.removesuffix(final_marks(source.text))):
        shorter = _about_one_word(cut)
        if len(shorter) < len(cut):
            flags.append(_RAMBLING)
        cut = shorter
    restored = _restore(cut, source)
    faults = int(len(cut) < len(written))
    flags += restored.flags
    for position in restored.missing:
        if not MASK_TOKEN.fullmatch(_copy(position, source).text):
            _insert(restored.written, position, source)
            flags.append(_lost(position, source))
    spaced = _spaced(restored.written, source)
    if not any(char.isalnum() for part in spaced for char in part.text):
        return RepairedTokens([TargetToken(source.text, 0)], faults + 1, [_EMPTY], failed=True)
    return RepairedTokens(spaced, faults + len(restored.missing) + restored.surplus, distinct_flags(flags))


def repair_partial(written: list[TargetToken], source: SourceTokens, is_last: bool) -> list[TargetToken]:
    """For a stream. The source has only the markers that are still owed, and the last part gets them all."""
    restored = _restore(_without_loops(written, source), source)
    for position in restored.missing if is_last else ():
        _insert(restored.written, position, source)
    return _spaced(restored.written, source)


def _lost(position: int, source: SourceTokens) -> Flag:
    lost = MASK_TOKEN.sub("a variable", _copy(position, source).text)
    return Flag("markup", f"{lost} was lost, and is put back")


def _without_loops(written: list[TargetToken], source: SourceTokens) -> list[TargetToken]:
    if not _first_loop(source.tokens):
        while loop := _first_loop([part.text for part in written]):
            written = written[: loop[0]] + written[loop[1] :]
    return written


def _first_loop(tokens: Sequence[str]) -> Span | None:
    """The surplus in the first stretch that repeats itself more than real text does."""
    if len(set(tokens)) + 2 > len(tokens):
        return None
    for period in range(1, min(_LONGEST_LOOP, len(tokens) // 2) + 1):
        start = period
        for is_repeat, run in groupby(map(str.__eq__, tokens[period:], tokens)):
            length = len(list(run))
            if is_repeat and length >= period * _fewest_repeats(tokens[start - period : start]):
                return start, start + length - length % period
            start += length
    return None


def _fewest_repeats(stretch: Sequence[str]) -> int:
    """Real text has "die die", "www", "いろいろ" and "1 000 000"."""
    if "".join(stretch).strip(" ,." + SPACE).isdecimal():
        return _REPEATS_OF_DIGITS
    if not any(token.startswith((" ", SPACE)) for token in stretch):
        return _REPEATS_INSIDE_A_WORD
    return 2 if len(stretch) == 1 else 1


def _about_one_word(written: list[TargetToken]) -> list[TargetToken]:
    words: list[list[TargetToken]] = []
    for part in written:
        if part.text.startswith(" ") or not words:
            words.append([])
        words[-1].append(part)
    distinct: dict[str, list[TargetToken]] = {}
    for word in words[:_WORDS_FOR_ONE]:
        if distinct.setdefault("".join(part.text for part in word).strip(" .,").lower(), word) is not word:
            break
    return [part for word in distinct.values() for part in word]


def _restore(written: list[TargetToken], source: SourceTokens) -> _Restored:
    waiting: defaultdict[str, deque[int]] = defaultdict(deque)
    for position, marker in source.markers.items():
        waiting[marker].append(position)
    places = [at for at, part in enumerate(written) if part.text in _MARKERS]
    filled = {at: waiting[written[at].text].popleft() for at in places if waiting[written[at].text]}
    missing = sorted(position for positions in waiting.values() for position in positions)
    restored, surplus, flags = list(written), 0, []
    lacks_number = any(source.text[source.spans[position][0]].isdecimal() for position in missing)
    for at in places:
        if at not in filled:
            is_digit = written[at].text in DIGITS
            if is_digit and not lacks_number and at - 1 not in filled and at + 1 not in filled:
                continue  # "first" may become "1."
            surplus += 1
            if missing:
                filled[at] = min(missing, key=lambda position: abs(position - written[at].source_position))
                missing.remove(filled[at])
            flags.append(_lost(filled[at], source) if at in filled else _SURPLUS)
        restored[at] = TargetToken("", written[at].source_position)
        after_space = at > 0 and written[at - 1].text == " "
        if at not in filled and after_space and not _opens_word(written[at + 1 : at + 2]):
            restored[at - 1] = restored[at]
    ordered = _with_marks_in_order(filled, source)
    for at, position in ordered.items():
        restored[at] = _copy(position, source)
    if any(restored[at].text != _copy(position, source).text for at, position in filled.items()):
        flags.append(_REORDERED)
    return _Restored([part for part in restored if part.text], missing, surplus, flags)


def _with_marks_in_order(filled: dict[int, int], source: SourceTokens) -> dict[int, int]:
    """A network cannot tell one unknown mark from another, and would turn brackets inside out."""
    marks = sorted(
        at for at, position in filled.items() if not any(map(str.isalnum, _copy(position, source).text))
    )
    return filled | dict(zip(marks, sorted(filled[at] for at in marks), strict=True))


def _opens_word(following: Sequence[TargetToken]) -> bool:
    return any(part.text[0].isalnum() or part.text in _MARKERS for part in following)


def _copy(position: int, source: SourceTokens, space: str = "") -> TargetToken:
    return TargetToken(space + source.text[slice(*source.spans[position])], position, True)


def _insert(written: list[TargetToken], position: int, source: SourceTokens) -> None:
    """After the word that translates the nearest source token before it."""
    before = [
        (part.source_position, at)
        for at, part in enumerate(written)
        if part.source_position <= position and part.text != " "
    ]
    start, end = source.spans[position]
    at = len(written) if end == len(source.text) else max(before)[1] + 1 if before and start else 0
    while 0 < at < len(written) and written[at].text[0].isalnum() and not written[at].copied:
        at += 1
    written.insert(at, _copy(position, source, " " * source.text.endswith(" ", 0, start)))


def _spaced(written: list[TargetToken], source: SourceTokens) -> list[TargetToken]:
    """Single spaces, and none at the ends. A copy is not run into a word that it stood apart from."""
    spaced: list[TargetToken] = []
    space = False
    for part in written:
        text, space = part.text.lstrip(" "), space or part.text.startswith(" ")
        if not text:
            continue
        if spaced and not space and (part.copied or spaced[-1].copied):
            left, right = spaced[-1], part
            apart = (left.copied and source.text.startswith(" ", source.spans[left.source_position][1])) or (
                right.copied and source.text.endswith(" ", 0, source.spans[right.source_position][0])
            )
            meeting = left.text[-1] + text[0]
            space = meeting.isdecimal() or (
                apart and ((left.copied and right.copied) or _is_spaced_script(meeting))
            )
        if spaced and _hugs(spaced[-1], part, source):
            space = False
        spaced.append(part._replace(text=" " * (space and bool(spaced)) + text))
        space = False
    return spaced


def _hugs(left: TargetToken, right: TargetToken, source: SourceTokens) -> bool:
    """Whether one is a copied bracket, which had no space on this, its inner side."""
    if left.copied and left.text.strip() in _OPENING:
        return not source.text.startswith(" ", source.spans[left.source_position][1])
    closes = right.copied and right.text.strip() in _CLOSING
    return closes and not source.text.endswith(" ", 0, source.spans[right.source_position][0])


def _is_spaced_script(two: str) -> bool:
    return any(LETTERS.fullmatch(2 * char) for char in two) and all(map(str.isalnum, two))
