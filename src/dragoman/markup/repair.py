"""The one repair: from what an engine or a person wrote for a passage to a text with every piece once.

Whatever it changes, it names in the translation's doubts.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, repeat

from dragoman.hypothesis import Flag, Hypothesis, Link, Phrase, SpanMap, remap
from dragoman.markup.grammar import Placeholder, find_false_placeholders, find_placeholders
from dragoman.markup.hypotheses import apply_edits, best_combinations, concatenate
from dragoman.markup.masking import MASK_TOKEN, MaskedRun, MaskedSegment
from dragoman.markup.patterns import UNNUMBERED
from dragoman.markup.projection import TagProjection, guess_links
from dragoman.markup.validation import find_placeholder_error
from dragoman.text.editing import Span, TextEdit
from dragoman.text.script import final_marks

OUT_OF_ORDER = "its variables must keep their order, and the words do not"
_BROKEN = Flag("failed", "left untranslated, as the translation was empty or broken")
_NOT_ONE_LINE = re.compile(r"[^\S ]|[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAY_START_A_PIECE = re.compile(r"[<>{}%$&`@\\]|(?<=:)//|(?<=www)\.|:(?=[A-Za-z])")
_SPHINX = re.compile(r"``.{1,300}?``|(?::[a-z]{1,30}+){1,3}:`[^`]{1,300}+`|`(?!\s)[^`]{1,300}+`__?")
_BOUND_SPACE = re.compile(r"(?<!\w)(\d++)([\xa0\u202f])")
_NUMBER_AND_SPACE = re.compile(r"(?<!\w)(\d++) ")


def unmask(segment: MaskedSegment, translations: Sequence[list[Hypothesis]], n_best: int) -> list[Hypothesis]:
    """The best translations of a segment, from an engine's for each of its passages."""
    typed = [passage.raw for passage in segment.runs]
    starts = list(accumulate(map(len, chain.from_iterable(zip(segment.frame, typed, strict=False)))))[::2]
    source = segment.fill_frame(typed)
    distinct: dict[str, Hypothesis] = {}
    for parts in best_combinations(translations, n_best):
        if segment.frame == ["", ""]:
            whole = unmask_run(segment.runs[0], parts[0])
        else:  # Signs in two passages can make a piece together.
            restored = (
                list(map(unmask_run, segment.runs, parts, repeat(warily))) for warily in (False, True)
            )
            sound = (
                one
                for some in restored
                if not find_placeholder_error(source, (one := concatenate(segment.frame, starts, some)).text)
            )
            whole = next(sound, Hypothesis(source, 0.0, [_BROKEN], failed=True))
        distinct.setdefault(whole.text, whole)
    return list(distinct.values())


def unmask_run(passage: MaskedRun, found: Hypothesis, warily: bool = False) -> Hypothesis:
    """Its links then point into the passage as typed. Warily, no sign is left that could start a piece."""
    if found.text == passage.text:
        return _as_typed(
            found, passage.raw, passage, passage.masking.map_backward if passage.masking else None
        )
    is_plain = found.text.isprintable() and found.text.strip() and not find_placeholders(found.text)
    if is_plain and not passage.masking and not warily:
        return found
    for is_wary in (True,) if warily else (False, True):
        plain = _without_inventions(passage, found, is_wary)
        result = restore_markup(passage, plain, is_wary)
        if plain.text and result.text and not find_placeholder_error(passage.raw, result.text):
            return _doubting(result, "signs around a variable were changed") if is_wary else result
    return Hypothesis(passage.raw, found.score, [_BROKEN], failed=True)


def restore_markup(passage: MaskedRun, masked: Hypothesis, spaced: bool) -> Hypothesis:
    """Put a passage's variables and tags into a translation that has stand-ins and no other piece."""
    return _assemble(passage, _mend_stand_ins(passage, masked, spaced))


def _doubting(found: Hypothesis, *doubts: str) -> Hypothesis:
    return found.with_flags(Flag("markup", doubt) for doubt in doubts)


def _without_inventions(passage: MaskedRun, found: Hypothesis, is_wary: bool) -> Hypothesis:
    found = apply_edits(found, [TextEdit(*odd.span(), " ") for odd in _NOT_ONE_LINE.finditer(found.text)])
    pieces = list(filter(_is_markup, find_placeholders(found.text)))
    if pieces:
        harmless = find_false_placeholders(find_placeholders(passage.raw), pieces)
        pieces = [piece for piece in pieces if piece.text not in harmless and piece.text not in passage.text]
    found = _doubting(
        _removing(found, [piece[:2] for piece in pieces]),
        *(f"{piece.text} was made up, and is removed" for piece in pieces),
    )
    if is_wary:
        plain = MASK_TOKEN.sub(lambda one: "x" * len(one[0]), found.text)
        found = apply_edits(
            found, [TextEdit(*sign.span(), " ") for sign in _MAY_START_A_PIECE.finditer(plain)]
        )
    return found


def _is_markup(piece: Placeholder) -> bool:
    return piece.kind != "word" and bool(piece.text.strip("*")) and not MASK_TOKEN.fullmatch(piece.text)


def _removing(found: Hypothesis, spans: Sequence[Span]) -> Hypothesis:
    found = apply_edits(found, [TextEdit(start, end, " ") for start, end in spans])
    spaces = re.finditer(r"^ +| +$|(?<= ) +" + r"| +(?=[.,])" * bool(spans), found.text)
    return apply_edits(found, [TextEdit(*space.span(), "") for space in spaces])


def _mend_stand_ins(passage: MaskedRun, found: Hypothesis, spaced: bool) -> Hypothesis:
    """Afterwards each is there once, and written as `{0}` is."""
    seen: set[int] = set()
    surplus = []
    for match in MASK_TOKEN.finditer(found.text):
        number = int(match[1])
        if number >= len(passage.variables) or number in seen:
            surplus.append(match.span())
        seen.add(number)
    if surplus:
        found = _doubting(_removing(found, surplus), "a variable too many is removed")
    wanted = [match for match in MASK_TOKEN.finditer(passage.text) if _variable(passage, match)]
    if missing := [match for match in wanted if int(match[1]) not in seen]:
        found = _with_missing(passage, found, missing)
    present = list(MASK_TOKEN.finditer(found.text))
    numbers = _in_required_order([int(match[1]) for match in present], passage.variables)
    if [int(match[1]) for match in present] != numbers:
        found = _doubting(found, OUT_OF_ORDER)
    gap = " " if spaced else ""
    changes = [
        TextEdit(*match.span(), f"{gap}{{{number}}}{gap}")
        for match, number in zip(present, numbers, strict=True)
    ]
    return _removing(apply_edits(found, changes), [])


def _with_missing(passage: MaskedRun, found: Hypothesis, missing: Sequence[re.Match[str]]) -> Hypothesis:
    links = sorted(found.links or guess_links(passage.text, found.text), key=_source_end)
    points = sorted(
        (_place_for(match.span(), passage.text, found.text, links), int(match[1])) for match in missing
    )
    changes = [
        TextEdit(point, point, f" {{{number}}}" if point else f"{{{number}}} ") for point, number in points
    ]
    doubts = (f"{passage.variables[number]} was lost, and is put back" for _, number in points)
    return _doubting(apply_edits(found, changes), *doubts)


def _source_end(link: Link) -> tuple[int, Span]:
    return link.source[1], link.target


def _variable(passage: MaskedRun, stand_in: re.Match[str]) -> str:
    number = int(stand_in[1])
    return passage.variables[number] if number < len(passage.variables) else ""


def _in_required_order(numbers: list[int], variables: Sequence[str]) -> list[int]:
    bound = [number for number, variable in enumerate(variables) if UNNUMBERED.fullmatch(variable)]
    waiting, members = iter(bound), set(bound)
    return [next(waiting) if number in members else number for number in numbers]


def _place_for(span: Span, source: str, target: str, links: Sequence[Link]) -> int:
    """After the translation of the nearest word before it. The links are in the order of their sources."""
    if not span[0]:
        return 0
    last = len(target) - len(final_marks(target))
    before = bisect_right(links, span[0], key=lambda link: link.source[1])
    if not before or not any(map(str.isalnum, source[span[1] : span[1] + 20])):
        return last
    space = target.find(" ", links[before - 1].target[1])
    while space > 0 and any(
        one.start() < space < one.end() for one in MASK_TOKEN.finditer(target, max(0, space - 9), space + 9)
    ):
        space = target.find(" ", space + 1)
    return last if space < 0 else min(space, last)


def _assemble(passage: MaskedRun, found: Hypothesis) -> Hypothesis:
    changes: list[TextEdit] = []
    if passage.tags:
        links = found.links or guess_links(passage.text, found.text)
        projection = TagProjection(passage, found.text, links)
        unsure = projection.guessed if found.links else ["the tags"]
        found = _doubting(found, *(f"the place of {tag} is a guess" for tag in unsure))
        changes = projection.changes
    variables = [
        TextEdit(*match.span(), _variable(passage, match)) for match in MASK_TOKEN.finditer(found.text)
    ]
    ordered, end = [], 0
    for change in sorted([*changes, *variables], key=lambda change: change.start):
        start = max(change.start, end)
        end = max(change.end, end)
        ordered.append(TextEdit(start, end, change.text))
    whole = apply_edits(found, ordered)
    if "`" in passage.raw:
        whole = apply_edits(whole, list(_spaces_for_sphinx(whole.text)))
    return _as_typed(whole, _with_bound_spaces(passage.raw, whole.text), passage)


def _spaces_for_sphinx(text: str) -> Iterator[TextEdit]:
    """Sphinx sees its markup only if no letter touches it, as one in Japanese would."""
    for match in _SPHINX.finditer(text):
        start, end = match.span()
        if text[start - 1 : start].isalnum():
            yield TextEdit(start, start, " ")
        if text[end : end + 1].isalnum():
            yield TextEdit(end, end, " ")


def _with_bound_spaces(source: str, translation: str) -> str:
    """A number keeps the space that bound it to its unit."""
    if "\xa0" not in source and "\u202f" not in source:
        return translation
    spaces: dict[str, list[str]] = {}
    for number, space in reversed(_BOUND_SPACE.findall(source)):
        spaces.setdefault(number, []).append(space)
    return _NUMBER_AND_SPACE.sub(
        lambda match: match[1] + (spaces[match[1]].pop() if spaces.get(match[1]) else " "), translation
    )


def _as_typed(masked: Hypothesis, text: str, passage: MaskedRun, target: SpanMap | None = None) -> Hypothesis:
    """Give a translation its final text, and make its annotations speak of the passage as it was typed."""

    def unmask(words: str) -> str:
        return MASK_TOKEN.sub(lambda stand_in: _variable(passage, stand_in) or stand_in[0], words)

    source = passage.masking.map_backward if passage.masking else None
    annotations = remap(masked.annotations, source, target)
    for index, annotation in enumerate(annotations):
        if isinstance(annotation, Phrase):
            annotations[index] = Phrase(
                unmask(annotation.source), unmask(annotation.target), annotation.scores
            )
    return masked.edited(text, annotations)
