"""The stage for plurals. Each form is translated around a real number, so that its endings agree."""

import re
from collections.abc import Sequence
from dataclasses import replace

from typing_extensions import override

from dragoman.engines.base import DecodeOptions
from dragoman.formats.inline import NUMBERED_TAG
from dragoman.hypothesis import Flag, Hypothesis, SpanAnnotation, distinct_flags, without_spans
from dragoman.markup.grammar import find_placeholders
from dragoman.markup.icu import MessageNode, has_choice, parse_message
from dragoman.markup.icu_translation import (
    CountVariable,
    MessageTranslator,
    hide_node_markers,
    missing_categories,
)
from dragoman.markup.validation import find_placeholder_error
from dragoman.translate.stage import Stage, StageInput, Translate

# These are variables that are likely to hold the count, such as `%d`, `{total}` or Qt's `%n`.
_COUNT_VARIABLE = re.compile(r"[diu]$|count|num|total|\bn\b|^%L?n$")
_MAX_BRANCHES = 500

_Drafts = dict[str, Hypothesis]  # The best translation of each variant of one text.


class _TooManyBranchesError(Exception):
    pass


class PluralStage(Stage):
    """Translates a catalogue's plural forms and ICU messages a second time, with example numbers.

    A PO entry's forms are texts of their own. An ICU message gets the target language's categories here.
    """

    def __init__(self, source: str | None, target: str | None) -> None:
        self._source = source
        self._target = target

    @override
    def translate(
        self, inputs: Sequence[StageInput], options: DecodeOptions, next_stage: Translate
    ) -> list[list[Hypothesis]]:
        results = next_stage(inputs, options)
        drafts: dict[int, _Drafts] = {}
        variants: list[tuple[int, StageInput]] = []
        for index, source in enumerate(inputs):
            if source.context.plural_count is None and not has_choice(source.text):
                continue
            drafts[index] = {}
            if not results[index][0].from_memory:
                variants += [(index, StageInput(text, source.context)) for text in self._variants(source)]
        if variants:
            answers = next_stage([variant for _, variant in variants], replace(options, n_best=1))
            for (index, variant), hypotheses in zip(variants, answers, strict=True):
                drafts[index][variant.text] = hypotheses[0]
        for index, drafts_of_text in drafts.items():
            best = self._finish(inputs[index], results[index][0], drafts_of_text)
            if best is not results[index][0]:
                results[index] = [best]
        return results

    def _variants(self, source: StageInput) -> list[str]:
        """List what must be translated besides the source as it stands."""
        if not has_choice(source.text):
            counted = _counted_variable(source)
            return [_with_example(source.text, counted)] if counted else []
        texts: list[str] = []

        def collect(text: str, counted: CountVariable | None) -> str:
            if len(texts) > 2 * _MAX_BRANCHES:
                raise _TooManyBranchesError
            texts.append(text)
            texts.append(_with_example(text, counted) if counted else text)
            return text

        try:
            MessageTranslator(collect, self._source, self._target).translate(parse_message(source.text) or [])
        except _TooManyBranchesError:
            return []
        return [text for text in dict.fromkeys(texts) if text]

    def _finish(self, source: StageInput, hypothesis: Hypothesis, drafts: _Drafts) -> Hypothesis:
        text = source.text
        if not has_choice(text):
            counted = _counted_variable(source) if drafts else None
            return _best_draft(text, counted, drafts | {text: hypothesis})
        parts = parse_message(text)
        if parts is None:
            return hypothesis.with_flags([Flag("plural", "the source is no valid ICU message")])
        if drafts:
            message = self._build_message(parts, drafts)
            # A file's own inline codes may be there only once, so a branch that has one cannot be repeated.
            keeps_codes = all(
                message.text.count(tag) == text.count(tag) for tag in NUMBERED_TAG.findall(text)
            )
            if keeps_codes and not find_placeholder_error(text, message.text):
                hypothesis = message
        if missing := missing_categories(parse_message(hypothesis.text) or [], self._target):
            flag = Flag("plural", f"the plural lacks the categories {', '.join(missing)}")
            return hypothesis.with_flags([flag])
        return hypothesis

    def _build_message(self, parts: Sequence[MessageNode], drafts: _Drafts) -> Hypothesis:
        used: list[Hypothesis] = []

        def look_up(text: str, counted: CountVariable | None) -> str:
            if not text:
                return text
            used.append(_best_draft(text, counted, drafts))
            return used[-1].text

        text = MessageTranslator(look_up, self._source, self._target).translate(parts)
        flags = []
        for draft in used:
            flags += [Flag(flag.code, hide_node_markers(flag.message)) for flag in draft.flags]
        score = sum(draft.score for draft in used)
        return Hypothesis(text, score, distinct_flags(flags), failed=any(draft.failed for draft in used))


def _counted_variable(source: StageInput) -> CountVariable | None:
    """Find the variable that holds a plural form's count, unless several could."""
    count = source.context.plural_count
    if count is None:
        return None
    placeholders = find_placeholders(source.text)
    variables = [placeholder.text for placeholder in placeholders if placeholder.kind == "variable"]
    if len(variables) > 1:
        variables = [variable for variable in variables if _COUNT_VARIABLE.search(variable)]
    return CountVariable(variables[0], str(count)) if len(variables) == 1 else None


def _with_example(text: str, counted: CountVariable) -> str:
    for placeholder in find_placeholders(text):
        if placeholder.text == counted.variable:
            return text[: placeholder.start] + counted.example + text[placeholder.end :]
    return text


def _best_draft(text: str, counted: CountVariable | None, drafts: _Drafts) -> Hypothesis:
    """Prefer the draft that was made with a real number, if the variable can take that number's place."""
    if counted is None:
        return drafts[text]
    draft = drafts[_with_example(text, counted)]
    numbers = _find_example(draft.text, counted.example)
    if len(numbers) != 1 or draft.failed:
        return drafts[text]
    start, end = numbers[0].span()
    translation = draft.text[:start] + counted.variable + draft.text[end:]
    if find_placeholder_error(text, translation):
        return drafts[text]
    # The draft's spans are those of the text with the number in it.
    annotations: list[SpanAnnotation] = [*draft.phrases, *without_spans(draft.flags)]
    return replace(draft, text=translation, annotations=annotations, from_memory=False)


def _find_example(translation: str, example: str) -> list[re.Match[str]]:
    """Find a number, with either decimal separator, where it is no part of another or of a placeholder."""
    digits = example.replace(".", "[.,]")
    others = [placeholder for placeholder in find_placeholders(translation) if placeholder.text != example]
    return [
        match
        for match in re.finditer(rf"(?<!\d)(?<!\d[.,]){digits}(?![.,]?\d)", translation)
        if not any(placeholder.start <= match.start() < placeholder.end for placeholder in others)
    ]
