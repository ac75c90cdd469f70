"""Masking a segment, so that an engine sees only words and cannot damage the rest.

Breaks and the tags at the edges make the segment's frame. Between them are the runs, which are translated
one by one. In a run, a mask token such as `{0}` replaces each variable, and the other tags are lifted out:

    <p>Hello <b>%(name)s</b>!</p>    has the frame ["<p>", "</p>"] and the run "Hello {0}!"
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from dragoman.markup.grammar import Placeholder, find_placeholders
from dragoman.markup.roles import InlineCode, InlineRole, assign_roles, find_inline_codes
from dragoman.text.editing import EditedText, Span, TextEdit
from dragoman.text.lines import clean_control_characters

MASK_TOKEN = re.compile(r"\{ ?([0-9]{1,6}) ?\}")  # An engine may put spaces inside the braces.
_BULLET = re.compile(r"\s*(?:[-–—•*♪#>]{1,3}\s+)?")
_IRREGULAR_SPACE = re.compile(r"\s\s+|[^\S ]")


class LiftedTag(NamedTuple):
    """A tag that was taken out of a run."""

    position: int  # Its offset in the masked text.
    text: str
    role: InlineRole


@dataclass(frozen=True, slots=True)
class MaskedRun:
    """A part of a segment that is translated by itself, before and after masking."""

    raw: str
    text: str  # This is what the engine sees.
    variables: Sequence[str] = ()  # The mask token `{n}` stands for `variables[n]`.
    tags: Sequence[LiftedTag] = ()
    masking: EditedText | None = None  # It maps `raw` to `text`. It is None if there was nothing to mask.


class MaskedSegment(NamedTuple):
    """A segment as runs to translate, and the frame that is copied."""

    frame: list[str]  # The text before, between and after the runs.
    runs: list[MaskedRun]

    @property
    def text(self) -> str:
        """Return the masked text of all runs, with spaces between them."""
        return " ".join(run.text for run in self.runs)

    def fill_frame(self, texts: Sequence[str]) -> str:
        """Return the frame with one text in the place of each run."""
        return "".join([before + text for before, text in zip(self.frame, [*texts, ""], strict=False)])


class _Region(NamedTuple):
    """A span of a text, with the inline codes inside it."""

    start: int
    end: int
    codes: list[InlineCode]


def mask(text: str, find_terms: Callable[[str], Sequence[Span]] | None = None) -> MaskedSegment:
    """Cut a segment into its frame and the runs that an engine translates.

    `find_terms` gives the spans, in order, of words that must be translated even if they look like code.
    """
    text = clean_control_characters(text)
    placeholders = find_placeholders(text)
    if find_terms and any(placeholder.kind == "word" for placeholder in placeholders):
        terms = find_terms(text)
        placeholders = [placeholder for placeholder in placeholders if not _is_in_term(placeholder, terms)]
    frame: list[str] = []
    runs: list[MaskedRun] = []
    position = 0
    for region in _split_at_breaks(text, assign_roles(text, placeholders)):
        for start, end, codes in _split_labels(text, _trim(text, region)):
            if start < end:
                frame.append(text[position:start])
                runs.append(_mask_region(text, start, end, codes))
                position = end
    frame.append(text[position:])
    return MaskedSegment(frame, runs)


def mask_as_one_run(text: str) -> MaskedRun:
    """Mask a whole text as one run, without a frame."""
    return mask_codes(text, find_inline_codes(text))


def mask_codes(text: str, codes: Sequence[InlineCode]) -> MaskedRun:
    """Mask these codes of a text as one run. Breaks are lifted out too, except a bar, which readers see."""
    masked_codes = []
    for code in codes:
        if code.role is not InlineRole.BREAK:
            masked_codes.append(code)
        elif code.text != "|":
            masked_codes.append(code._replace(role=InlineRole.SOFT_BREAK))
    return _mask_region(text, 0, len(text), masked_codes)


def mask_pair(source: str, target: str) -> tuple[str, str]:
    """Mask a normalised training pair. Tags go, and a variable gets the same mask token on both sides."""
    source_placeholders = find_placeholders(source)
    target_placeholders = find_placeholders(target)
    if not source_placeholders and not target_placeholders:
        return source, target
    source_words = [placeholder.text for placeholder in source_placeholders if placeholder.kind == "word"]
    target_words = [placeholder.text for placeholder in target_placeholders if placeholder.kind == "word"]
    if source_words != target_words:
        # The engine will see the source masked by itself, so the target follows that.
        target_placeholders = find_placeholders(target, source_words)
        if not source_words:
            target_placeholders = [
                placeholder for placeholder in target_placeholders if placeholder.kind != "word"
            ]
    source_run = mask_codes(source, assign_roles(source, source_placeholders))
    target_run = mask_codes(target, assign_roles(target, target_placeholders))
    numbers = _number_target_variables(source_run.variables, target_run.variables, source_words, target_words)

    def renumber(token: re.Match[str]) -> str:
        index = int(token[1])
        return f"{{{numbers[index]}}}" if index < len(numbers) else ""

    return source_run.text, MASK_TOKEN.sub(renumber, target_run.text)


def _number_target_variables(
    source: Sequence[str], target: Sequence[str], source_words: list[str], target_words: list[str]
) -> list[int]:
    """Give each target variable the number of its source variable, or a new number if it has none."""
    matches = match_variables(source, target)
    matched = set(matches)
    # A translator may have translated an example, such as a file's name. Those are paired in order.
    examples = (
        number for number, text in enumerate(source) if number not in matched and text in source_words
    )
    new_numbers = count(len(source))
    numbers = []
    for text, number in zip(target, matches, strict=True):
        if number is None and text in target_words:
            number = next(examples, None)
        numbers.append(next(new_numbers) if number is None else number)
    return numbers


def match_variables(source: Sequence[str], target: Sequence[str]) -> list[int | None]:
    """Return for each target variable the index of an equal source variable not yet matched, or None."""
    unused = stack_indices(source)
    return [unused[variable].pop() if unused.get(variable) else None for variable in target]


def stack_indices(texts: Sequence[str]) -> dict[str, list[int]]:
    """Map each text to a stack of the indices at which it occurs, with the first on top."""
    stacks: dict[str, list[int]] = {}
    for index in reversed(range(len(texts))):
        stacks.setdefault(texts[index], []).append(index)
    return stacks


def _is_in_term(placeholder: Placeholder, terms: Sequence[Span]) -> bool:
    following = bisect_right(terms, placeholder.start, key=lambda span: span[0])
    if placeholder.kind != "word" or following == 0:
        return False
    _, term_end = terms[following - 1]
    return placeholder.end <= term_end


def _split_at_breaks(text: str, codes: list[InlineCode]) -> Iterator[_Region]:
    """Yield the regions between breaks. A tag whose partner lies beyond a break becomes a mark."""
    start = 0
    inside: list[InlineCode] = []
    open_indices: list[int] = []
    for code in [*codes, InlineCode(len(text), len(text), "", InlineRole.BREAK)]:
        if code.role is InlineRole.BREAK:
            for index in open_indices:
                inside[index] = inside[index]._replace(role=InlineRole.MARK)
            yield _Region(start, code.start, inside)
            start = code.end
            inside = []
            open_indices = []
            continue
        if code.role is InlineRole.OPEN:
            open_indices.append(len(inside))
        elif code.role is InlineRole.CLOSE:
            if open_indices:
                open_indices.pop()
            else:
                code = code._replace(role=InlineRole.MARK)
        inside.append(code)


def _trim(text: str, region: _Region) -> _Region:
    """Shrink a region past its bullet, the spaces and marks at its edges, and any pair around all of it."""
    start, end, codes = region
    closing_of = _pair_codes(codes)
    first = 0
    last = len(codes) - 1
    while True:
        has_codes = first <= last
        if bullet := _BULLET.match(text, start, codes[first].start if has_codes else end):
            start = bullet.end()
        while end > start and text[end - 1].isspace():
            end -= 1
        starts_with_code = has_codes and codes[first].start == start
        ends_with_code = has_codes and codes[last].end == end
        if starts_with_code and ends_with_code and closing_of.get(first) == last:
            start = codes[first].end
            end = codes[last].start
            first += 1
            last -= 1
        elif starts_with_code and codes[first].role is InlineRole.MARK:
            start = codes[first].end
            first += 1
        elif ends_with_code and codes[last].role is InlineRole.MARK:
            end = codes[last].start
            last -= 1
        else:
            return _Region(start, end, codes[first : last + 1])


def _pair_codes(codes: list[InlineCode]) -> dict[int, int]:
    """Map the index of each opening tag to that of its closing tag."""
    closing_of = {}
    open_indices = []
    for index, code in enumerate(codes):
        if code.role is InlineRole.OPEN:
            open_indices.append(index)
        elif code.role is InlineRole.CLOSE:
            closing_of[open_indices.pop()] = index
    return closing_of


def _split_labels(text: str, region: _Region) -> list[_Region]:
    """Split a row of tagged labels, as in a menu, into one region for each. Any other region stays whole.

    Labels begin with a capital, and have spaces or punctuation but no words between them.
    """
    position, end, codes = region
    labels: list[_Region] = []
    depth = 0
    first = 0
    for index, code in enumerate(codes):
        if code.role is InlineRole.OPEN:
            if depth == 0:
                first = index
            depth += 1
        elif code.role is InlineRole.CLOSE:
            depth -= 1
            if depth > 0:
                continue
            gap = text[position : codes[first].start]
            if any(map(str.isalnum, gap)) or (labels and not gap):
                return [region]
            label = _trim(text, _Region(codes[first].start, code.end, codes[first : index + 1]))
            if not _starts_with_capital(text[label.start : label.end]):
                return [region]
            labels.append(label)
            position = code.end
    if len(labels) < 2 or any(map(str.isalnum, text[position:end])):
        return [region]
    return [inner for label in labels for inner in _split_labels(text, label)]


def _starts_with_capital(text: str) -> bool:
    letters = filter(str.isalpha, mask_as_one_run(text).text)
    return next(letters, "").isupper()


def _mask_region(text: str, start: int, end: int, codes: list[InlineCode]) -> MaskedRun:
    """Replace a region's variables by mask tokens, lift out its tags, and make its spaces single."""
    raw = text[start:end]
    if not codes and raw == " ".join(raw.split()):
        return MaskedRun(raw, raw)
    codes = [InlineCode(code.start - start, code.end - start, code.text, code.role) for code in codes]
    edits: list[TextEdit] = []
    variables: list[str] = []
    tags: list[LiftedTag] = []
    shift = 0  # An offset in the masked text is this much greater than in the raw one.
    for group in _group_codes(raw, codes):
        if group.codes and group.codes[0].role is InlineRole.VARIABLE:
            replacement = f"{{{len(variables)}}}"
            variables.append(group.codes[0].text)
        else:
            replacement = " " if _separates_words(raw, group) else ""
            tags += _lift_tags(raw, group, group.start + shift, len(replacement))
        edits.append(TextEdit(group.start, group.end, replacement))
        shift += len(replacement) - (group.end - group.start)
    masking = EditedText(raw, edits)
    return MaskedRun(raw, masking.text, variables, tags, masking)


def _group_codes(text: str, codes: list[InlineCode]) -> Iterator[_Region]:
    """Yield the regions that masking replaces, in order.

    A region is one variable, or adjacent tags with the spaces around them, or white space that is not a
    single space between two words.
    """
    position = 0
    index = 0
    while True:
        if index == len(codes):
            group = _Region(position + len(text[position:].rstrip()), len(text), [])
        elif codes[index].role is InlineRole.VARIABLE:
            group = _Region(codes[index].start, codes[index].end, [codes[index]])
        else:
            group = _gather_tags(text, position, codes, index)
        if position == 0:
            position = group.start - len(text[: group.start].lstrip())
            if position > 0:
                yield _Region(0, position, [])
        for space in _IRREGULAR_SPACE.finditer(text, position, group.start):
            yield _Region(space.start(), space.end(), [])
        if group.start < group.end:
            yield group
        if not group.codes:
            return
        position = group.end
        index += len(group.codes)


def _gather_tags(text: str, position: int, codes: list[InlineCode], first: int) -> _Region:
    """Return the region of a tag, the tags adjacent to it, and their spaces as far back as `position`."""
    start = position + len(text[position : codes[first].start].rstrip())
    stop = first + 1
    while True:
        following = codes[stop].start if stop < len(codes) else len(text)
        end = following - len(text[codes[stop - 1].end : following].lstrip())
        if end < following or stop == len(codes) or codes[stop].role is InlineRole.VARIABLE:
            return _Region(start, end, codes[first:stop])
        stop += 1


def _separates_words(text: str, group: _Region) -> bool:
    """Tell whether a group of tags and spaces must leave a space behind."""
    start, end, tags = group
    if start == 0 or end == len(text):
        return False
    has_space = end - start > sum(len(tag.text) for tag in tags)
    if has_space or any(tag.role is InlineRole.SOFT_BREAK for tag in tags):
        return True
    # A capital shows a new word, as in `<b>Name:</b>Value`. Otherwise the tags are inside a word.
    return (text[start - 1].islower() or text[start - 1] in ".!?:") and text[end].isupper()


def _lift_tags(text: str, group: _Region, masked_start: int, space_length: int) -> Iterator[LiftedTag]:
    """Put each tag of a group before or after the space that replaces it, beside its own word."""
    position = masked_start
    for tag in _attach_icon_space(text, group):
        is_mark_after_space = tag.role is InlineRole.MARK and text[tag.start - 1].isspace()
        if tag.role is InlineRole.OPEN or is_mark_after_space:
            position = masked_start + space_length  # The tags keep their order, so the rest go there too.
        yield LiftedTag(position, tag.text, tag.role)


def _attach_icon_space(text: str, group: _Region) -> list[InlineCode]:
    """Let an empty pair that stands apart, as an icon does, carry the space that would otherwise be lost."""
    start, end, tags = group
    if len(tags) != 2 or (tags[0].role, tags[1].role) != (InlineRole.OPEN, InlineRole.CLOSE):
        return tags
    opening, closing = tags
    space_before = text[start : opening.start]
    space_after = text[closing.end : end]
    if end == len(text):
        return [opening._replace(text=space_before + opening.text), closing]
    if space_before or start == 0:
        return [opening, closing._replace(text=closing.text + space_after)]
    return tags
