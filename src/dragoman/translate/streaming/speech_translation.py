"""Recognised speech through a stream: its translation, its timing and its subtitles."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from dragoman.markup.wrapping import split_proportionally
from dragoman.metrics.latency import Instance
from dragoman.translate.streaming.stream import Stream

if TYPE_CHECKING:
    from dragoman.speech.recognition import RecognisedWords

_LINE = 42  # characters; a cue has up to two lines


class SpeechStep(NamedTuple):
    recognised: "RecognisedWords"
    written: list[str]
    elapsed_seconds: float  # seconds, with the time to compute, had the sound come as it was spoken


def translate_speech(speech: Iterable["RecognisedWords"], stream: Stream) -> Iterator[SpeechStep]:
    done_at, started = 0.0, time.perf_counter()
    for heard in speech:
        written = stream.read(" ".join(heard.words), heard.ends_sentence)
        done_at = max(done_at, heard.audio_seconds) + time.perf_counter() - started - heard.idle_seconds
        yield SpeechStep(heard, written, done_at)
        started = time.perf_counter()


def make_instance(turns: Sequence[SpeechStep], name: str) -> Instance:
    words = [(word, turn) for turn in turns for word in turn.written]
    return Instance(
        index=0,
        prediction=" ".join(word for word, _ in words),
        delays=[round(1000 * turn.recognised.audio_seconds, 3) for _, turn in words],
        elapsed=[round(1000 * turn.elapsed_seconds, 3) for _, turn in words],
        prediction_length=len(words),
        reference="",
        source=[name],
        source_length=round(1000 * turns[-1].recognised.audio_seconds, 3),
    )


def format_subtitles(turns: Sequence[SpeechStep]) -> str:
    """As SRT. An utterance's translation is spread over the time in which it was spoken."""
    cues, words, span = [], list[str](), (0.0, 0.0)
    for number, turn in enumerate(turns, 1):
        words += turn.written
        if turn.recognised.utterance_span or number == len(turns):
            span = turn.recognised.utterance_span or (span[1], turn.recognised.audio_seconds)
            cues += _cues(" ".join(words), *span) if words else []
            words = []
    return "".join(f"{number}\n{cue}\n\n" for number, cue in enumerate(cues, 1))


def _cues(text: str, start: float, end: float) -> list[str]:
    texts = _in_parts(text, round(1.6 * _LINE))
    lengths = list(accumulate(map(len, texts), initial=0))
    moments = [_clock(start + (end - start) * length / lengths[-1]) for length in lengths]
    return [
        "\n".join([f"{begins} --> {ends}", *_in_parts(text.replace("-->", "→"), _LINE)])
        for text, begins, ends in zip(texts, moments, moments[1:], strict=False)
    ]


def _in_parts(text: str, length: int) -> list[str]:
    return split_proportionally(text, [1] * -(-len(text) // length))


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02},{milliseconds % 1000:03}"
