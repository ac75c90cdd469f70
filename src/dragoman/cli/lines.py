"""A command's text: a file if one is named, and otherwise standard input or output."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from dragoman.text.lines import read_lines, stream_lines
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_text_file

_STANDARD = Path("-")


def line_batches(
    path: Path | None, encoding: str | None, most: int = 2000, progress: str | None = None
) -> Iterator[list[str]]:
    if path is None or path == _STANDARD:
        for arrived in stream_lines(sys.stdin.buffer, "standard input", encoding):
            yield from _batches(arrived, most)
        return
    lines = read_lines(path, encoding)
    with track_progress(progress, len(lines)) if progress else nullcontext(lambda amount: None) as advance:
        for batch in _batches(lines, most):
            yield batch
            advance(len(batch))


def _batches(lines: list[str], most: int) -> Iterator[list[str]]:
    return (lines[start : start + most] for start in range(0, len(lines), most))


def text_output(path: Path | None) -> AbstractContextManager[TextIO]:
    return nullcontext(sys.stdout) if path is None or path == _STANDARD else atomic_text_file(path)
