"""People's corrections, sentence by sentence, and where else those sentences stand."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from dragoman.formats.document import Unit
from dragoman.formats.mnemonics import split_mnemonic
from dragoman.hypothesis import Flag, Hypothesis
from dragoman.markup.transfer import carry
from dragoman.project.segment import Author, Segment, State
from dragoman.project.sentences import align, split, wording
from dragoman.text.script import LETTER_WORD, count_words, ends_sentence, takes_no_space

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
    if segment.author is not Author.PERSON or segment.status is State.DRAFT:
        return []
    source, target = split(segment.source, languages[0]), split(segment.target, languages[1])
    if not source.spans or not target.spans:
        return []
    draft = split(segment.draft, languages[1]).texts
    untouched = set() if segment.status is State.APPROVED else {*draft, segment.draft}
    sentences = source.texts
    return [
        Correction(
            tuple(map(wording, sentences[slice(*bead.source)])),
            source.between(*bead.source),
            target.between(*bead.target),
            segment,
        )
        for bead in align(sentences, target.texts, draft)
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

    def follow(self, unit: Unit) -> Followed | None:
        """Find the sentences of a unit that were corrected elsewhere."""
        if not self._index or self._telltales.isdisjoint(LETTER_WORD.findall(wording(unit.source))):
            return None
        sentences = split(unit.source, self.languages[0])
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

    def _runs(self, wordings: list[str], unit: Unit) -> Iterator[tuple[int, int, list[Correction]]]:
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

    def _candidates(self, wordings: list[str], index: int, unit: Unit) -> list[Correction]:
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


def _is_same_message(correction: Correction, unit: Unit) -> bool:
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
    carried = carry(latest.source, target, source)
    flags = carried.flags
    ways = len({wording(target) for target in {correction.target for correction in candidates}})
    if ways > 1 and not latest.segment.is_orphan:
        flags.append(Flag("memory", f"it was corrected in {ways} ways elsewhere, and the latest is used"))
    return Hypothesis(carried.text, 0.0, flags, from_memory=True)
