"""A model's description, for people."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import msgspec

from dragoman.cli.output import print_json
from dragoman.metrics.registry import METRICS
from dragoman.models.folder import REPORT_FILE, ModelInfo


def print_model(folder: Path, info: ModelInfo, as_json: bool) -> None:
    size = sum(info.files.values())
    if as_json:
        record = {
            key: value for key, value in msgspec.to_builtins(info).items() if key not in ("files", "digests")
        }
        print_json({"model": str(folder), **record, "bytes": size})
        return
    languages = f"{info.source} to {info.target}" if info.source else "languages unknown"
    print(f"{'Model':<10}{folder}: {languages}, {info.engine} engine, {size / 1e6:,.1f} MB")
    for label, text in _details(info):
        print(f"{label:<10}{text}")
    if (folder / REPORT_FILE).is_file():
        print(f"{'Report':<10}{folder / REPORT_FILE}")


def _details(info: ModelInfo) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(textwrap.wrap(info.choice or "", 70)):
        yield "" if number else "Choice", line
    if info.settings:
        settings = " ".join(
            f"{key}={str(value).lower()}" for key, value in info.settings.items() if value is not None
        )
        for number, line in enumerate(textwrap.wrap(settings, 70, break_on_hyphens=False)):
            yield "" if number else "Settings", line
    if info.teacher:
        yield (
            "Teacher",
            f"its translations {'and' if info.teacher.originals else 'in place of'} the corpus's own",
        )
    if data := info.data:
        mono = f"; {data.mono_lines:,} lines of --mono" if data.mono_lines else ""
        yield (
            "Pairs",
            f"{data.read:,} read, {data.trained_on:,} trained on, {data.set_aside:,} set aside{mono}",
        )
        for number, (reason, count) in enumerate(data.dropped.items()):
            yield "" if number else "Dropped", f"{count:,} {reason}"
    for found in info.evaluations:
        scores = "  ".join(
            f"{METRICS[name].title if name in METRICS else name} {score:.2f}"
            for name, score in found.scores.items()
        )
        lowered = ", lower-cased" if info.settings.get("lowercase") else ""
        yield found.role.title(), f"{scores}  ({found.segments:,} pairs{lowered}, {found.name})"
