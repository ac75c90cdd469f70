"""WebVTT, the subtitles of web pages."""

import html
import re
from collections.abc import Iterator

from typing_extensions import override

from dragoman.errors import FileError
from dragoman.formats.inline import NativeCode, Ruby, build_fragment, is_reading
from dragoman.formats.source import SourceLine
from dragoman.formats.subtitles.blocks import read_cue_blocks, timing_error
from dragoman.formats.subtitles.cues import Cue, SubtitleDocument, parse_timestamp
from dragoman.util.options import option

_NO_CUE = re.compile(r"(?:WEBVTT|NOTE|STYLE|REGION)(?:\s|$)")
_TAG = re.compile(r"(<rt>[^<]*</rt>|<[/\w][^<>\n]*>)")
_INNER_TIME = re.compile(r"<(?:[0-9]{1,4}:)?[0-9]{2}:[0-9]{2}\.[0-9]{3}>")
_RUBY = re.compile(r"<ruby>(?:[^<\n]++<rt>[^<]*+(?:</rt>)?)++</ruby>")
_READING = re.compile(r"</?ruby>|<rt>[^<]*+(?:</rt>)?")
_TAG_NAME = re.compile(r"</?(\w*)")
_VOICE = re.compile(r"<v(?:\.\S*)?[ \t]+([^<>]*)>")
_PAIR_NAMES = {"b": "b", "i": "i", "u": "u", "c": "c", "v": "g", "lang": "g", "ruby": "g"}


class WebVttDocument(SubtitleDocument):
    """A WebVTT file. The name in a cue's `<v>` tag is its speaker."""

    @override
    def read_cues(self) -> Iterator[Cue]:
        if not self.source.text.lstrip().startswith("WEBVTT"):
            problem = f"does not open with WEBVTT; add that line, or use {option('--format', 'srt')}"
            raise FileError(self.source.path, problem, 1)
        times = None
        for block in read_cue_blocks(self.source):
            lines = block.lines
            if block.times:
                times = block.times
            elif _NO_CUE.match(lines[0].text):
                times = None
            # Only an empty line ends a cue. YouTube's captions have lines of one space inside theirs.
            elif not (times and block.follows_spaces) or block.is_broken_cue():
                raise timing_error(self.source, block, "00:01.000 --> 00:02.500")
            if times and lines:
                yield _build_cue(lines, times)

    @override
    def render(self, cue: Cue, text: str, language: str | None) -> str:
        """Write a cue's text. The times inside it must rise, wherever its words have gone."""
        markup = super().render(cue, text, language)
        times = iter(sorted(_INNER_TIME.findall(markup), key=lambda time: parse_timestamp(time[1:-1])))
        return _INNER_TIME.sub(lambda _: next(times), markup)

    @override
    def escape(self, text: str) -> str:
        return html.escape(text, quote=False).replace("\xa0", "&nbsp;").replace("\n", self.source.newline)


def _build_cue(lines: list[SourceLine], times: tuple[float, float]) -> Cue:
    text = "\n".join(line.text for line in lines)
    voice = _VOICE.match(text)
    speaker = html.unescape(voice[1]) if voice else ""
    fragment = build_fragment(_parse_text(text))
    return Cue(lines[0].number, lines[0].start, lines[-1].end, *times, fragment, speaker)


def _split_tags(text: str) -> Iterator[str | Ruby]:
    """Yield texts and tags in turn. A word with its reading counts as a tag."""
    position = 0
    for ruby in _RUBY.finditer(text):
        base = html.unescape(_READING.sub("", ruby[0]))
        if is_reading(base, ruby[0]):
            yield from _TAG.split(text[position : ruby.start()])
            yield Ruby(base, NativeCode("lone", "m", ruby.start(), ruby[0]))
            position = ruby.end()
    yield from _TAG.split(text[position:])


def _parse_text(text: str) -> list[str | NativeCode | Ruby]:
    parts: list[str | NativeCode | Ruby] = []
    open_tags: list[tuple[str, int, str]] = []  # the name, index and markup of each
    for index, piece in enumerate(_split_tags(text)):
        if isinstance(piece, Ruby):
            parts.append(piece)
            continue
        if index % 2 == 0:
            parts.append(html.unescape(piece))
            continue
        # A start tag counts as a lone one until its end tag is found.
        parts.append(NativeCode("lone", "m", index, piece, piece))
        name = _TAG_NAME.findall(piece)[0]
        if name in _PAIR_NAMES and not piece.startswith("</"):
            open_tags.append((name, index, piece))
        elif open_tags and name == open_tags[-1][0]:
            _, start_index, start_tag = open_tags.pop()
            parts[start_index] = NativeCode("open", _PAIR_NAMES[name], start_index, start_tag, start_tag)
            parts[index] = NativeCode("close", _PAIR_NAMES[name], start_index, piece, start_tag)
    return parts
