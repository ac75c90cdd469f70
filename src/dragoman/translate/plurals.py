"""Plurals, with each plural form translated around a real number for its endings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from dragoman.formats.inline import TAG
from dragoman.hypothesis import Hypothesis
from dragoman.markup.grammar import find_placeholders, placeholder_fault
from dragoman.markup.icu import Part, has_choice, parse_message
from dragoman.markup.plurals import Counted, MessageTranslator, missing_categories, without_markers
from dragoman.translate.context import Context

Translate = Callable[[Sequence[str], Sequence[Context]], list[list[Hypothesis]]]
Languages = tuple[str | None, str | None]

_COUNTING = re.compile(r"[diu]$|count|num|total|\bn\b|^%L?n$")
_MOST_BRANCHES = 500


class _TooManyBranchesError(Exception):
    pass


def with_plurals(
    texts: Sequence[str],
    contexts: Sequence[Context],
    results: Sequence[list[Hypothesis]],
    translate: Translate,
    languages: Languages,
) -> list[list[Hypothesis]]:
    """Translate again the texts that are a catalogue's plural forms, or ICU messages.

    A PO entry's forms are texts of their own. An ICU message gets the target language's categories here.
    """
    plurals = [
        index
        for index, (text, context) in enumerate(zip(texts, contexts, strict=True))
        if context.plural_count is not None or has_choice(text)
    ]
    wanted = [
        (index, text)
        for index in plurals
        if not results[index][0].from_memory
        for text in _further_texts(texts[index], contexts[index].plural_count, languages)
    ]
    drafts: dict[int, dict[str, Hypothesis]] = {index: {} for index in plurals}
    if wanted:
        answers = translate([text for _, text in wanted], [contexts[index] for index, _ in wanted])
        for (index, text), (best, *_) in zip(wanted, answers, strict=True):
            drafts[index][text] = best
    finished = list(results)
    for index in plurals:
        best = _finished(
            texts[index], contexts[index].plural_count, results[index][0], drafts[index], languages
        )
        if best is not results[index][0]:
            finished[index] = [best]
    return finished


def _further_texts(source: str, count: int | None, languages: Languages) -> list[str]:
    """What must be translated besides the source as it stands."""
    if not has_choice(source):
        counted = _po_count(source, count)
        return [_with_example(source, counted)] if counted else []
    texts: list[str] = []

    def note(text: str, counted: Counted | None) -> str:
        if len(texts) > 2 * _MOST_BRANCHES:
            raise _TooManyBranchesError
        texts.extend([text, _with_example(text, counted) if counted else text])
        return text

    try:
        MessageTranslator(note, *languages).translated(parse_message(source) or [])
    except _TooManyBranchesError:
        return []
    return [text for text in dict.fromkeys(texts) if text]


def _finished(
    source: str,
    count: int | None,
    hypothesis: Hypothesis,
    drafts: dict[str, Hypothesis],
    languages: Languages,
) -> Hypothesis:
    if not has_choice(source):
        counted = _po_count(source, count) if drafts else None
        return _best_draft(source, counted, drafts | {source: hypothesis})
    parts = parse_message(source)
    if parts is None:
        return replace(hypothesis, doubts=[*hypothesis.doubts, "the source is no valid ICU message"])
    if drafts:
        message = _translated_message(parts, drafts, languages)
        # A file's own inline codes may be there only once, so a branch that has one cannot be repeated.
        fits = all(message.text.count(tag) == source.count(tag) for tag in TAG.findall(source))
        if fits and not placeholder_fault(source, message.text):
            hypothesis = message
    if missing := missing_categories(parse_message(hypothesis.text) or [], languages[1]):
        doubt = f"the plural lacks the categories {', '.join(missing)}"
        return replace(hypothesis, doubts=[*hypothesis.doubts, doubt])
    return hypothesis


def _translated_message(
    parts: Sequence[Part], drafts: dict[str, Hypothesis], languages: Languages
) -> Hypothesis:
    used: list[Hypothesis] = []

    def look_up(text: str, counted: Counted | None) -> str:
        if not text:
            return text
        used.append(_best_draft(text, counted, drafts))
        return used[-1].text

    text = MessageTranslator(look_up, *languages).translated(parts)
    doubts = dict.fromkeys(without_markers(doubt) for draft in used for doubt in draft.doubts)
    score = sum(draft.score for draft in used)
    return Hypothesis(text, score, doubts=list(doubts), failed=any(draft.failed for draft in used))


def _po_count(source: str, count: int | None) -> Counted | None:
    if count is None:
        return None
    variables = [piece.text for piece in find_placeholders(source) if piece.kind == "variable"]
    likely = variables if len(variables) == 1 else list(filter(_COUNTING.search, variables))
    return Counted(likely[0], str(count)) if len(likely) == 1 else None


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
