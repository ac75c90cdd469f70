"""SubRip. Its tags, such as `<i>`, are protected as they are in any text."""

import re
from collections.abc import Iterator

from typing_extensions import override

from dragoman.formats.inline import NativeCode, build_fragment
from dragoman.formats.subtitles.blocks import read_cue_blocks, timing_error
from dragoman.formats.subtitles.cues import Cue, SubtitleDocument

_OVERRIDE = re.compile(r"(\{\\[^{}\n]*\})")
_TIMESTAMP = re.compile(r"\d:\d+:(?=\d+[.,]\d)")


class SrtDocument(SubtitleDocument):
    """An SRT file. Override codes such as `{\\an8}` become numbered tags."""

    @override
    def read_cues(self) -> Iterator[Cue]:
        times = None
        for block in read_cue_blocks(self.source):
            lines = block.lines
            # Text after a blank line still belongs to the cue before it, unless it tries to be a cue itself.
            times = block.times or times
            if not times or (not block.times and block.is_broken_cue()):
                raise timing_error(self.source, block, "00:00:01,000 --> 00:00:02,500")
            if lines:
                fragment = build_fragment(_parse_text("\n".join(line.text for line in lines)))
                yield Cue(lines[0].number, lines[0].start, lines[-1].end, *times, fragment)

    @override
    def escape(self, text: str) -> str:
        # The format has no escapes, so what it would act on gets a look-alike or an invisible joiner.
        if len(_TIMESTAMP.findall(text)) > 1 or "-->" in text:
            text = _TIMESTAMP.sub("\\g<0>\u2060", text)
        return text.replace("-->", "→").replace("{\\", "{\u2060\\").replace("\n", self.source.newline)


def _parse_text(text: str) -> Iterator[str | NativeCode]:
    for index, piece in enumerate(_OVERRIDE.split(text)):
        is_override = index % 2 == 1
        yield NativeCode("lone", "m", index, piece, piece) if is_override else piece
