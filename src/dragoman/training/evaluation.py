"""Scoring a newly trained engine exactly as `translate` and `score` would."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dragoman.kernels.threads import ranges
from dragoman.metrics.scores import corpus_scores
from dragoman.progress import stage
from dragoman.translation.folder import Evaluation, ModelInfo
from dragoman.translation.translator import Translator, load_engine

_LINES_AT_ONCE = 500


def evaluate(
    info: ModelInfo, files: Path, role: str, sets: Mapping[str, Sequence[tuple[str, str]]], threads: int
) -> list[Evaluation]:
    if not sets:
        return []
    translator = Translator(load_engine(info.engine, files), info.source, info.target, threads)
    evaluations = []
    with stage(f"Scoring on the {role} pairs", sum(map(len, sets.values()))) as advance:
        for name, pairs in sets.items():
            translations: list[str] = []
            for start, stop in ranges(len(pairs), _LINES_AT_ONCE):
                translations += translator.translate([source for source, _ in pairs[start:stop]])
                advance(stop - start)
            references = [target.lower() if info.settings["lowercase"] else target for _, target in pairs]
            evaluations.append(
                Evaluation(name, role, len(pairs), corpus_scores(translations, [references], info.target))
            )
    return evaluations
