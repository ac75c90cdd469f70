"""Unmasking a translation, and repairing it so that it has each of its source's placeholders once.

Every repair is reported as a flag. `transfer` brings a person's translation through the same steps.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from dragoman.hypothesis import Flag, Hypothesis, Link, Phrase, SpanMap, remap
from dragoman.markup.grammar import Placeholder, find_false_placeholders, find_placeholders
from dragoman.markup.hypotheses import apply_edits, best_combinations, concatenate
from dragoman.markup.link_guessing import guess_links
from dragoman.markup.masking import MASK_TOKEN, MaskedRun, MaskedSegment
from dragoman.markup.patterns import UNNUMBERED
from dragoman.markup.projection import TagProjection
from dragoman.markup.validation import find_placeholder_error
from dragoman.text.editing import Span, TextEdit
from dragoman.text.script import final_marks

OUT_OF_ORDER = "its variables must keep their order, and the words do not"
_BROKEN = Flag("failed", "left untranslated, as the translation was empty or broken")
_UNPRINTABLE = re.compile(r"[^\S ]|[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MAY_START_PLACEHOLDER = re.compile(r"[<>{}%$&`@\\]|(?<=:)//|(?<=www)\.|:(?=[A-Za-z])")
_SPARE_SPACE = re.compile(r"^ +| +$|(?<= ) +")
_SPARE_SPACE_AFTER_REMOVAL = re.compile(rf"{_SPARE_SPACE.pattern}| +(?=[.,])")
_SPHINX_MARKUP = re.compile(r"``.{1,300}?``|(?::[a-z]{1,30}+){1,3}:`[^`]{1,300}+`|`(?!\s)[^`]{1,300}+`__?")
_NUMBER_AND_NO_BREAK_SPACE = re.compile(r"(?<!\w)(\d++)([\xa0\u202f])")
_NUMBER_AND_SPACE = re.compile(r"(?<!\w)(\d++) ")
_LOOKAHEAD = 20  # A variable with no word within this many characters after it ends its sentence.
_MASK_TOKEN_REACH = 9  # No mask token extends further than this from a space inside it.


def unmask(segment: MaskedSegment, translations: Sequence[list[Hypothesis]], n_best: int) -> list[Hypothesis]:
    """Return the best translations of a segment, given an engine's n-best list for each of its runs."""
    distinct: dict[str, Hypothesis] = {}
    for hypotheses in best_combinations(translations, n_best):
        if segment.frame == ["", ""]:
            unmasked = unmask_run(segment.runs[0], hypotheses[0])
        else:
            unmasked = _unmask_in_frame(segment, hypotheses)
        distinct.setdefault(unmasked.text, unmasked)
    return list(distinct.values())


def _unmask_in_frame(segment: MaskedSegment, hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    source = ""
    starts = []
    for before, run in zip(segment.frame, segment.runs, strict=False):
        starts.append(len(source) + len(before))
        source += before + run.raw
    source += segment.frame[-1]
    # Signs in two runs can make a placeholder together, so the whole is checked too.
    for strict in (False, True):
        runs = [
            unmask_run(run, hypothesis, strict)
            for run, hypothesis in zip(segment.runs, hypotheses, strict=False)
        ]
        joined = concatenate(segment.frame, starts, runs)
        if not find_placeholder_error(source, joined.text):
            return joined
    return Hypothesis(source, 0.0, [_BROKEN], failed=True)


def unmask_run(run: MaskedRun, hypothesis: Hypothesis, strict: bool = False) -> Hypothesis:
    """Restore the placeholders in one run's translation. Its links then point into the run's raw text.

    A strict repair removes every sign that could start a placeholder. It is the fallback in any case.
    """
    if hypothesis.text == run.text:
        return _unmask_annotations(
            hypothesis, run.raw, run, run.masking.map_backward if run.masking else None
        )
    if not run.masking and not strict and _is_plain_line(hypothesis.text):
        return hypothesis
    attempts = (True,) if strict else (False, True)
    for is_strict in attempts:
        cleaned = _remove_invented_markup(run, hypothesis, is_strict)
        restored = restore_markup(run, cleaned, pad_variables=is_strict)
        if cleaned.text and restored.text and not find_placeholder_error(run.raw, restored.text):
            return _flag(restored, "signs around a variable were changed") if is_strict else restored
    return Hypothesis(run.raw, hypothesis.score, [_BROKEN], failed=True)


def restore_markup(run: MaskedRun, hypothesis: Hypothesis, pad_variables: bool) -> Hypothesis:
    """Put a run's variables and tags into a translation that has mask tokens and no other placeholder."""
    hypothesis = _remove_surplus_tokens(run, hypothesis)
    hypothesis = _insert_missing_tokens(run, hypothesis)
    hypothesis = _normalise_tokens(run, hypothesis, pad_variables)
    return _insert_markup(run, hypothesis)


def _is_plain_line(text: str) -> bool:
    return text.isprintable() and bool(text.strip()) and not find_placeholders(text)


def _flag(hypothesis: Hypothesis, *messages: str) -> Hypothesis:
    return hypothesis.with_flags(Flag("markup", message) for message in messages)


def _remove_invented_markup(run: MaskedRun, hypothesis: Hypothesis, strict: bool) -> Hypothesis:
    hypothesis = _replace_matches(hypothesis, _UNPRINTABLE, " ")
    invented = _find_invented_markup(run, hypothesis.text)
    hypothesis = _remove_spans(hypothesis, [(placeholder.start, placeholder.end) for placeholder in invented])
    hypothesis = _flag(
        hypothesis, *(f"{placeholder.text} was made up, and is removed" for placeholder in invented)
    )
    if not strict:
        return hypothesis
    without_tokens = MASK_TOKEN.sub(lambda token: "x" * len(token[0]), hypothesis.text)
    signs = _MAY_START_PLACEHOLDER.finditer(without_tokens)
    return apply_edits(hypothesis, [TextEdit(*sign.span(), " ") for sign in signs])


def _find_invented_markup(run: MaskedRun, translation: str) -> list[Placeholder]:
    markup = list(filter(_is_markup, find_placeholders(translation)))
    if not markup:
        return []
    harmless = find_false_placeholders(find_placeholders(run.raw), markup)
    return [
        placeholder
        for placeholder in markup
        if placeholder.text not in harmless and placeholder.text not in run.text
    ]


def _is_markup(placeholder: Placeholder) -> bool:
    if placeholder.kind == "word" or not placeholder.text.strip("*"):
        return False
    return not MASK_TOKEN.fullmatch(placeholder.text)


def _replace_matches(hypothesis: Hypothesis, pattern: re.Pattern[str], replacement: str) -> Hypothesis:
    edits = [TextEdit(*match.span(), replacement) for match in pattern.finditer(hypothesis.text)]
    return apply_edits(hypothesis, edits)


def _remove_spans(hypothesis: Hypothesis, spans: Sequence[Span]) -> Hypothesis:
    """Remove spans of a translation, and then the spaces that it has no use for."""
    hypothesis = apply_edits(hypothesis, [TextEdit(start, end, " ") for start, end in spans])
    return _replace_matches(hypothesis, _SPARE_SPACE_AFTER_REMOVAL if spans else _SPARE_SPACE, "")


def _remove_surplus_tokens(run: MaskedRun, hypothesis: Hypothesis) -> Hypothesis:
    seen: set[int] = set()
    surplus = []
    for token in MASK_TOKEN.finditer(hypothesis.text):
        number = int(token[1])
        if number >= len(run.variables) or number in seen:
            surplus.append(token.span())
        seen.add(number)
    if not surplus:
        return hypothesis
    return _flag(_remove_spans(hypothesis, surplus), "a variable too many is removed")


def _insert_missing_tokens(run: MaskedRun, hypothesis: Hypothesis) -> Hypothesis:
    present = set(map(int, MASK_TOKEN.findall(hypothesis.text)))
    missing = [
        token
        for token in MASK_TOKEN.finditer(run.text)
        if int(token[1]) not in present and _variable_of(run, token)
    ]
    if not missing:
        return hypothesis
    links = hypothesis.links or guess_links(run.text, hypothesis.text)
    links.sort(key=lambda link: (link.source[1], link.target))
    insertions = [
        (_find_insertion_offset(token.span(), run.text, hypothesis.text, links), int(token[1]))
        for token in missing
    ]
    edits = []
    messages = []
    for offset, number in sorted(insertions):
        edits.append(TextEdit(offset, offset, f" {{{number}}}" if offset else f"{{{number}}} "))
        messages.append(f"{run.variables[number]} was lost, and is put back")
    return _flag(apply_edits(hypothesis, edits), *messages)


def _find_insertion_offset(span: Span, source: str, target: str, links: Sequence[Link]) -> int:
    """Return the offset after the translation of the word before a span. The links are in source order."""
    start, end = span
    if start == 0:
        return 0
    before_final_marks = len(target) - len(final_marks(target))
    links_before = bisect_right(links, start, key=lambda link: link.source[1])
    if not links_before or not any(map(str.isalnum, source[end : end + _LOOKAHEAD])):
        return before_final_marks
    space = target.find(" ", links[links_before - 1].target[1])
    while space > 0 and _is_inside_token(target, space):
        space = target.find(" ", space + 1)
    return before_final_marks if space < 0 else min(space, before_final_marks)


def _is_inside_token(text: str, offset: int) -> bool:
    nearby = MASK_TOKEN.finditer(text, max(0, offset - _MASK_TOKEN_REACH), offset + _MASK_TOKEN_REACH)
    return any(token.start() < offset < token.end() for token in nearby)


def _normalise_tokens(run: MaskedRun, hypothesis: Hypothesis, pad: bool) -> Hypothesis:
    """Write each mask token like `{0}`, and put those of unnumbered variables in the source's order."""
    tokens = list(MASK_TOKEN.finditer(hypothesis.text))
    numbers = [int(token[1]) for token in tokens]
    ordered = _put_in_required_order(numbers, run.variables)
    if ordered != numbers:
        hypothesis = _flag(hypothesis, OUT_OF_ORDER)
    padding = " " if pad else ""
    edits = [
        TextEdit(*token.span(), f"{padding}{{{number}}}{padding}")
        for token, number in zip(tokens, ordered, strict=True)
    ]
    return _replace_matches(apply_edits(hypothesis, edits), _SPARE_SPACE, "")


def _put_in_required_order(numbers: list[int], variables: Sequence[str]) -> list[int]:
    unnumbered = {number for number, variable in enumerate(variables) if UNNUMBERED.fullmatch(variable)}
    in_order = iter(sorted(unnumbered))
    return [next(in_order) if number in unnumbered else number for number in numbers]


def _variable_of(run: MaskedRun, token: re.Match[str]) -> str:
    number = int(token[1])
    return run.variables[number] if number < len(run.variables) else ""


def _insert_markup(run: MaskedRun, hypothesis: Hypothesis) -> Hypothesis:
    """Project the tags, and replace each mask token by its variable."""
    edits: list[TextEdit] = []
    if run.tags:
        links = hypothesis.links
        projection = TagProjection(run, hypothesis.text, links or guess_links(run.text, hypothesis.text))
        guessed = projection.guessed if links else ["the tags"]
        hypothesis = _flag(hypothesis, *(f"the place of {tag} is a guess" for tag in guessed))
        edits += projection.edits
    edits += [
        TextEdit(*token.span(), _variable_of(run, token)) for token in MASK_TOKEN.finditer(hypothesis.text)
    ]
    hypothesis = apply_edits(hypothesis, _sort_without_overlaps(edits))
    if "`" in run.raw:
        hypothesis = apply_edits(hypothesis, list(_space_sphinx_markup(hypothesis.text)))
    return _unmask_annotations(hypothesis, _restore_no_break_spaces(run.raw, hypothesis.text), run)


def _sort_without_overlaps(edits: list[TextEdit]) -> list[TextEdit]:
    ordered = []
    end = 0
    for edit in sorted(edits, key=lambda edit: edit.start):
        start = max(edit.start, end)
        end = max(edit.end, end)
        ordered.append(TextEdit(start, end, edit.text))
    return ordered


def _space_sphinx_markup(text: str) -> Iterator[TextEdit]:
    """Add spaces around Sphinx's markup, which is ignored if a letter touches it, as in Japanese."""
    for match in _SPHINX_MARKUP.finditer(text):
        start, end = match.span()
        if text[start - 1 : start].isalnum():
            yield TextEdit(start, start, " ")
        if text[end : end + 1].isalnum():
            yield TextEdit(end, end, " ")


def _restore_no_break_spaces(source: str, translation: str) -> str:
    """Give each number back the no-break space that bound it to its unit in the source."""
    if "\xa0" not in source and "\u202f" not in source:
        return translation
    spaces: dict[str, list[str]] = {}
    for number, space in reversed(_NUMBER_AND_NO_BREAK_SPACE.findall(source)):
        spaces.setdefault(number, []).append(space)

    def restore(match: re.Match[str]) -> str:
        unused = spaces.get(match[1])
        return match[1] + unused.pop() if unused else match[0]

    return _NUMBER_AND_SPACE.sub(restore, translation)


def _unmask_annotations(
    hypothesis: Hypothesis, text: str, run: MaskedRun, move_target: SpanMap | None = None
) -> Hypothesis:
    """Give a translation its final text, and make its annotations refer to the run's raw text."""

    def unmask_words(words: str) -> str:
        return MASK_TOKEN.sub(lambda token: _variable_of(run, token) or token[0], words)

    move_source = run.masking.map_backward if run.masking else None
    annotations = remap(hypothesis.annotations, move_source, move_target)
    for index, annotation in enumerate(annotations):
        if isinstance(annotation, Phrase):
            annotations[index] = Phrase(
                unmask_words(annotation.source), unmask_words(annotation.target), annotation.scores
            )
    return hypothesis.edited(text, annotations)
