"""Incremental recognition by local agreement: a word is committed once two successive passes agree on it.

Committed words are never taken back. Utterances are found from the audio's energy.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dragoman.kernels.ragged import Array
from dragoman.speech.audio import AudioStream, resample

# A recogniser takes audio at 16 kHz and the first words of its transcript, and returns the further words.
Recogniser = Callable[[Array, Sequence[str]], list[str]]

_FRAME_SECONDS = 0.05
_PAUSE_FRAMES = round(0.6 / _FRAME_SECONDS)  # A silence that is longer ends an utterance.
_MARGIN_FRAMES = round(0.2 / _FRAME_SECONDS)  # This much silence is kept around an utterance.
_MAX_UTTERANCE_FRAMES = 15.0 / _FRAME_SECONDS
_SILENCE_LEVEL = 0.001  # of full scale
_RELATIVE_SILENCE_LEVEL = 0.08  # of the loudest frame in the buffer


class RecognisedWords(NamedTuple):
    """The words that one pass of the recogniser has committed, which may be none."""

    words: list[str]
    audio_seconds: float  # how much audio had arrived
    utterance_span: tuple[float, float] | None = None  # its start and end in seconds, once it is over
    ends_sentence: bool = False
    idle_seconds: float = 0.0  # the time spent waiting for audio since the previous pass


def recognise_stream(audio: AudioStream, recognise: Recogniser) -> Iterator[RecognisedWords]:
    """Yield words as they are committed. Only the current utterance is kept in memory."""
    buffer = _UtteranceBuffer(audio.rate, recognise)
    idle_seconds = 0.0
    idle_since = time.perf_counter()
    for block in audio.blocks:
        idle_seconds += time.perf_counter() - idle_since
        for recognised in buffer.add(block):
            yield recognised._replace(idle_seconds=idle_seconds)
            idle_seconds = 0.0
        idle_since = time.perf_counter()
    yield buffer.flush()._replace(ends_sentence=True, idle_seconds=idle_seconds)


class _UtteranceBuffer:
    """The audio of the current utterance, with what has been recognised in it so far."""

    def __init__(self, rate: int, recognise: Recogniser) -> None:
        self._rate = rate
        self._recognise = recognise
        self._frame_size = round(_FRAME_SECONDS * rate)
        self._samples = np.zeros(0, np.float32)
        self._n_dropped_samples = 0
        self._committed: list[str] = []
        self._tentative: list[str] = []  # the previous pass's words after the committed ones
        self._n_recognised_frames = 0  # Committed words may come from any of these.

    @property
    def _audio_seconds(self) -> float:
        return (self._n_dropped_samples + len(self._samples)) / self._rate

    @property
    def _n_frames(self) -> int:
        return len(self._samples) // self._frame_size

    def add(self, block: Array) -> Iterator[RecognisedWords]:
        """Append audio. Yield the rest of each utterance that ends, and then the newly agreed words."""
        self._samples = np.concatenate([self._samples, block])
        while True:
            speech_frames = self._find_speech_frames()
            if not len(speech_frames):
                break
            if not self._n_recognised_frames and speech_frames[0] > _MARGIN_FRAMES:
                self._drop_frames(speech_frames[0] - _MARGIN_FRAMES)
                continue
            n_frames = self._n_frames
            before_pauses = speech_frames[np.diff(speech_frames, append=n_frames) > _PAUSE_FRAMES]
            if len(before_pauses):
                yield self._end_utterance(before_pauses[0] + _MARGIN_FRAMES, is_cut_off=False)
            elif n_frames > _MAX_UTTERANCE_FRAMES:
                # The cut is made at the quietest frame of the second half that is not yet recognised.
                earliest = min(max(self._n_recognised_frames, n_frames // 2), n_frames - 1)
                quietest = earliest + int(self._frame_levels()[earliest:].argmin())
                yield self._end_utterance(quietest, is_cut_off=True)
            else:
                yield RecognisedWords(self._commit_agreed_words(), self._audio_seconds)
                return
        self._drop_frames(max(0, self._n_frames - _MARGIN_FRAMES))

    def flush(self) -> RecognisedWords:
        """Recognise what is left when the audio has ended."""
        if not len(self._find_speech_frames()):
            return RecognisedWords([], self._audio_seconds)
        return self._end_utterance(self._n_frames + 1, is_cut_off=False)  # The last frame may be partial.

    def _frame_levels(self) -> Array:
        frames = self._samples[: self._n_frames * self._frame_size].reshape(-1, self._frame_size)
        levels: Array = frames.std(axis=1)
        return levels

    def _find_speech_frames(self) -> Array:
        levels = self._frame_levels()
        return np.flatnonzero(levels > max(_SILENCE_LEVEL, _RELATIVE_SILENCE_LEVEL * levels.max(initial=0)))

    def _commit_agreed_words(self) -> list[str]:
        # The last word is left out, since it may be half spoken, and its punctuation is a guess.
        words = self._recognise(resample(self._samples, self._rate), self._committed)[:-1]
        agreed = []
        for word, previous in zip(words, self._tentative, strict=False):
            if word != previous:
                break
            agreed.append(word)
        self._committed = self._committed + agreed
        self._tentative = words[len(agreed) :]
        self._n_recognised_frames = self._n_frames
        return agreed

    def _end_utterance(self, end_frame: int, is_cut_off: bool) -> RecognisedWords:
        start = self._n_dropped_samples
        span = (start / self._rate, (start + self._count_samples(end_frame)) / self._rate)
        n_frames = max(end_frame, self._n_recognised_frames)
        samples = self._samples[: n_frames * self._frame_size]
        words = self._recognise(resample(samples, self._rate), self._committed)
        if is_cut_off and words:
            # The recogniser takes the cut for the end of a sentence.
            last_word = words.pop().rstrip(".")
            if last_word:
                words.append(last_word)
        self._drop_frames(n_frames)
        self._committed = []
        self._tentative = []
        self._n_recognised_frames = 0
        return RecognisedWords(words, self._audio_seconds, span, ends_sentence=not is_cut_off)

    def _count_samples(self, n_frames: int) -> int:
        return min(int(n_frames) * self._frame_size, len(self._samples))

    def _drop_frames(self, n_frames: int) -> None:
        n_samples = self._count_samples(n_frames)
        self._samples = self._samples[n_samples:]
        self._n_dropped_samples += n_samples
