"""Sound from a file or a pipe, in blocks of one channel."""

import io
import os
import select
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from dragoman.errors import FileError
from dragoman.kernels.ragged import Array

SAMPLE_RATE = 16_000
BLOCK_SECONDS = 1.0  # seconds between turns of the recogniser
_MOST_AT_ONCE = 10.0  # seconds, where the recogniser has fallen behind a speaker
_RATES = range(4000, 400_000)


class AudioStream(NamedTuple):
    rate: int
    blocks: Iterator[Array]


def read_audio_file(path: Path) -> AudioStream:
    problem = f"is not sound in WAV, FLAC, Ogg or MP3; pipe it in: ffmpeg -i FILE -f s16le -ac 1 -ar {SAMPLE_RATE} - |"
    error = FileError(path, f"{problem} dragoman stream MODEL --audio -")
    try:
        file = soundfile.SoundFile(path.open("rb"))
    except soundfile.SoundFileError:
        raise error from None
    if file.samplerate not in _RATES:
        raise error

    def blocks() -> Iterator[Array]:
        try:
            with file:
                while len(
                    block := file.read(round(BLOCK_SECONDS * file.samplerate), "float32", always_2d=True)
                ):
                    yield np.nan_to_num(block.mean(axis=1))
        except soundfile.SoundFileError:
            raise FileError(path, "is damaged from here on; copy it again") from None

    return AudioStream(file.samplerate, blocks())


def read_audio_pipe(pipe: io.BufferedReader) -> AudioStream:
    """16-bit samples: one channel at 16 kHz, unless a WAV header says otherwise."""
    rate, channels = SAMPLE_RATE, 1
    if pipe.peek(4).startswith(b"RIFF"):
        try:
            header = wave.Wave_read(pipe)
            rate, channels, width = header.getframerate(), header.getnchannels(), header.getsampwidth()
        except (wave.Error, EOFError):
            width = 0
        if width != 2 or rate not in _RATES or channels > 32:
            raise FileError("standard input", "is not 16-bit WAV; record with `arecord -f S16_LE -r 16000`")
    return AudioStream(rate, _piped(pipe, rate, channels))


def _piped(pipe: io.BufferedReader, rate: int, channels: int) -> Iterator[Array]:
    frame = 2 * channels
    while data := pipe.read(round(BLOCK_SECONDS * rate) * frame):
        while len(data) < _MOST_AT_ONCE * rate * frame and _has_more(pipe):
            if not (more := pipe.read(rate // 10 * frame)):
                break
            data += more
        samples = np.frombuffer(data, "<i2", len(data) // frame * channels)
        yield samples.reshape(-1, channels).mean(axis=1, dtype=np.float32) / 2**15


def _has_more(pipe: io.BufferedReader) -> bool:
    return os.name == "posix" and not pipe.seekable() and bool(select.select([pipe], [], [], 0)[0])


def resample(samples: Array, rate: int) -> Array:
    if rate == SAMPLE_RATE:
        return samples
    count = max(1, round(len(samples) * SAMPLE_RATE / rate))
    found: Array = np.fft.irfft(np.fft.rfft(samples), count) * (count / len(samples))
    return found.astype(np.float32)
