"""Cues as SRT and WebVTT have them: a timing line, then text up to a blank line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.errors import FileError
from dragoman.formats.source import SourceFile, SourceLine
from dragoman.formats.subtitles.cues import parse_timestamp

_TIME = r"(?:[0-9]{1,4}:)?[0-9]{1,2}:[0-9]{1,2}(?:[.,:][0-9]{1,4})?"
_TIMING = re.compile(rf"\s*({_TIME})\s*-->\s*({_TIME})(?:\s.*)?")
_LIKE_A_TIMING = re.compile(r"\s*\d+:\d\S*\s*[-–—=]*>|\s*\d+:\d+:\d+[.,]|.{0,20}-->\s*\d+:")


class CueBlock(NamedTuple):
    """The lines between two blank ones. With `times`, in seconds, they are a cue."""

    lines: list[SourceLine]  # without its number and timing; a cue may have none
    times: tuple[float, float] | None
    follows_spaces: bool = False  # Only lines of spaces separate it from the block before.

    def is_broken_cue(self) -> bool:
        """Tell whether a block without times was meant to be a cue of its own."""
        is_numbered = self.lines[0].text.strip().isdecimal()
        return is_numbered or any(_LIKE_A_TIMING.match(line.text) for line in self.lines)


def read_cue_blocks(source: SourceFile) -> Iterator[CueBlock]:
    """Split a file at its blank lines and before its timings."""
    block = CueBlock([], None)
    final_blank_line = SourceLine(0, 0, "")
    for line in [*source.lines(), final_blank_line]:
        timing = _TIMING.fullmatch(line.text)
        if not timing and line.text.strip("\x1a\0 \t"):
            block.lines.append(line)
            continue
        if timing and _ends_with_identifier(block):
            block.lines.pop()
        has_content = bool(block.lines or block.times)
        if has_content:
            yield block
        if timing:
            block = CueBlock([], (parse_timestamp(timing[1]), parse_timestamp(timing[2])))
        else:
            follows_spaces = bool(line.text) and (has_content or block.follows_spaces)
            block = CueBlock([], None, follows_spaces)


def _ends_with_identifier(block: CueBlock) -> bool:
    """Tell whether a block's last line is the number or name of the cue whose timing comes next."""
    if not block.lines:
        return False
    return not block.times or block.lines[-1].text.strip("\ufeff \t").isdecimal()


def timing_error(source: SourceFile, block: CueBlock, example: str) -> FileError:
    """Return the error for a block that lacks its timing. It points at the line where that belongs."""
    line = block.lines[0]
    if len(block.lines) > 1 and line.text.strip().isdecimal():
        line = block.lines[1]
    return FileError(source.path, f"a cue needs a timing line here, such as {example}; mend it", line.number)
