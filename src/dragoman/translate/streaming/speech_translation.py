"""Translating recognised speech through a stream, with its timing and its subtitles."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from dragoman.markup.wrapping import split_proportionally
from dragoman.metrics.latency import Instance
from dragoman.translate.streaming.stream import Stream

if TYPE_CHECKING:
    from dragoman.speech.recognition import RecognisedWords

_LINE_CHARACTERS = 42
_CUE_CHARACTERS = round(1.6 * _LINE_CHARACTERS)  # A cue has up to two lines, which seldom break evenly.


class SpeechStep(NamedTuple):
    """One pass of the recogniser, and the target words that it led to."""

    recognised: "RecognisedWords"
    written: list[str]
    elapsed_seconds: float  # when they would be written, with computing time, if the audio came live


def translate_speech(speech: Iterable["RecognisedWords"], stream: Stream) -> Iterator[SpeechStep]:
    """Pass recognised words to a stream, and time the recognition and the translation together."""
    elapsed = 0.0
    started = time.perf_counter()
    for recognised in speech:
        written = stream.read(" ".join(recognised.words), recognised.ends_sentence)
        elapsed = (
            max(elapsed, recognised.audio_seconds) + time.perf_counter() - started - recognised.idle_seconds
        )
        yield SpeechStep(recognised, written, elapsed)
        started = time.perf_counter()


def make_instance(steps: Sequence[SpeechStep], name: str) -> Instance:
    """Describe a whole recording as one instance of SimulEval's log, with times in milliseconds."""
    words: list[str] = []
    delays: list[float] = []
    elapsed: list[float] = []
    for step in steps:
        for word in step.written:
            words.append(word)
            delays.append(_to_milliseconds(step.recognised.audio_seconds))
            elapsed.append(_to_milliseconds(step.elapsed_seconds))
    return Instance(
        index=0,
        prediction=" ".join(words),
        delays=delays,
        elapsed=elapsed,
        prediction_length=len(words),
        reference="",
        source=[name],
        source_length=_to_milliseconds(steps[-1].recognised.audio_seconds),
    )


def _to_milliseconds(seconds: float) -> float:
    return round(1000 * seconds, 3)


def format_subtitles(steps: Sequence[SpeechStep]) -> str:
    """Write SRT subtitles, in which an utterance's translation is spread over the utterance's time."""
    cues: list[str] = []
    words: list[str] = []
    end = 0.0
    for number, step in enumerate(steps, 1):
        words += step.written
        if step.recognised.utterance_span:
            start, end = step.recognised.utterance_span
        elif number == len(steps):  # The recording was stopped in the middle of an utterance.
            start = end
            end = step.recognised.audio_seconds
        else:
            continue
        if words:
            cues += _format_cues(" ".join(words), start, end)
        words = []
    return "".join(f"{number}\n{cue}\n\n" for number, cue in enumerate(cues, 1))


def _format_cues(text: str, start: float, end: float) -> list[str]:
    """Cut a text into cues, each of which gets time in proportion to its length."""
    cue_texts = _split_evenly(text, _CUE_CHARACTERS)
    offsets = list(accumulate(map(len, cue_texts), initial=0))
    timestamps = [_format_timestamp(start + (end - start) * offset / offsets[-1]) for offset in offsets]
    cues = []
    for cue_text, (cue_start, cue_end) in zip(cue_texts, pairwise(timestamps), strict=True):
        # A player would take a line with an arrow for the times of another cue.
        lines = _split_evenly(cue_text.replace("-->", "→"), _LINE_CHARACTERS)
        cues.append("\n".join([f"{cue_start} --> {cue_end}", *lines]))
    return cues


def _split_evenly(text: str, max_characters: int) -> list[str]:
    return split_proportionally(text, [1] * math.ceil(len(text) / max_characters))


def _format_timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds // 1000:02},{milliseconds % 1000:03}"
