"""A command's text: a file if one is named, and otherwise standard input or output."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from dragoman.progress import stage
from dragoman.storage import writing_text
from dragoman.text.lines import read_lines, stream_lines

_STANDARD = Path("-")
_LINES_AT_ONCE = 2000


def line_batches(path: Path | None, encoding: str | None, progress: str | None = None) -> Iterator[list[str]]:
    if path is None or path == _STANDARD:
        yield from stream_lines(sys.stdin.buffer, "standard input", encoding)
        return
    lines = read_lines(path, encoding)
    with stage(progress, len(lines)) if progress else nullcontext(lambda amount: None) as advance:
        for start in range(0, len(lines), _LINES_AT_ONCE):
            yield (batch := lines[start : start + _LINES_AT_ONCE])
            advance(len(batch))


def text_output(path: Path | None) -> AbstractContextManager[TextIO]:
    return nullcontext(sys.stdout) if path is None or path == _STANDARD else writing_text(path)
