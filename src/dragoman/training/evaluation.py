"""Scoring a newly trained engine exactly as `translate` and `score` would."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dragoman.corpus.prepare import PreparedData
from dragoman.engines.base import DecodeOptions, LoadOptions
from dragoman.hypothesis import Hypothesis
from dragoman.metrics.comparison import Comparison
from dragoman.metrics.evaluation_set import EvaluationSet
from dragoman.metrics.tokenisation import MetricOptions
from dragoman.models.folder import Calibration, Evaluation, ModelInfo
from dragoman.models.ref import load_engine
from dragoman.text.lines import normalise
from dragoman.text.script import count_words
from dragoman.translate.confidence import fit_calibration
from dragoman.translate.translator import Translator
from dragoman.util.progress import hide_progress, track_progress
from dragoman.util.threads import chunk_ranges, in_background

_LINES_PER_CHUNK = 2000


class HeldOut(NamedTuple):
    """A dev or test set."""

    name: str
    role: str  # "dev" or "test"
    pairs: Sequence[tuple[str, str]]


class HeldOutResult(NamedTuple):
    """A model's scores on one set: as `model.json` stores them, and with the details for the report."""

    evaluation: Evaluation
    comparison: Comparison
    calibration: Calibration | None  # It is fitted on a dev set only.


def held_out_sets(data: PreparedData, dev_name: str) -> list[HeldOut]:
    """Return the dev set, if there is one, and then the test sets."""
    dev = [HeldOut(dev_name, "dev", data.dev)] if data.dev else []
    return dev + [HeldOut(name, "test", pairs) for name, pairs in data.tests.items()]


def with_role(sets: Sequence[HeldOut], role: str) -> list[HeldOut]:
    """Return the sets whose role is "dev", or those whose role is "test"."""
    return [held_out for held_out in sets if held_out.role == role]


def count_source_words(sets: Sequence[HeldOut]) -> int:
    """Return how many words must be translated to score a model on these sets."""
    return sum(count_words(source) for held_out in sets for source, _ in held_out.pairs)


def evaluate(info: ModelInfo, files: Path, sets: Sequence[HeldOut], threads: int) -> list[HeldOutResult]:
    """Load the engine in `files`, and score its translations of each set."""
    engine = load_engine(info.engine, files, LoadOptions(threads, source=info.source, target=info.target))
    translator = Translator(engine, info.source, info.target, threads)
    pending = []
    with ExitStack() as background:  # One set is scored while the next is translated.
        for held_out in sets:
            translations: list[Hypothesis] = []
            options = DecodeOptions(confidence=held_out.role == "dev")
            with track_progress(f"Scoring on the {held_out.role} pairs", len(held_out.pairs)) as advance:
                for start, stop in chunk_ranges(len(held_out.pairs), _LINES_PER_CHUNK):
                    sources = [normalise(source) for source, _ in held_out.pairs[start:stop]]
                    translations += [best for best, *_ in translator.translate_segments(sources, options)]
                    advance(stop - start)
            scoring = in_background(partial(_score, info, held_out, translations), threads)
            pending.append(background.enter_context(scoring))
    return [wait_for_result() for wait_for_result in pending]


def _score(info: ModelInfo, held_out: HeldOut, hypotheses: list[Hypothesis]) -> HeldOutResult:
    translations = [hypothesis.text for hypothesis in hypotheses]
    sources = [source for source, _ in held_out.pairs]
    references = [target.lower() if info.settings["lowercase"] else target for _, target in held_out.pairs]
    texts = EvaluationSet({"Model": list(map(normalise, translations))}, {"reference": references}, sources)
    with hide_progress():  # It runs beside the next stage.
        comparison = Comparison(texts, MetricOptions(info.target))
    evaluation = Evaluation(held_out.name, held_out.role, len(references), comparison.scores)
    scores = [(score or 0) / 100 for score in comparison.systems[0].sentence_scores["chrf++"]]
    return HeldOutResult(evaluation, comparison, fit_calibration(hypotheses, references, scores))
