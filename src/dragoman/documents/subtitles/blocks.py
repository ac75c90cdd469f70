"""Cues as SRT and WebVTT have them: a timing line, then text up to a blank line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.source import Line, Source
from dragoman.documents.subtitles.cues import seconds
from dragoman.errors import FileError

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,:][0-9]{1,4})?"
TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")


class Block(NamedTuple):
    lines: list[Line]  # without its number and timing
    times: tuple[float, float] | None


def read_blocks(source: Source) -> Iterator[Block]:
    lines: list[Line] = []
    times = None
    for line in [*source.lines(), Line(0, 0, "")]:
        if timing := TIMING.fullmatch(line.text):
            if lines and (lines[-1].text.strip("\ufeff \t").isdecimal() or not times):
                lines.pop()  # It names the cue.
            if lines:
                yield Block(lines, times)
            lines, times = [], (seconds(timing[1]), seconds(timing[2]))
        elif line.text.strip("\x1a\0 \t"):
            lines.append(line)
        else:
            if lines:
                yield Block(lines, times)
            lines, times = [], None


def bad_timing(source: Source, block: Block, example: str) -> FileError:
    line = block.lines[len(block.lines) > 1 and block.lines[0].text.strip().isdecimal()]
    return FileError(source.path, f"a cue needs a timing line here, such as {example}; mend it", line.number)
