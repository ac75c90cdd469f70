"""Advanced SubStation Alpha, and SubStation Alpha before it."""

import re
from collections.abc import Iterator

from typing_extensions import override

from dragoman.errors import FileError
from dragoman.formats.inline import NativeCode, build_fragment
from dragoman.formats.source import SourceLine
from dragoman.formats.subtitles.cues import Cue, SubtitleDocument, parse_timestamp
from dragoman.util.options import option

_USUAL_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
_TIME = re.compile(r"[0-9]{1,4}:[0-9]{1,2}:[0-9]{1,2}[.:][0-9]{1,4}")
_OVERRIDE = re.compile(r"(\{[^{}]*\}|\\n)")
_DRAWING = re.compile(r"\\p(\d+)")
_STYLE_SWITCH = re.compile(r"\{\\([ibus])([01]?)\}")
# The format has no escapes that every player knows, so what it would act on gets a look-alike.
_ESCAPES = str.maketrans({"{": "｛", "}": "｝", "\\": "\\\u2060", "\n": "\\N", "\xa0": "\\h"})


class AssDocument(SubtitleDocument):
    """An ASS or SSA file, of which the text of each Dialogue line is translated."""

    player_wraps_lines = True

    @override
    def read_cues(self) -> Iterator[Cue]:
        section = ""
        fields = _USUAL_FIELDS
        has_events = False
        for line in self.source.lines():
            keyword, _, rest = line.text.strip().lower().partition(":")
            if keyword.startswith("[") and keyword.endswith("]"):
                section = keyword
                if section == "[events]":
                    has_events = True
            elif section == "[events]" and keyword == "format":
                fields = [field.strip() for field in rest.split(",")]
            elif section == "[events]" and keyword == "dialogue":
                cue = self._read_cue(line, fields)
                if cue:
                    yield cue
        if not has_events:
            problem = f"has no [Events] section; check the file, or name its {option('--format')}"
            raise FileError(self.source.path, problem, 1)

    def _read_cue(self, line: SourceLine, fields: list[str]) -> Cue | None:
        cells = line.text.partition(":")[2].split(",", len(fields) - 1)
        values = dict(zip(fields, cells, strict=False))
        times = [values.get(field, "").strip() for field in ("start", "end")]
        if fields[-1] != "text" or "text" not in values or not all(map(_TIME.fullmatch, times)):
            problem = (
                f"a Dialogue line needs {len(fields)} fields, with times such as 0:00:01.50 and the text last"
            )
            raise FileError(self.source.path, f"{problem}; mend it", line.number)
        text = values["text"]
        if not text.strip():
            return None
        return Cue(
            line=line.number,
            start=line.end - len(text),
            end=line.end,
            start_time=parse_timestamp(times[0]),
            end_time=parse_timestamp(times[1]),
            fragment=build_fragment(_parse_text(text)),
            speaker=values.get("name", values.get("actor", "")).strip(),
            style=values.get("style", ""),
        )

    @override
    def escape(self, text: str) -> str:
        return text.translate(_ESCAPES)


def _parse_text(text: str) -> list[str | NativeCode]:
    parts: list[str | NativeCode] = []
    open_switches: list[tuple[str, int, str]] = []  # the name, index and markup of each
    is_drawing = False  # After {\p1}, the text is commands that draw a shape.
    for index, piece in enumerate(_OVERRIDE.split(text)):
        is_code = index % 2 == 1 or (is_drawing and piece)
        if not is_code:
            parts.append(piece.replace("\\N", "\n").replace("\\h", "\xa0").replace("\\\u2060", "\\"))
            continue
        parts.append(NativeCode("lone", "br" if piece == "\\n" else "m", index, piece, piece))
        scales = _DRAWING.findall(piece)
        if scales:
            is_drawing = scales[-1].strip("0") != ""
        switch = _STYLE_SWITCH.fullmatch(piece)
        if switch and switch[2] == "1":
            open_switches.append((switch[1], index, piece))
        elif switch and open_switches and open_switches[-1][0] == switch[1]:
            name, start_index, opening = open_switches.pop()
            parts[start_index] = NativeCode("open", name, start_index, opening, opening)
            parts[index] = NativeCode("close", name, start_index, piece, opening)
    return parts
