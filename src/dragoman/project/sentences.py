"""A segment's sentences with their tags, and which sentences of a person's translation go with which."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from dragoman.formats.document import core_of
from dragoman.markup.segments import Passage, as_one_passage, mask
from dragoman.text.languages import base_language
from dragoman.text.lines import printable
from dragoman.text.numbers import number_values
from dragoman.text.rewriting import Span
from dragoman.text.script import sentence_spans

_CLOSING_TAGS = re.compile(r"(?:</[^<>]*>)*")
_MOST_FOR_REORDERING = 30
_ALIKE, _CLEARLY_MORE_ALIKE = 60, 15
_LENGTH_FACTOR, _LENGTH_SLACK = 1.8, 12


class Sentences(NamedTuple):
    text: str
    spans: list[Span]

    def between(self, first: int, stop: int) -> str:
        """Give the text of a run of sentences, with all that stands between them."""
        return self.text[self.spans[first][0] : self.spans[stop - 1][1]]

    @property
    def texts(self) -> list[str]:
        """Each sentence, without the tags and spaces around it."""
        return [self.text[start:end] for start, end in self.spans]


class Bead(NamedTuple):
    """Sentences of a source, and those of its translation that say the same."""

    source: Span
    target: Span


def wording(text: str) -> str:
    """Reduce a text to its words and marks, so that other tags or variables make no difference."""
    return as_one_passage(printable(text)).text


def split(text: str, language: str | None) -> Sentences:
    """Find the sentences of a segment. An ICU message counts as one, since its branches are alternatives."""
    text = printable(text)
    frame, passages = mask(text)
    if any("{" in part for part in frame):
        return Sentences(text, [(0, len(text))])
    spans, offset = [], 0
    for before, passage in zip(frame, passages, strict=False):
        offset += len(before)
        for start, end in pairwise([0, *_cuts(passage, base_language(language or "en")), len(passage.typed)]):
            core = core_of(passage.typed[start:end])
            if core:
                first = offset + passage.typed.index(core, start)
                spans.append((first, first + len(core)))
        offset += len(passage.typed)
    return Sentences(text, spans)


def _cuts(passage: Passage, language: str) -> Iterator[int]:
    """Closing tags stay with the sentence before a cut."""
    for start, _ in sentence_spans(passage.text, language)[1:]:
        last = start - 1 - passage.text[start - 1].isspace()
        end = passage.masking.backward((last, last + 1))[1] if passage.masking else last + 1
        closing = _CLOSING_TAGS.match(passage.typed, end)
        yield closing.end() if closing else end


def align(source: Sequence[str], target: Sequence[str], draft: Sequence[str]) -> list[Bead]:
    """Pair the sentences of a source and of its edited draft. Where that is in doubt, they stay together."""
    whole = [Bead((0, len(source)), (0, len(target)))]
    if len(draft) != len(source):
        return _one_to_one(whole[0], source, target, ())
    # An engine goes sentence by sentence, so the sentences that were left alone show where the rest belong.
    beads = []
    source_start = target_start = 0
    for source_stop, target_stop, size in Indel.opcodes(draft, target).as_matching_blocks():
        if (source_start == source_stop) != (target_start == target_stop):
            return whole  # A sentence was added, dropped or moved.
        if source_start < source_stop:
            changed = Bead((source_start, source_stop), (target_start, target_stop))
            beads += _one_to_one(changed, source, target, draft)
        beads += _singles(source_stop, target_stop, size)
        source_start = source_stop + size
        target_start = target_stop + size
    return beads


def _singles(source: int, target: int, count: int) -> list[Bead]:
    return [Bead((source + at, source + at + 1), (target + at, target + at + 1)) for at in range(count)]


def _one_to_one(bead: Bead, source: Sequence[str], target: Sequence[str], draft: Sequence[str]) -> list[Bead]:
    sources, targets = source[slice(*bead.source)], target[slice(*bead.target)]
    if len(sources) != len(targets) or _is_reordered(targets, draft[slice(*bead.source)]):
        return [bead]
    ratio = sum(map(len, targets)) / sum(map(len, sources))
    if all(_may_translate(ours, theirs, ratio) for ours, theirs in zip(sources, targets, strict=True)):
        return _singles(bead.source[0], bead.target[0], len(sources))
    return [bead]


def _may_translate(source: str, target: str, ratio: float) -> bool:
    shorter, longer = sorted([ratio * len(source), len(target)])
    has_same_numbers = number_values(wording(source)) == number_values(wording(target))
    return has_same_numbers and longer <= _LENGTH_FACTOR * shorter + _LENGTH_SLACK


def _is_reordered(targets: Sequence[str], drafts: Sequence[str]) -> bool:
    for index, (target, own) in enumerate(zip(targets, drafts, strict=False)):
        near = drafts[max(0, index - _MOST_FOR_REORDERING) : index + _MOST_FOR_REORDERING]
        best = max(fuzz.ratio(target, draft) for draft in near)
        if best >= max(_ALIKE, fuzz.ratio(target, own) + _CLEARLY_MORE_ALIKE):
            return True
    return False
