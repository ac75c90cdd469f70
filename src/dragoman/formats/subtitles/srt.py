"""SubRip. Its tags, such as `<i>`, are protected as they are in any text."""

import re
from collections.abc import Iterator

from dragoman.formats.inline import NativeCode, build_fragment
from dragoman.formats.subtitles.blocks import bad_timing, read_blocks
from dragoman.formats.subtitles.cues import Cue, SubtitleDocument

_OVERRIDE = re.compile(r"(\{\\[^{}\n]*\})")
_TIMESTAMP = re.compile(r"\d:\d+:(?=\d+[.,]\d)")


class SrtDocument(SubtitleDocument):
    def read_cues(self) -> Iterator[Cue]:
        times = None
        for block in read_blocks(self.source):
            lines = block.lines
            # Text after a blank line still belongs to the cue before it, unless it tries to be a cue itself.
            times = block.times or times
            if not times or (not block.times and block.is_broken_cue()):
                raise bad_timing(self.source, block, "00:00:01,000 --> 00:00:02,500")
            if not lines:
                continue
            parts = _OVERRIDE.split("\n".join(line.text for line in lines))
            place = build_fragment(
                NativeCode("lone", "m", at, part, part) if at % 2 else part for at, part in enumerate(parts)
            )
            yield Cue(lines[0].number, lines[0].start, lines[-1].end, *times, place)

    def escape(self, text: str) -> str:
        # The format has no escapes, so what it would act on gets a look-alike.
        text = (
            _TIMESTAMP.sub("\\g<0>\u2060", text)
            if len(_TIMESTAMP.findall(text)) > 1 or "-->" in text
            else text
        )
        return text.replace("-->", "→").replace("{\\", "{\u2060\\").replace("\n", self.source.newline)
