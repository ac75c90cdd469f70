"""Units through a translator, with each plural form translated around a real number for its endings."""

import re
from collections.abc import Sequence
from dataclasses import replace

from dragoman.documents.document import Unit
from dragoman.engine import Hypothesis, Search
from dragoman.markup.grammar import find_placeholders, placeholder_fault
from dragoman.markup.icu import Part, has_choice, parse_message
from dragoman.markup.plurals import Counted, MessageTranslator, missing_categories, without_markers
from dragoman.translation.context import Context
from dragoman.translation.translator import Translator

_COUNTING = re.compile(r"[diu]$|count|num|total|\bn\b|^%L?n$")
_MOST_BRANCHES = 500


class _TooManyBranchesError(Exception):
    pass


def translate_units(
    translator: Translator, units: Sequence[Unit], search: Search, contexts: Sequence[Context]
) -> list[Hypothesis]:
    """Return the best translation of each unit.

    A PO entry's plural forms are units already. An ICU message gets the target language's categories here.
    """
    results = [best for best, *_ in translator.segments([unit.source for unit in units], search, contexts)]
    wanted = [
        (index, text)
        for index, unit in enumerate(units)
        if not results[index].from_memory
        for text in _further_texts(translator, unit)
    ]
    answers = translator.segments(
        [text for _, text in wanted], search, [contexts[index] for index, _ in wanted]
    )
    drafts: dict[int, dict[str, Hypothesis]] = {}
    for (index, text), (best, *_) in zip(wanted, answers, strict=True):
        drafts.setdefault(index, {})[text] = best
    return [
        _finished(translator, unit, results[index], drafts.get(index, {})) for index, unit in enumerate(units)
    ]


def _further_texts(translator: Translator, unit: Unit) -> list[str]:
    """What must be translated besides the unit's source as it stands."""
    if not has_choice(unit.source):
        counted = _po_count(unit)
        return [_with_example(unit.source, counted)] if counted else []
    texts: list[str] = []

    def note(text: str, counted: Counted | None) -> str:
        if len(texts) > 2 * _MOST_BRANCHES:
            raise _TooManyBranchesError
        texts.extend([text, _with_example(text, counted) if counted else text])
        return text

    try:
        MessageTranslator(note, translator.source, translator.target).translated(
            parse_message(unit.source) or []
        )
    except _TooManyBranchesError:
        return []
    return [text for text in dict.fromkeys(texts) if text]


def _finished(
    translator: Translator, unit: Unit, hypothesis: Hypothesis, drafts: dict[str, Hypothesis]
) -> Hypothesis:
    if not has_choice(unit.source):
        counted = _po_count(unit) if drafts else None
        return _best_draft(unit.source, counted, drafts | {unit.source: hypothesis})
    parts = parse_message(unit.source)
    if parts is None:
        return replace(hypothesis, doubts=[*hypothesis.doubts, "the source is no valid ICU message"])
    if drafts:
        message = _translated_message(translator, parts, drafts)
        # A file's own inline codes may be there only once, so a branch that has one cannot be repeated.
        fits = all(message.text.count(tag) == unit.source.count(tag) for tag in unit.places[0].codes)
        if fits and not placeholder_fault(unit.source, message.text):
            hypothesis = message
    if missing := missing_categories(parse_message(hypothesis.text) or [], translator.target):
        doubt = f"the plural lacks the categories {', '.join(missing)}"
        return replace(hypothesis, doubts=[*hypothesis.doubts, doubt])
    return hypothesis


def _translated_message(
    translator: Translator, parts: Sequence[Part], drafts: dict[str, Hypothesis]
) -> Hypothesis:
    used: list[Hypothesis] = []

    def look_up(text: str, counted: Counted | None) -> str:
        if not text:
            return text
        used.append(_best_draft(text, counted, drafts))
        return used[-1].text

    text = MessageTranslator(look_up, translator.source, translator.target).translated(parts)
    doubts = dict.fromkeys(without_markers(doubt) for draft in used for doubt in draft.doubts)
    score = sum(draft.score for draft in used)
    return Hypothesis(text, score, doubts=list(doubts), failed=any(draft.failed for draft in used))


def _po_count(unit: Unit) -> Counted | None:
    if unit.count is None:
        return None
    variables = [piece.text for piece in find_placeholders(unit.source) if piece.kind == "variable"]
    likely = variables if len(variables) == 1 else list(filter(_COUNTING.search, variables))
    return Counted(likely[0], str(unit.count)) if len(likely) == 1 else None


def _with_example(text: str, counted: Counted) -> str:
    piece = next((piece for piece in find_placeholders(text) if piece.text == counted.variable), None)
    return text[: piece.start] + counted.example + text[piece.end :] if piece else text


def _best_draft(text: str, counted: Counted | None, drafts: dict[str, Hypothesis]) -> Hypothesis:
    """The one made with a real number, if that number can be found in it to put the variable back."""
    if counted is None:
        return drafts[text]
    draft = drafts[_with_example(text, counted)]
    digits = counted.example.replace(".", "[.,]")
    pieces = [piece for piece in find_placeholders(draft.text) if piece.text != counted.example]
    places = [
        match
        for match in re.finditer(rf"(?<!\d)(?<!\d[.,]){digits}(?![.,]?\d)", draft.text)
        if not any(piece.start <= match.start() < piece.end for piece in pieces)
    ]
    if len(places) != 1 or draft.failed:
        return drafts[text]
    translation = draft.text[: places[0].start()] + counted.variable + draft.text[places[0].end() :]
    if placeholder_fault(text, translation):
        return drafts[text]
    return replace(draft, text=translation, links=(), from_memory=False)
