"""Cues as SRT and WebVTT have them: a timing line, then text up to a blank line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.source import SourceFile, SourceLine
from dragoman.formats.subtitles.cues import seconds

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,:][0-9]{1,4})?"
TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_LIKE_A_TIMING = re.compile(r"\s*\d+:\d\S*\s*[-–—=]*>|\s*\d+:\d+:\d+[.,]|.{0,20}-->\s*\d+:")


class Block(NamedTuple):
    lines: list[SourceLine]  # without its number and timing; a cue may have none
    times: tuple[float, float] | None
    follows_spaces: bool = False  # Only lines of spaces part it from the block before.

    def is_broken_cue(self) -> bool:
        """Tell whether a block without times tries to be a cue of its own."""
        is_numbered = self.lines[0].text.strip().isdecimal()
        return is_numbered or any(_LIKE_A_TIMING.match(line.text) for line in self.lines)


def read_blocks(source: SourceFile) -> Iterator[Block]:
    """Cut a file at its blank lines and before its timings."""
    block = Block([], None)
    for line in [*source.lines(), SourceLine(0, 0, "")]:
        timing = TIMING.fullmatch(line.text)
        if not timing and line.text.strip("\x1a\0 \t"):
            block.lines.append(line)
            continue
        if (
            timing
            and block.lines
            and (block.lines[-1].text.strip("\ufeff \t").isdecimal() or not block.times)
        ):
            block.lines.pop()  # It names the cue.
        has_content = bool(block.lines or block.times)
        if has_content:
            yield block
        if timing:
            block = Block([], (seconds(timing[1]), seconds(timing[2])))
        else:
            block = Block([], None, bool(line.text) and (has_content or block.follows_spaces))


def bad_timing(source: SourceFile, block: Block, example: str) -> FileError:
    line = block.lines[len(block.lines) > 1 and block.lines[0].text.strip().isdecimal()]
    return FileError(source.path, f"a cue needs a timing line here, such as {example}; mend it", line.number)
