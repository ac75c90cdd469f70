"""A command's lines of text: in a file if one is named, and otherwise on standard input or output."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from dragoman.cli.options import STANDARD_STREAM
from dragoman.text.lines import read_lines, stream_lines
from dragoman.util.progress import track_progress
from dragoman.util.storage import atomic_text_file


def read_line_batches(
    path: Path | None, encoding: str | None, batch_size: int = 2000, progress_title: str | None = None
) -> Iterator[list[str]]:
    """Yield lines in batches. Lines on standard input come as they arrive, so their batches may be short."""
    if path is None or path == STANDARD_STREAM:
        for lines in stream_lines(sys.stdin.buffer, "standard input", encoding):
            yield from _split_into_batches(lines, batch_size)
        return
    lines = read_lines(path, encoding)
    if progress_title is None:
        yield from _split_into_batches(lines, batch_size)
        return
    with track_progress(progress_title, len(lines)) as advance:
        for batch in _split_into_batches(lines, batch_size):
            yield batch
            advance(len(batch))


def open_text_output(path: Path | None) -> AbstractContextManager[TextIO]:
    """Open standard output, or a file that takes its name only once it is complete."""
    if path is None or path == STANDARD_STREAM:
        return nullcontext(sys.stdout)
    return atomic_text_file(path)


def _split_into_batches(lines: list[str], size: int) -> Iterator[list[str]]:
    return (lines[start : start + size] for start in range(0, len(lines), size))
