"""Scores files of translations against files of references."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dragoman.errors import DragomanError, FileError
from dragoman.metrics.scores import METRICS, Scorer
from dragoman.text.lines import normalise, read_lines

log = logging.getLogger("dragoman")

_TOKENISED = re.compile(r" \.$| , |&apos;|&quot;|@@ |▁")


class System(NamedTuple):
    name: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Comparison:
    segments: int
    systems: list[System]
    signatures: dict[str, str]

    def as_json(self) -> dict[str, object]:
        systems = [system._asdict() for system in self.systems]
        return {"segments": self.segments, "systems": systems, "signatures": self.signatures}

    def as_table(self) -> str:
        rows = [["system", *(METRICS[name].title for name in self.signatures)]]
        rows += [[name, *(f"{score:.2f}" for score in scores.values())] for name, scores in self.systems]
        width = max(len(row[0]) for row in rows)
        table = [name.ljust(width) + "".join(cell.rjust(9) for cell in cells) for name, *cells in rows]
        signatures = [f"{METRICS[name].title}: {signature}" for name, signature in self.signatures.items()]
        return "\n".join([*table, "", f"Segments: {self.segments:,}", *signatures])


def compare_files(
    hypotheses: Sequence[Path],
    references: Sequence[Path],
    metrics: Sequence[str],
    language: str | None,
    encoding: str | None,
) -> Comparison:
    lines = {path: list(map(normalise, read_lines(path, encoding))) for path in [*references, *hypotheses]}
    _refuse_unequal_lengths(lines, references[0])
    reference_sets = [lines[path] for path in references]
    if not any(map(any, reference_sets)):
        raise FileError(references[0], "is empty; --ref needs one translation a line")
    scorer = Scorer(reference_sets, language, metrics)
    _warn_of_missing_references(reference_sets, references[0])
    for path in hypotheses:
        _warn_of_tokenising(path, lines[path], references[0], reference_sets[0])
    systems = [System(str(path), scorer.scores(lines[path])) for path in hypotheses]
    return Comparison(scorer.segments, systems, scorer.signatures)


def _refuse_unequal_lengths(lines: dict[Path, list[str]], reference: Path) -> None:
    for path, texts in lines.items():
        if len(texts) != len(lines[reference]):
            raise DragomanError(
                f"{path} has {len(texts)} lines but {reference} has {len(lines[reference])}; "
                "each needs one line for each segment, with none blank at the end"
            )


def _warn_of_missing_references(sets: list[list[str]], path: Path) -> None:
    missing = [number for number, texts in enumerate(zip(*sets, strict=True), 1) if not any(texts)]
    if missing:
        others = f", as are {len(missing) - 1:,} more" if len(missing) > 1 else ""
        log.warning(
            f"{path} line {missing[0]} is empty{others}. "
            "Words without a reference count against BLEU, and chrF++ ignores them."
        )


def _warn_of_tokenising(path: Path, lines: list[str], reference: Path, reference_lines: list[str]) -> None:
    tokenised = _looks_tokenised(lines)
    if tokenised != _looks_tokenised(reference_lines):
        odd, other = (path, reference) if tokenised else (reference, path)
        log.warning(f"{odd} looks tokenised and {other} does not, which lowers the scores; detokenise it.")
    elif tokenised:
        log.warning(f"{path} and {reference} look tokenised; such scores do not compare with published ones.")


def _looks_tokenised(lines: list[str]) -> bool:
    return sum(bool(_TOKENISED.search(line)) for line in lines) > len(lines) / 3
