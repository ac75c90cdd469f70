"""From what an engine wrote for a passage to its translation, with every piece back once."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, repeat

from dragoman.engine import Hypothesis, Link, Phrase, Span
from dragoman.markup.grammar import UNNUMBERED, find_placeholders, placeholder_fault
from dragoman.markup.joining import best_combinations, concatenate
from dragoman.markup.projection import Projection, guessed_links
from dragoman.markup.segments import STAND_IN, Passage, Segment
from dragoman.text.rewriting import Change, Rewriting
from dragoman.text.script import final_marks

_BROKEN = "left untranslated, as the translation was empty or broken"
_NOT_ONE_LINE = re.compile(r"[^\S ]|[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAY_START_A_PIECE = re.compile(r"[<>{}%$&`@\\]|(?<=:)//|(?<=www)\.")
_BOUND_SPACE = re.compile(r"(?<!\w)([^\W_]{1,20})([\xa0\u202f])")


def reassemble(segment: Segment, translations: Sequence[list[Hypothesis]], n_best: int) -> list[Hypothesis]:
    """The best translations of a segment, from an engine's for each of its passages."""
    typed = [passage.typed for passage in segment.passages]
    starts = list(accumulate(map(len, chain.from_iterable(zip(segment.frame, typed, strict=False)))))[::2]
    source = segment.framed(typed)
    distinct: dict[str, Hypothesis] = {}
    for parts in best_combinations(translations, n_best):
        if segment.frame == ["", ""]:
            whole = restore(segment.passages[0], parts[0])
        else:  # Signs in two passages can make a piece together.
            restored = (
                list(map(restore, segment.passages, parts, repeat(warily))) for warily in (False, True)
            )
            sound = (
                one
                for some in restored
                if not placeholder_fault(source, (one := concatenate(segment.frame, starts, some)).text)
            )
            whole = next(sound, Hypothesis(source, 0.0, doubts=[_BROKEN], failed=True))
        distinct.setdefault(whole.text, whole)
    return list(distinct.values())


def restore(passage: Passage, found: Hypothesis, warily: bool = False) -> Hypothesis:
    """Its links then point into the passage as typed. Warily, no sign is left that could start a piece."""
    if found.text == passage.text:
        return _relinked(replace(found, text=passage.typed, links=()), passage, found.links, passage.masking)
    is_plain = found.text.isprintable() and found.text.strip() and not find_placeholders(found.text)
    if is_plain and not passage.masking and not warily:
        return found
    for is_wary in (True,) if warily else (False, True):
        plain = _without_inventions(found, is_wary)
        mended = _mend_stand_ins(passage, plain, is_wary)
        result = _assemble(passage, mended)
        if plain.text and mended.text and not placeholder_fault(passage.typed, result.text):
            return _doubting(result, "signs around a variable were changed") if is_wary else result
    return Hypothesis(passage.typed, found.score, doubts=[_BROKEN], failed=True)


def rewritten(found: Hypothesis, changes: Sequence[Change]) -> Hypothesis:
    if not changes:
        return found
    new = Rewriting(found.text, changes)
    links = (Link(source, new.forward(target)) for source, target in found.links)
    return replace(
        found, text=new.text, links=[link for link in links if new.text[slice(*link.target)].strip()]
    )


def _doubting(found: Hypothesis, *doubts: str) -> Hypothesis:
    return replace(found, doubts=[*found.doubts, *doubts]) if doubts else found


def _without_inventions(found: Hypothesis, is_wary: bool) -> Hypothesis:
    found = rewritten(found, [Change(*odd.span(), " ") for odd in _NOT_ONE_LINE.finditer(found.text)])
    pieces = [
        one
        for one in find_placeholders(found.text)
        if one.kind != "word" and not STAND_IN.fullmatch(one.text)
    ]
    found = _doubting(
        _removing(found, [piece[:2] for piece in pieces]),
        *(f"{piece.text} was made up, and is removed" for piece in pieces),
    )
    if is_wary:
        plain = STAND_IN.sub(lambda one: "x" * len(one[0]), found.text)
        found = rewritten(found, [Change(*sign.span(), " ") for sign in _MAY_START_A_PIECE.finditer(plain)])
    return found


def _removing(found: Hypothesis, spans: Sequence[Span]) -> Hypothesis:
    found = rewritten(found, [Change(start, end, " ") for start, end in spans])
    spaces = re.finditer(r"^ +| +$|(?<= ) +" + r"| +(?=[.,])" * bool(spans), found.text)
    return rewritten(found, [Change(*space.span(), "") for space in spaces])


def _mend_stand_ins(passage: Passage, found: Hypothesis, spaced: bool) -> Hypothesis:
    """Afterwards each is there once, and written as `{0}` is."""
    first: dict[int, Span] = {}
    surplus = []
    for one in STAND_IN.finditer(found.text):
        if int(one[1]) >= len(passage.variables) or first.setdefault(int(one[1]), one.span()) != one.span():
            surplus.append(one.span())
    if surplus:
        found = _doubting(_removing(found, surplus), "a variable too many is removed")
    if missing := [one for one in STAND_IN.finditer(passage.text) if int(one[1]) not in first]:
        links = found.links or guessed_links(passage.text, found.text)
        points = sorted(
            (_place_for(one.span(), passage.text, found.text, links), int(one[1])) for one in missing
        )
        found = rewritten(
            found, [Change(at, at, f" {{{number}}}" if at else f"{{{number}}} ") for at, number in points]
        )
        found = _doubting(
            found, *(f"{passage.variables[number]} was lost, and is put back" for _, number in points)
        )
    present = list(STAND_IN.finditer(found.text))
    numbers = _in_required_order([int(one[1]) for one in present], passage.variables)
    if any(
        passage.variables[int(one[1])] != passage.variables[number]
        for one, number in zip(present, numbers, strict=True)
    ):
        found = _doubting(found, "its variables must keep their order, and the words do not")
    gap = " " * spaced
    changes = [
        Change(*one.span(), f"{gap}{{{number}}}{gap}") for one, number in zip(present, numbers, strict=True)
    ]
    return _removing(rewritten(found, changes), [])


def _in_required_order(numbers: list[int], variables: Sequence[str]) -> list[int]:
    bound = [number for number, variable in enumerate(variables) if UNNUMBERED.fullmatch(variable)]
    waiting, members = iter(bound), set(bound)
    return [next(waiting) if number in members else number for number in numbers]


def _place_for(span: Span, source: str, target: str, links: Sequence[Link]) -> int:
    """After the translation of the nearest word before it."""
    if not span[0]:
        return 0
    last = len(target) - len(final_marks(target))
    before = [link for link in links if link.source[1] <= span[0]]
    if not before or not any(map(str.isalnum, source[span[1] : span[1] + 20])):
        return last
    space = target.find(" ", max(before).target[1])
    while space > 0 and any(
        one.start() < space < one.end() for one in STAND_IN.finditer(target, max(0, space - 9), space + 9)
    ):
        space = target.find(" ", space + 1)
    return last if space < 0 else min(space, last)


def _assemble(passage: Passage, found: Hypothesis) -> Hypothesis:
    changes: list[Change] = []
    if passage.tags:
        links = found.links or guessed_links(passage.text, found.text)
        projection = Projection(passage, found.text, links)
        unsure = projection.guessed if found.links else ["the tags"]
        found = _doubting(found, *(f"the place of {tag} is a guess" for tag in unsure))
        changes = projection.changes
    variables = [Change(*one.span(), passage.variables[int(one[1])]) for one in STAND_IN.finditer(found.text)]
    ordered, end = [], 0
    for change in sorted([*changes, *variables], key=lambda change: change.start):
        ordered.append(Change(max(change.start, end), end := max(change.end, end), change.text))
    whole = rewritten(found, ordered)
    text = whole.text
    for word, space in _BOUND_SPACE.findall(passage.typed):  # as between a number and its unit
        if word.isdecimal():
            text = text.replace(f"{word} ", word + space, 1)
    return _relinked(replace(whole, text=text), passage, whole.links, None)


def _relinked(
    found: Hypothesis, passage: Passage, links: Sequence[Link], target: Rewriting | None
) -> Hypothesis:
    masking = passage.masking

    def unmasked(text: str) -> str:
        return STAND_IN.sub(lambda one: "".join(passage.variables[int(one[1]) :][:1]) or one[0], text)

    return replace(
        found,
        links=[
            Link(masking.backward(ours) if masking else ours, target.backward(theirs) if target else theirs)
            for ours, theirs in links
        ],
        phrases=[Phrase(unmasked(one.source), unmasked(one.target), one.scores) for one in found.phrases],
    )
