"""Advanced SubStation Alpha, and SubStation Alpha before it."""

import re
from collections.abc import Iterator

from dragoman.errors import FileError
from dragoman.formats.inline import NativeCode, build_fragment
from dragoman.formats.source import SourceLine
from dragoman.formats.subtitles.cues import Cue, SubtitleDocument, seconds

_USUAL_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
_TIME = re.compile(r"[0-9]{1,4}:[0-9]{1,2}:[0-9]{1,2}[.:][0-9]{1,4}")
_BLOCK = re.compile(r"(\{[^{}]*\}|\\n)")
_DRAWING = re.compile(r"\\p(\d+)")
_SWITCH = re.compile(r"\{\\([ibus])([01]?)\}")
# The format has no escapes that every player knows, so what it would act on gets a look-alike.
_HARMLESS = str.maketrans({"{": "｛", "}": "｝", "\\": "\\\u2060", "\n": "\\N", "\xa0": "\\h"})


class AssDocument(SubtitleDocument):
    wraps_itself = True

    def read_cues(self) -> Iterator[Cue]:
        section, fields, has_events = "", _USUAL_FIELDS, False
        for line in self.source.lines():
            kind, _, rest = line.text.strip().lower().partition(":")
            if kind.startswith("[") and kind.endswith("]"):
                section, has_events = kind, has_events or kind == "[events]"
            elif section == "[events]" and kind == "format":
                fields = [field.strip() for field in rest.split(",")]
            elif section == "[events]" and kind == "dialogue" and (cue := self._read_cue(line, fields)):
                yield cue
        if not has_events:
            raise FileError(
                self.source.path, "has no [Events] section; check the file, or name its --format", 1
            )

    def _read_cue(self, line: SourceLine, fields: list[str]) -> Cue | None:
        values = dict(zip(fields, line.text.partition(":")[2].split(",", len(fields) - 1), strict=False))
        times = [values.get(field, "").strip() for field in ("start", "end")]
        if fields[-1] != "text" or "text" not in values or not all(map(_TIME.fullmatch, times)):
            problem = (
                f"a Dialogue line needs {len(fields)} fields, with times such as 0:00:01.50 and the text last"
            )
            raise FileError(self.source.path, f"{problem}; mend it", line.number)
        text, speaker = values["text"], values.get("name", values.get("actor", "")).strip()
        if not text.strip():
            return None
        begins, ends = map(seconds, times)
        return Cue(
            line.number,
            line.end - len(text),
            line.end,
            begins,
            ends,
            build_fragment(_parts(text)),
            speaker,
            values.get("style", ""),
        )

    def escape(self, text: str) -> str:
        return text.translate(_HARMLESS)


def _parts(text: str) -> list[str | NativeCode]:
    parts: list[str | NativeCode] = []
    opened: list[tuple[str, int, str]] = []
    is_drawing = False
    for at, part in enumerate(_BLOCK.split(text)):
        if not at % 2 and not (is_drawing and part):
            parts.append(part.replace("\\N", "\n").replace("\\h", "\xa0").replace("\\\u2060", "\\"))
            continue
        parts.append(NativeCode("lone", "br" if part == "\\n" else "m", at, part, part))
        if scales := _DRAWING.findall(part):
            is_drawing = scales[-1].strip("0") != ""
        if (switch := _SWITCH.fullmatch(part)) and switch[2] == "1":
            opened.append((switch[1], at, part))
        elif switch and opened and opened[-1][0] == switch[1]:
            name, start, opening = opened.pop()
            parts[start], parts[at] = (
                NativeCode("open", name, start, opening, opening),
                NativeCode("close", name, start, part, opening),
            )
    return parts
