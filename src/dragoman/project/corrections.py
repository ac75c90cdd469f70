"""A segment's sentences with their tags, and which sentences of a person's translation go with which."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz
from rapidfuzz.distance import Indel

from dragoman.formats.document import TextUnit, strip_outer_markup
from dragoman.formats.mnemonics import split_mnemonic
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.markup.masking import MaskedRun, mask, mask_as_one_run
from dragoman.markup.transfer import transfer_markup
from dragoman.project.segment import Author, Segment, SegmentState
from dragoman.text.editing import Span
from dragoman.text.languages import base_language
from dragoman.text.lines import clean_control_characters
from dragoman.text.numbers import number_values
from dragoman.text.script import LETTER_WORD, count_words, ends_sentence, sentence_spans, takes_no_space

_CLOSING_TAGS = re.compile(r"(?:</[^<>]*>)*")
_MOST_FOR_REORDERING = 30
_ALIKE, _CLEARLY_MORE_ALIKE = 60, 15
_LENGTH_FACTOR, _LENGTH_SLACK = 1.8, 12


class SegmentSentences(NamedTuple):
    text: str
    spans: list[Span]

    def between(self, first: int, stop: int) -> str:
        """Give the text of a run of sentences, with all that stands between them."""
        return self.text[self.spans[first][0] : self.spans[stop - 1][1]]

    @property
    def texts(self) -> list[str]:
        """Each sentence, without the tags and spaces around it."""
        return [self.text[start:end] for start, end in self.spans]


class SentenceGroup(NamedTuple):
    """Sentences of a source, and those of its translation that say the same."""

    source: Span
    target: Span


def wording(text: str) -> str:
    """Reduce a text to its words and marks, so that other tags or variables make no difference."""
    return mask_as_one_run(clean_control_characters(text)).text


def split_segment(text: str, language: str | None) -> SegmentSentences:
    """Find the sentences of a segment. An ICU message counts as one, since its branches are alternatives."""
    text = clean_control_characters(text)
    frame, passages = mask(text)
    if any("{" in part for part in frame):
        return SegmentSentences(text, [(0, len(text))])
    spans, offset = [], 0
    for before, passage in zip(frame, passages, strict=False):
        offset += len(before)
        for start, end in pairwise([0, *_cuts(passage, base_language(language or "en")), len(passage.raw)]):
            core = strip_outer_markup(passage.raw[start:end])
            if core:
                first = offset + passage.raw.index(core, start)
                spans.append((first, first + len(core)))
        offset += len(passage.raw)
    return SegmentSentences(text, spans)


def _cuts(passage: MaskedRun, language: str) -> Iterator[int]:
    """Closing tags stay with the sentence before a cut."""
    for start, _ in sentence_spans(passage.text, language)[1:]:
        last = start - 1 - passage.text[start - 1].isspace()
        end = passage.masking.map_backward((last, last + 1))[1] if passage.masking else last + 1
        closing = _CLOSING_TAGS.match(passage.raw, end)
        yield closing.end() if closing else end


def align_edited_sentences(
    source: Sequence[str], target: Sequence[str], draft: Sequence[str]
) -> list[SentenceGroup]:
    """Pair the sentences of a source and of its edited draft. Where that is in doubt, they stay together."""
    whole = [SentenceGroup((0, len(source)), (0, len(target)))]
    if len(draft) != len(source):
        return _one_to_one(whole[0], source, target, ())
    # An engine goes sentence by sentence, so the sentences that were left alone show where the rest belong.
    beads = []
    source_start = target_start = 0
    for source_stop, target_stop, size in Indel.opcodes(draft, target).as_matching_blocks():
        if (source_start == source_stop) != (target_start == target_stop):
            return whole  # A sentence was added, dropped or moved.
        if source_start < source_stop:
            changed = SentenceGroup((source_start, source_stop), (target_start, target_stop))
            beads += _one_to_one(changed, source, target, draft)
        beads += _singles(source_stop, target_stop, size)
        source_start = source_stop + size
        target_start = target_stop + size
    return beads


def _singles(source: int, target: int, count: int) -> list[SentenceGroup]:
    return [
        SentenceGroup((source + at, source + at + 1), (target + at, target + at + 1)) for at in range(count)
    ]


def _one_to_one(
    bead: SentenceGroup, source: Sequence[str], target: Sequence[str], draft: Sequence[str]
) -> list[SentenceGroup]:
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


# People's corrections, sentence by sentence, and where else those sentences stand.


Languages = tuple[str | None, str | None]

_LONGEST_LABEL = 3  # words


class Correction(NamedTuple):
    wordings: tuple[str, ...]  # of its source's sentences
    source: str
    target: str
    segment: Segment


class Part(NamedTuple):
    source: str
    corrected: Hypothesis | None  # None where an engine must translate it


class Followed(NamedTuple):
    """A unit in parts, some of which a person has translated elsewhere."""

    frame: list[str]  # before, between and after the parts
    parts: list[Part]
    is_finished: bool  # whether a catalogue had all of these corrections as finished

    def joined(self, translations: Sequence[str]) -> str:
        """Put the parts' translations together, spaced as their own script needs."""
        text = self.frame[0]
        for index, translation in enumerate(translations):
            gap = self.frame[index + 1]
            if index + 1 < len(translations) and gap in ("", " "):
                gap = "" if takes_no_space(translation[-1:]) else " "
            text += translation + gap
        return text


def corrections_in(segment: Segment, languages: Languages) -> list[Correction]:
    """List the sentences that a person changed in a segment, or all of them if it was approved."""
    if segment.author is not Author.PERSON or segment.status is SegmentState.DRAFT:
        return []
    source, target = split_segment(segment.source, languages[0]), split_segment(segment.target, languages[1])
    if not source.spans or not target.spans:
        return []
    draft = split_segment(segment.draft, languages[1]).texts
    untouched = set() if segment.status is SegmentState.APPROVED else {*draft, segment.draft}
    sentences = source.texts
    return [
        Correction(
            tuple(map(wording, sentences[slice(*bead.source)])),
            source.between(*bead.source),
            target.between(*bead.target),
            segment,
        )
        for bead in align_edited_sentences(sentences, target.texts, draft)
        if target.between(*bead.target) not in untouched
    ]


class Corrections:
    """Those of all the files of a run, by the wording of their first sentence."""

    def __init__(self, languages: Languages) -> None:
        self.languages = languages
        self._index: dict[str, dict[str, list[Correction]]] = {}
        self._wordings_by_file: dict[str, list[str]] = {}
        self._telltales: set[str] = set()  # A text with none of these words need not be cut into sentences.

    def set_file(self, name: str, people: Sequence[Segment]) -> None:
        """Take the corrections in a file's segments, in place of those that it had."""
        for first in self._wordings_by_file.pop(name, ()):
            del self._index[first][name]
        drafts = {segment.draft: segment.source for segment in people}
        # Of equal corrections the latest is enough, or each repetition would be compared with all the others.
        own: defaultdict[str, dict[Hashable, Correction]] = defaultdict(dict)
        for segment in sorted(people, key=lambda segment: segment.changed_at):
            setting = segment.context, segment.speaker, segment.count, segment.is_orphan
            # Where two paragraphs were swapped, neither is a translation of its place's source.
            if drafts.get(segment.target, segment.source) == segment.source:
                for correction in corrections_in(segment, self.languages):
                    own[correction.wordings[0]][correction.source, correction.target, setting] = correction
        for first, corrections in own.items():
            self._index.setdefault(first, {})[name] = list(corrections.values())
            self._telltales.update(sorted(LETTER_WORD.findall(first), key=len)[-1:])
        self._wordings_by_file[name] = list(own)

    def follow(self, unit: TextUnit) -> Followed | None:
        """Find the sentences of a unit that were corrected elsewhere."""
        if not self._index or self._telltales.isdisjoint(LETTER_WORD.findall(wording(unit.source))):
            return None
        sentences = split_segment(unit.source, self.languages[0])
        wordings = list(map(wording, sentences.texts))
        runs = list(self._runs(wordings, unit))
        if all(not candidates for _, _, candidates in runs):
            return None
        frame, parts, end = [], [], 0
        for first, stop, candidates in runs:
            frame.append(sentences.text[end : sentences.spans[first][0]])
            end = sentences.spans[stop - 1][1]
            source = sentences.between(first, stop)
            parts.append(Part(source, _carried(candidates, source) if candidates else None))
        is_finished = all(candidates and candidates[0].segment.finished for _, _, candidates in runs)
        return Followed([*frame, sentences.text[end:]], parts, is_finished)

    def _runs(self, wordings: list[str], unit: TextUnit) -> Iterator[tuple[int, int, list[Correction]]]:
        """Cut the sentences into runs that have corrections, and runs between them that have none."""
        start = index = 0
        while index < len(wordings):
            candidates = self._candidates(wordings, index, unit)
            if not candidates:
                index += 1
                continue
            if start < index:
                yield start, index, []
            start = index + len(candidates[0].wordings)
            yield index, start, candidates
            index = start
        if start < index:
            yield start, index, []

    def _candidates(self, wordings: list[str], index: int, unit: TextUnit) -> list[Correction]:
        """Give those that fit equally well, the latest first."""

        def rank(correction: Correction) -> tuple[int, bool, bool, bool]:
            segment = correction.segment
            is_alike = segment.context == unit.context, segment.speaker == unit.speaker
            return len(correction.wordings), *is_alike, not segment.is_orphan

        fitting = [
            correction
            for corrections in self._index.get(wordings[index], {}).values()
            for correction in corrections
            if correction.wordings == tuple(wordings[index : index + len(correction.wordings)])
            and _is_same_message(correction, unit)
        ]
        best = max(map(rank, fitting), default=None)
        equals = [correction for correction in fitting if rank(correction) == best]
        return sorted(equals, key=lambda correction: (-correction.segment.changed_at, correction.target))


def _is_same_message(correction: Correction, unit: TextUnit) -> bool:
    """A catalogue gives a label a context because it means something else there."""
    words = correction.wordings[0]
    is_label = count_words(words) <= _LONGEST_LABEL and not ends_sentence(words)
    has_other_sense = is_label and correction.segment.context != unit.context
    return correction.segment.count == unit.count and not has_other_sense and any(map(str.isalpha, words))


def _carried(candidates: list[Correction], source: str) -> Hypothesis:
    latest = candidates[0]
    # A menu's mnemonic belongs to its own entry, and a catalogue puts one into each label that needs it.
    label, mnemonic = split_mnemonic(latest.target, "_&")
    target = label if mnemonic and mnemonic[0] not in latest.source else latest.target
    carried = transfer_markup(latest.source, target, source)
    flags = carried.flags
    ways = len({wording(target) for target in {correction.target for correction in candidates}})
    if ways > 1 and not latest.segment.is_orphan:
        flags.append(Flag("memory", f"it was corrected in {ways} ways elsewhere, and the latest is used"))
    return Hypothesis(carried.text, 0.0, flags, from_memory=True)
