"""WebVTT."""

import html
import re
from collections.abc import Iterator

from dragoman.errors import FileError
from dragoman.formats.inline import NativeCode, Ruby, build_fragment, is_reading
from dragoman.formats.subtitles.blocks import bad_timing, read_blocks
from dragoman.formats.subtitles.cues import Cue, SubtitleDocument, seconds

_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_TAG = re.compile(r"(<rt>[^<]*</rt>|<[/\w][^<>\n]*>)")
_INNER_TIME = re.compile(r"<(?:[0-9]{1,4}:)?[0-9]{2}:[0-9]{2}\.[0-9]{3}>")
_RUBY = re.compile(r"<ruby>(?:[^<\n]++<rt>[^<]*+(?:</rt>)?)++</ruby>")
_READING = re.compile(r"</?ruby>|<rt>[^<]*+(?:</rt>)?")
_NAME = re.compile(r"</?(\w*)")
_VOICE = re.compile(r"<v(?:\.\S*)?[ \t]+([^<>]*)>")
_PAIRED = {"b": "b", "i": "i", "u": "u", "c": "c", "v": "g", "lang": "g", "ruby": "g"}


class WebVttDocument(SubtitleDocument):
    def read_cues(self) -> Iterator[Cue]:
        if not self.source.text.lstrip().startswith("WEBVTT"):
            raise FileError(
                self.source.path, "does not open with WEBVTT; add that line, or use --format srt", 1
            )
        times = None
        for block in read_blocks(self.source):
            lines = block.lines
            if block.times:
                times = block.times
            elif _NO_CUE.match(lines[0].text):
                times = None
            # Only an empty line ends a cue. YouTube's captions have lines of one space inside theirs.
            elif not (times and block.follows_spaces) or block.is_broken_cue():
                raise bad_timing(self.source, block, "00:01.000 --> 00:02.500")
            if times and lines:
                text = "\n".join(line.text for line in lines)
                voice = _VOICE.match(text)
                speaker = html.unescape(voice[1]) if voice else ""
                yield Cue(
                    lines[0].number,
                    lines[0].start,
                    lines[-1].end,
                    *times,
                    build_fragment(_parts(text)),
                    speaker,
                )

    def render(self, cue: Cue, text: str, language: str | None) -> str:
        """Write a cue's text. The times inside it must rise, wherever its words have gone."""
        written = super().render(cue, text, language)
        times = iter(sorted(_INNER_TIME.findall(written), key=lambda time: seconds(time[1:-1])))
        return _INNER_TIME.sub(lambda _: next(times), written)

    def escape(self, text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", "&nbsp;").replace("\n", self.source.newline)


def _pieces(text: str) -> Iterator[str | Ruby]:
    """Yield texts and tags in turn. A word with its reading counts as a tag."""
    position = 0
    for ruby in _RUBY.finditer(text):
        base = html.unescape(_READING.sub("", ruby[0]))
        if is_reading(base, ruby[0]):
            yield from _TAG.split(text[position : ruby.start()])
            yield Ruby(base, NativeCode("lone", "m", ruby.start(), ruby[0]))
            position = ruby.end()
    yield from _TAG.split(text[position:])


def _parts(text: str) -> list[str | NativeCode | Ruby]:
    parts: list[str | NativeCode | Ruby] = []
    opened: list[tuple[str, int, str]] = []
    for at, part in enumerate(_pieces(text)):
        if isinstance(part, Ruby):
            parts.append(part)
            continue
        name = found[1] if at % 2 and (found := _NAME.match(part)) else ""
        parts.append(NativeCode("lone", "m", at, part, part) if at % 2 else html.unescape(part))
        if name in _PAIRED and not part.startswith("</"):
            opened.append((name, at, part))
        elif opened and name == opened[-1][0]:
            _, start, opening = opened.pop()
            parts[start] = NativeCode("open", _PAIRED[name], start, opening, opening)
            parts[at] = NativeCode("close", _PAIRED[name], start, part, opening)
    return parts
