"""From sound to words that are never taken back: those on which two turns of a recogniser agree."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array
from dragoman.speech.audio import AudioStream, resample

# Given sound at 16 kHz and its first words, the further ones.
Recogniser = Callable[[Array, Sequence[str]], list[str]]

_FRAME, _PAUSE, _MARGIN, _LONGEST = 0.05, 0.6, 0.2, 15.0  # seconds
_SILENT, _QUIET = 0.001, 0.08  # of full scale; of the loudest frame nearby


class RecognisedWords(NamedTuple):
    words: list[str]
    audio_seconds: float  # the seconds of sound that had arrived
    utterance_span: tuple[float, float] | None = None  # once an utterance is over, its start and end
    ends_sentence: bool = False  # as a pause does
    idle_seconds: float = 0.0  # the seconds since the last answer that went on waiting for sound


def recognise_stream(audio: AudioStream, recognise: Recogniser) -> Iterator[RecognisedWords]:
    """Only the utterance at hand is kept."""
    ear, waited, asked = _UtteranceBuffer(audio.rate, recognise), 0.0, time.perf_counter()
    for block in audio.blocks:
        waited += time.perf_counter() - asked
        for heard in ear.add(block):
            yield heard._replace(idle_seconds=waited)
            waited = 0.0
        asked = time.perf_counter()
    yield ear.end()._replace(ends_sentence=True, idle_seconds=waited)


class _UtteranceBuffer:
    def __init__(self, rate: int, recognise: Recogniser) -> None:
        self._rate, self._recognise, self._frame = rate, recognise, round(_FRAME * rate)
        self._sound, self._start = np.zeros(0, np.float32), 0
        self._given: list[str] = []
        self._before: list[str] = []
        self._tried = 0  # the frames from which words may have gone out

    @property
    def _now(self) -> float:
        return (self._start + len(self._sound)) / self._rate

    def add(self, block: Array) -> Iterator[RecognisedWords]:
        self._sound = np.concatenate([self._sound, block])
        pause, margin = round(_PAUSE / _FRAME), round(_MARGIN / _FRAME)
        while len(loud := self._loud()):
            if not self._tried and loud[0] > margin:
                self._drop(loud[0] - margin)
                continue
            frames = len(self._sound) // self._frame
            ends = loud[np.diff(loud, append=frames) > pause] + margin
            if len(ends):
                yield self._close(ends[0], is_cut_off=False)
            elif frames > _LONGEST / _FRAME:
                first = min(max(self._tried, frames // 2), frames - 1)
                yield self._close(first + int(self._levels()[first:].argmin()), is_cut_off=True)
            else:
                yield RecognisedWords(self._agreed(), self._now)
                return
        self._drop(max(0, len(self._sound) // self._frame - margin))

    def end(self) -> RecognisedWords:
        return (
            self._close(len(self._sound), is_cut_off=False)
            if len(self._loud())
            else RecognisedWords([], self._now)
        )

    def _levels(self) -> Array:
        frames = self._sound[: len(self._sound) // self._frame * self._frame].reshape(-1, self._frame)
        levels: Array = frames.std(axis=1)
        return levels

    def _loud(self) -> Array:
        levels = self._levels()
        return np.flatnonzero(levels > max(_SILENT, _QUIET * levels.max(initial=0)))

    def _agreed(self) -> list[str]:
        """The last word may be half spoken, and its punctuation is a guess."""
        words = self._recognise(resample(self._sound, self._rate), self._given)[:-1]
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(words, self._before, strict=False))
        agreed = [word for word, _ in pairs]
        self._given, self._before = self._given + agreed, words[len(agreed) :]
        self._tried = len(self._sound) // self._frame
        return agreed

    def _close(self, frames: int, is_cut_off: bool) -> RecognisedWords:
        spoken = min(int(frames) * self._frame, len(self._sound))
        span = self._start / self._rate, (self._start + spoken) / self._rate
        frames = max(frames, self._tried)
        sound = self._sound[: frames * self._frame]
        words = self._recognise(resample(sound, self._rate), self._given)
        if is_cut_off:
            words[-1:] = filter(None, (word.rstrip(".") for word in words[-1:]))
        self._drop(frames)
        self._given, self._before, self._tried = [], [], 0
        return RecognisedWords(words, self._now, span, not is_cut_off)

    def _drop(self, frames: int) -> None:
        count = min(int(frames) * self._frame, len(self._sound))
        self._sound, self._start = self._sound[count:], self._start + count
