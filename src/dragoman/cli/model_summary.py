"""The summary of a model that `train`, `info` and `import` print."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dragoman.cli.console import print_json
from dragoman.metrics.registry import METRICS
from dragoman.models.folder import REPORT_FILE, Evaluation, ModelInfo

_LABEL_WIDTH = 10
_TEXT_WIDTH = 70


def print_model_summary(folder: Path, info: ModelInfo, as_json: bool) -> None:
    """Print a model's languages, engine, settings, data and scores."""
    size = sum(info.files.values())
    if as_json:
        record = msgspec.to_builtins(info)
        del record["files"], record["digests"]
        print_json({"model": str(folder), **record, "bytes": size})
        return
    languages = f"{info.source} to {info.target}" if info.source else "languages unknown"
    _print_section("Model", [f"{folder}: {languages}, {info.engine} engine, {size / 1e6:,.1f} MB"])
    for label, lines in _list_sections(info):
        _print_section(label, lines)
    if (folder / REPORT_FILE).is_file():
        _print_section("Report", [str(folder / REPORT_FILE)])


def _print_section(label: str, lines: list[str]) -> None:
    for index, line in enumerate(lines):
        print(f"{label if index == 0 else '':<{_LABEL_WIDTH}}{line}")


def _list_sections(info: ModelInfo) -> Iterator[tuple[str, list[str]]]:
    if info.built_on:
        licence = (
            f"licence {info.built_on.licence}" if info.built_on.licence else "see its page for the licence"
        )
        yield "Base", [f"{info.built_on.name} ({licence})"]
    if info.choice:
        yield "Choice", textwrap.wrap(info.choice, _TEXT_WIDTH)
    settings = [f"{key}={str(value).lower()}" for key, value in info.settings.items() if value is not None]
    yield "Settings", textwrap.wrap(" ".join(settings), _TEXT_WIDTH, break_on_hyphens=False)
    if info.teacher:
        relation = "and" if info.teacher.originals else "in place of"
        yield "Teacher", [f"its translations {relation} the corpus's own"]
    if data := info.data:
        counts = f"{data.read:,} read, {data.trained_on:,} trained on, {data.set_aside:,} set aside"
        if data.mono_lines:
            counts += f"; {data.mono_lines:,} lines of --mono"
        yield "Pairs", [counts]
        yield "Dropped", [f"{count:,} {reason}" for reason, count in data.dropped.items()]
    case = ", lower-cased" if info.settings.get("lowercase") else ""
    for evaluation in info.evaluations:
        lines = [f"{_format_scores(evaluation)}  ({evaluation.segments:,} pairs{case}, {evaluation.name})"]
        lines += [f"{_format_scores(other)}  ({name})" for name, other in info.baselines_on(evaluation)]
        yield evaluation.role.title(), lines


def _format_scores(evaluation: Evaluation) -> str:
    return "  ".join(
        f"{METRICS[name].title if name in METRICS else name} {score:.2f}"
        for name, score in evaluation.scores.items()
    )
