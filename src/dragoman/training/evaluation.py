"""Scoring a newly trained engine exactly as `translate` and `score` would."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dragoman.kernels.threads import meanwhile, ranges
from dragoman.metrics.scores import Scorer
from dragoman.progress import Advance, stage
from dragoman.translation.folder import Evaluation, ModelInfo
from dragoman.translation.translator import Translator, load_engine

_LINES_AT_ONCE = 500


def evaluate(
    info: ModelInfo, files: Path, role: str, sets: Mapping[str, Sequence[tuple[str, str]]], threads: int
) -> list[Evaluation]:
    if not sets:
        return []
    translator = Translator(load_engine(info.engine, files), info.source, info.target, threads)
    with stage(f"Scoring on the {role} pairs", sum(map(len, sets.values()))) as advance:
        return [
            Evaluation(name, role, len(pairs), _score(translator, pairs, info, threads, advance))
            for name, pairs in sets.items()
        ]


def _score(
    translator: Translator, pairs: Sequence[tuple[str, str]], info: ModelInfo, threads: int, advance: Advance
) -> dict[str, float]:
    references = [target.lower() if info.settings["lowercase"] else target for _, target in pairs]
    translations: list[str] = []
    with meanwhile(lambda: Scorer([references], info.target), threads) as scorer:
        for start, stop in ranges(len(pairs), _LINES_AT_ONCE):
            translations += translator.translate([source for source, _ in pairs[start:stop]])
            advance(stop - start)
    return scorer().scores(translations)
