"""Filling a document's segments from people's corrections, the memory and the engine."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from dragoman.engines.base import DecodeOptions, Speaker
from dragoman.errors import FileError
from dragoman.formats.document import FuzzyMatch, TextUnit
from dragoman.hypothesis import Hypothesis, without_spans
from dragoman.project.characters import Character
from dragoman.project.corrections import Corrections, Followed, Part
from dragoman.project.segment import (
    FROM_CORRECTIONS,
    FROM_MEMORY,
    Author,
    Segment,
    SegmentState,
    digest,
    is_translatable,
)
from dragoman.text.languages import language_name
from dragoman.translate.stage import Context, context_at
from dragoman.translate.translator import Translator
from dragoman.util.progress import hide_progress, track_progress
from dragoman.util.threads import chunk_ranges

OR_FORCE = ", or add --force"
_UNITS_AT_ONCE = 500  # A run can be stopped between two batches.
_FEWEST_FOR_PROGRESS = 200


class _Task(NamedTuple):
    number: int
    unit: TextUnit
    context: Context
    followed: Followed | None
    basis: str

    @property
    def parts(self) -> list[Part]:
        return self.followed.parts if self.followed else [Part(self.unit.source, None)]


class Drafter:
    """The `Fill` of one document."""

    def __init__(
        self, translator: Translator, search: DecodeOptions, cast: Mapping[str, Character], path: Path | None
    ) -> None:
        """With the document's `path`, it refuses one that is in another language."""
        self._translator, self._search, self._cast = translator, search, cast
        self._path = path
        self.maker = digest(
            json.dumps([translator.fingerprint, search.beam, search.temperature, search.seed])
        )
        # If the output changes during the run, it is merged again, and nothing need be translated twice.
        self._done: dict[tuple[int, str, str], Hypothesis] = {}

    def __call__(
        self, units: Sequence[TextUnit], segments: Sequence[Segment], corrections: Corrections
    ) -> list[Segment]:
        tasks = [
            task for task in self._tasks(units, segments, corrections) if _is_due(segments[task.number], task)
        ]
        if self._path and all(segment.author is not Author.MACHINE for segment in segments):
            check_source_language(self._translator, [task.unit.source for task in tasks], self._path)
        self._translate([task for task in tasks if _key(task) not in self._done])
        filled = list(segments)
        for task in tasks:
            filled[task.number] = self._drafted(segments[task.number], task)
        return filled

    def _tasks(
        self, units: Sequence[TextUnit], segments: Sequence[Segment], corrections: Corrections
    ) -> list[_Task]:
        """List the units that neither a person nor the source has translated."""
        texts = [unit.source for unit in units]
        numbers = [
            number
            for number, segment in enumerate(segments)
            if (segment.author is Author.MACHINE or not segment.target) and is_translatable(units[number])
        ]
        contexts = [context_at(texts, at, self._speaker(units[at]), units[at].context) for at in numbers]
        dependencies = self._translator.dependencies([texts[number] for number in numbers], contexts)
        tasks = []
        for number, context, dependency in zip(numbers, contexts, dependencies, strict=True):
            unit = units[number]
            followed = None if unit.source in self._cast else corrections.follow(unit)
            further: list[object] = [dependency, unit.count, context.speaker, self._cast.get(unit.source)]
            if followed:
                corrected = filter(None, (part.corrected for part in followed.parts))
                further += [followed.is_finished, [[part.text, *part.doubts] for part in corrected]]
            basis = digest(self.maker.encode() + msgspec.json.encode(further))
            tasks.append(_Task(number, unit, context, followed, basis))
        return tasks

    def _speaker(self, unit: TextUnit) -> Speaker | None:
        if not unit.speaker:
            return None
        return Speaker(unit.speaker, self._cast.get(unit.speaker, Character("")).gender)

    def _translate(self, tasks: Sequence[_Task]) -> None:
        with (
            track_progress("Translating", len(tasks))
            if len(tasks) > _FEWEST_FOR_PROGRESS
            else hide_progress() as advance
        ):
            for start, stop in chunk_ranges(len(tasks), _UNITS_AT_ONCE):
                search = replace(self._search, seed=self._search.seed + start * 2**32)
                self._translate_batch(tasks[start:stop], search)
                advance(stop - start)

    def _translate_batch(self, tasks: Sequence[_Task], search: DecodeOptions) -> None:
        asked = [
            (part.source, task.context._replace(plural_count=task.unit.count))
            for task in tasks
            for part in task.parts
            if part.corrected is None and task.unit.source not in self._cast
        ]
        texts, contexts = [text for text, _ in asked], [context for _, context in asked]
        answers = (best for best, *_ in self._translator.translate_segments(texts, search, contexts))
        for task in tasks:
            if task.unit.source in self._cast:
                self._done[_key(task)] = Hypothesis(self._cast[task.unit.source].translation, 0.0)
            elif task.followed:
                parts = [part.corrected or next(answers) for part in task.parts]
                self._done[_key(task)] = _joined(task.followed, parts)
            else:
                self._done[_key(task)] = next(answers)

    def _close_match(self, unit: TextUnit, hypothesis: Hypothesis) -> FuzzyMatch | None:
        """Only a catalogue has a place to offer one."""
        memory = self._translator.memory
        return memory.fuzzy_match(unit.source) if memory and unit.key and not hypothesis.from_memory else None

    def _drafted(self, segment: Segment, task: _Task) -> Segment:
        hypothesis, emptied = self._done[_key(task)], segment.emptied()
        if task.followed:
            origin, is_finished = FROM_CORRECTIONS, task.followed.is_finished
        elif hypothesis.from_memory:
            origin, is_finished = (
                FROM_MEMORY,
                task.unit.count is None,
            )  # A memory has two plural forms at most.
        else:
            origin, is_finished = self._translator.name, False
        return msgspec.structs.replace(
            emptied,
            target=hypothesis.text,
            status=SegmentState.FROM_MEMORY if hypothesis.from_memory else SegmentState.DRAFT,
            author=Author.MACHINE,
            origin=origin,
            doubts=tuple(dict.fromkeys(hypothesis.doubts)),
            match=emptied.match or self._close_match(task.unit, hypothesis),
            basis=task.basis,
            failed=hypothesis.failed,
            finished=is_finished and not hypothesis.doubts and not emptied.notices,
        )


def check_source_language(translator: Translator, texts: Sequence[str], path: Path) -> None:
    """Refuse a document that is clearly not in the language that the model reads."""
    language = translator.checker.foreign_language(texts) if texts else None
    if language and translator.source:
        found, wanted = language_name(language), language_name(translator.source)
        raise FileError(
            path, f"seems to be in {found}, and the model reads {wanted}; use another model{OR_FORCE}"
        )


def _key(task: _Task) -> tuple[int, str, str]:
    return task.number, task.unit.source, task.basis


def _is_due(segment: Segment, task: _Task) -> bool:
    if segment.failed or not segment.target:
        return True
    return segment.basis != task.basis and (not segment.pinned or task.followed is not None)


def _joined(followed: Followed, parts: Sequence[Hypothesis]) -> Hypothesis:
    return Hypothesis(
        followed.joined([part.text for part in parts]),
        0.0,
        without_spans(flag for part in parts for flag in part.flags),
        from_memory=all(part.from_memory for part in parts),
        failed=any(part.failed for part in parts),
    )
