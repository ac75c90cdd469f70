"""Filling a document's segments from people's corrections, the memory and the engine."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from dragoman.engines.base import DecodeOptions, Speaker
from dragoman.errors import FileError
from dragoman.formats.document import BilingualDocument, Document, FuzzyMatch, TextUnit
from dragoman.hypothesis import Hypothesis, joint_confidence, without_spans
from dragoman.project.characters import Character
from dragoman.project.corrections import CorrectedUnit, Corrections, UnitPart
from dragoman.project.plan import languages_differ
from dragoman.project.segment import (
    FROM_CORRECTIONS,
    FROM_MEMORY,
    Author,
    Segment,
    SegmentState,
    Sentence,
    digest,
    is_translatable,
)
from dragoman.project.sentences import as_sentence, join_sentences
from dragoman.text.languages import language_name
from dragoman.translate.stage import Context, context_at
from dragoman.translate.translator import Translator
from dragoman.util.options import option
from dragoman.util.progress import hide_progress, track_progress
from dragoman.util.threads import chunk_ranges

_BATCH_SIZE = 500  # A run can be stopped between two batches.
_MIN_TASKS_FOR_PROGRESS = 200


class _Task(NamedTuple):
    """A unit that a machine may translate."""

    segment_index: int
    unit: TextUnit
    context: Context
    corrected_unit: CorrectedUnit | None
    basis: str

    @property
    def parts(self) -> list[UnitPart]:
        return self.corrected_unit.parts if self.corrected_unit else [UnitPart(self.unit.source, None)]


class TranslationFiller:
    """The `Fill` that gives one document's segments to a translator."""

    def __init__(
        self, translator: Translator, options: DecodeOptions, cast: Mapping[str, Character], path: Path | None
    ) -> None:
        """With the document's `path`, it refuses one that is in another language."""
        self._translator = self._without_corrections = translator
        self._options = replace(options, confidence=True)
        self._cast = cast
        self._path = path
        self.maker = digest(
            json.dumps([translator.fingerprint, options.beam, options.temperature, options.seed])
        )
        # If the output changes during the run, it is merged again, and nothing need be translated twice.
        self._translations: dict[tuple[int, str, str], Hypothesis] = {}

    def __call__(
        self, units: Sequence[TextUnit], segments: Sequence[Segment], corrections: Corrections
    ) -> list[Segment]:
        """Translate the segments that have no translation, or a machine's that is out of date."""
        translator = self._without_corrections
        examples = corrections.examples() if translator.capabilities.examples else None
        self._translator = translator.with_examples(examples) if examples else translator
        tasks = [
            task
            for task in self._tasks(units, segments, corrections)
            if _needs_translation(segments[task.segment_index], task)
        ]
        if self._path and all(segment.author is not Author.MACHINE for segment in segments):
            check_source_language(self._translator, [task.unit.source for task in tasks], self._path)
        return self._fill_sentences(units, self._fill_tasks(segments, tasks), corrections)

    def _fill_tasks(self, segments: Sequence[Segment], tasks: Sequence[_Task]) -> list[Segment]:
        self._translate([task for task in tasks if _task_key(task) not in self._translations])
        filled = list(segments)
        for task in tasks:
            filled[task.segment_index] = self._fill_segment(segments[task.segment_index], task)
        return filled

    def _fill_sentences(
        self, units: Sequence[TextUnit], segments: list[Segment], corrections: Corrections
    ) -> list[Segment]:
        """Draft the machine's sentences in the segments of which a person did only a part in the editor."""
        places = [
            (index, number)
            for index, segment in enumerate(segments)
            for number, sentence in enumerate(segment.sentences if segment.author is Author.PERSON else ())
            if sentence.is_machine_work
        ]
        parts = []
        for index, number in places:
            sentence = segments[index].sentences[number]
            parts.append(
                replace(units[index], source=units[index].source[sentence.start : sentence.end], key="")
            )
        blanks = [Segment(key="").for_unit(part) for part in parts]
        tasks = [
            task
            for task in self._tasks(parts, blanks, corrections)
            if _sentence_at(segments, places[task.segment_index]).basis != task.basis
        ]
        drafts = self._fill_tasks(blanks, tasks)
        for task in tasks:
            index, number = places[task.segment_index]
            sentences = list(segments[index].sentences)
            sentences[number] = as_sentence(drafts[task.segment_index], sentences[number])
            segments[index] = join_sentences(segments[index], sentences)
        return segments

    def _tasks(
        self, units: Sequence[TextUnit], segments: Sequence[Segment], corrections: Corrections
    ) -> list[_Task]:
        """List the units that neither a person nor the source has translated."""
        texts = [unit.source for unit in units]
        indices = []
        contexts = []
        for index, segment in enumerate(segments):
            unit = units[index]
            if (segment.author is Author.MACHINE or not segment.target) and is_translatable(unit):
                indices.append(index)
                contexts.append(context_at(texts, index, self._speaker(unit), unit.context))
        dependencies = self._translator.dependencies([texts[index] for index in indices], contexts)
        tasks = []
        for index, context, dependency in zip(indices, contexts, dependencies, strict=True):
            unit = units[index]
            corrected_unit = None if unit.source in self._cast else corrections.apply(unit)
            basis = self._basis(unit, context, dependency, corrected_unit)
            tasks.append(_Task(index, unit, context, corrected_unit, basis))
        return tasks

    def _basis(
        self, unit: TextUnit, context: Context, dependency: str, corrected_unit: CorrectedUnit | None
    ) -> str:
        """Digest all that a translation depends on. Records store this, so a change retranslates them all."""
        fields: list[object] = [dependency, unit.count, context.speaker, self._cast.get(unit.source)]
        if corrected_unit:
            hypotheses = [part.corrected for part in corrected_unit.parts if part.corrected]
            fields.append(corrected_unit.is_finished)
            fields.append([[hypothesis.text, *hypothesis.doubts] for hypothesis in hypotheses])
        return digest(self.maker.encode() + msgspec.json.encode(fields))

    def _speaker(self, unit: TextUnit) -> Speaker | None:
        if not unit.speaker:
            return None
        return Speaker(unit.speaker, self._cast.get(unit.speaker, Character("")).gender)

    def _translate(self, tasks: Sequence[_Task]) -> None:
        is_long = len(tasks) > _MIN_TASKS_FOR_PROGRESS
        progress = track_progress("Translating", len(tasks)) if is_long else hide_progress()
        with progress as advance:
            for start, stop in chunk_ranges(len(tasks), _BATCH_SIZE):
                options = replace(self._options, seed=self._options.seed + start * 2**32)
                self._translate_batch(tasks[start:stop], options)
                advance(stop - start)

    def _translate_batch(self, tasks: Sequence[_Task], options: DecodeOptions) -> None:
        texts = []
        contexts = []
        for task in tasks:
            for part in task.parts:
                if part.corrected is None and task.unit.source not in self._cast:
                    texts.append(part.source)
                    contexts.append(task.context._replace(plural_count=task.unit.count))
        answers = (best for best, *_ in self._translator.translate_segments(texts, options, contexts))
        for task in tasks:
            if task.unit.source in self._cast:
                self._translations[_task_key(task)] = Hypothesis(
                    self._cast[task.unit.source].translation, 0.0
                )
            elif task.corrected_unit:
                parts = [part.corrected or next(answers) for part in task.parts]
                self._translations[_task_key(task)] = _join_parts(task.corrected_unit, parts)
            else:
                self._translations[_task_key(task)] = next(answers)

    def _fuzzy_match(self, unit: TextUnit, hypothesis: Hypothesis) -> FuzzyMatch | None:
        """Return the memory's best fuzzy match for a unit of a catalogue, which alone can offer one."""
        memory = self._translator.memory
        return memory.fuzzy_match(unit.source) if memory and unit.key and not hypothesis.from_memory else None

    def _fill_segment(self, segment: Segment, task: _Task) -> Segment:
        hypothesis = self._translations[_task_key(task)]
        emptied = segment.without_translation()
        if task.corrected_unit:
            origin = FROM_CORRECTIONS
            is_finished = task.corrected_unit.is_finished
        elif hypothesis.from_memory:
            origin = FROM_MEMORY
            is_finished = task.unit.count is None  # A memory has two plural forms at most.
        else:
            origin = self._translator.name
            is_finished = False
        return msgspec.structs.replace(
            emptied,
            target=hypothesis.text,
            status=SegmentState.FROM_MEMORY if hypothesis.from_memory else SegmentState.DRAFT,
            author=Author.MACHINE,
            origin=origin,
            doubts=tuple(dict.fromkeys(hypothesis.doubts)),
            match=emptied.match or self._fuzzy_match(task.unit, hypothesis),
            basis=task.basis,
            failed=hypothesis.failed,
            confidence=None if hypothesis.confidence is None else round(hypothesis.confidence, 3),
            finished=is_finished and not hypothesis.doubts and not emptied.notices,
        )


def check_declared_language(translator: Translator, document: Document) -> None:
    """Refuse a catalogue that names another source language than the model's."""
    declared = document.languages[0] if isinstance(document, BilingualDocument) else None
    if languages_differ(declared, translator.source):
        problem = f"is in {declared}, and the model translates {translator.source}"
        raise FileError(document.source.path, f"{problem}; use another")


def check_source_language(translator: Translator, texts: Sequence[str], path: Path) -> None:
    """Refuse a document that is clearly not in the language that the model reads."""
    language = translator.checker.foreign_language(texts) if texts else None
    if language and translator.source:
        expected = language_name(translator.source)
        problem = f"seems to be in {language_name(language)}, and the model reads {expected}"
        raise FileError(path, f"{problem}; use another model{force_hint()}")


def force_hint() -> str:
    """Return the end of the error about a wrong language, which the server takes off for its clients."""
    return f", or add {option('--force', True)}"


def _sentence_at(segments: Sequence[Segment], place: tuple[int, int]) -> Sentence:
    index, number = place
    return segments[index].sentences[number]


def _task_key(task: _Task) -> tuple[int, str, str]:
    return task.segment_index, task.unit.source, task.basis


def _needs_translation(segment: Segment, task: _Task) -> bool:
    if segment.failed or not segment.target:
        return True
    return segment.basis != task.basis and (not segment.pinned or task.corrected_unit is not None)


def _join_parts(corrected_unit: CorrectedUnit, parts: Sequence[Hypothesis]) -> Hypothesis:
    return Hypothesis(
        corrected_unit.join([part.text for part in parts]),
        0.0,
        without_spans(flag for part in parts for flag in part.flags),
        from_memory=all(part.from_memory for part in parts),
        failed=any(part.failed for part in parts),
        confidence=joint_confidence(parts),
    )
