"""Reading audio from a file or a pipe, as blocks of mono samples."""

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
from dragoman.util.options import option

SAMPLE_RATE = 16_000  # what the recogniser takes
BLOCK_SECONDS = 1.0  # The recogniser runs once for each block.
_MAX_BLOCK_SECONDS = 10.0  # Blocks grow up to this if the recogniser has fallen behind the speaker.
_VALID_RATES = range(4000, 400_000)
_MAX_CHANNELS = 32
_SAMPLE_BYTES = 2


class AudioStream(NamedTuple):
    """Audio as it arrives. Each block is a float32 array of mono samples from -1 to 1."""

    rate: int
    blocks: Iterator[Array]


def read_audio_file(path: Path) -> AudioStream:
    """Open a WAV, FLAC, Ogg or MP3 file, and mix its channels."""
    unsupported = FileError(
        path,
        f"is not sound in WAV, FLAC, Ogg or MP3; pipe it in: "
        f"ffmpeg -i FILE -f s16le -ac 1 -ar {SAMPLE_RATE} - | "
        f"dragoman stream MODEL {option('--audio', '-')}",
    )
    try:
        file = soundfile.SoundFile(path.open("rb"))
    except soundfile.SoundFileError:
        raise unsupported from None
    if file.samplerate not in _VALID_RATES:
        raise unsupported

    def read_blocks() -> Iterator[Array]:
        block_frames = round(BLOCK_SECONDS * file.samplerate)
        try:
            with file:
                while True:
                    block = file.read(block_frames, "float32", always_2d=True)
                    if not len(block):
                        return
                    yield np.nan_to_num(block.mean(axis=1))
        except soundfile.SoundFileError:
            raise FileError(path, "is damaged from here on; copy it again") from None

    return AudioStream(file.samplerate, read_blocks())


def read_audio_pipe(pipe: io.BufferedReader) -> AudioStream:
    """Read 16-bit samples, which are mono at 16 kHz unless a WAV header says otherwise."""
    if not pipe.peek(4).startswith(b"RIFF"):
        return AudioStream(SAMPLE_RATE, _read_pcm_blocks(pipe, SAMPLE_RATE, channels=1))
    unsupported = FileError("standard input", "is not 16-bit WAV; record with `arecord -f S16_LE -r 16000`")
    try:
        header = wave.Wave_read(pipe)
    except (wave.Error, EOFError):
        raise unsupported from None
    rate = header.getframerate()
    channels = header.getnchannels()
    if header.getsampwidth() != _SAMPLE_BYTES or rate not in _VALID_RATES or channels > _MAX_CHANNELS:
        raise unsupported
    return AudioStream(rate, _read_pcm_blocks(pipe, rate, channels))


def _read_pcm_blocks(pipe: io.BufferedReader, rate: int, channels: int) -> Iterator[Array]:
    frame_bytes = _SAMPLE_BYTES * channels
    while data := pipe.read(round(BLOCK_SECONDS * rate) * frame_bytes):
        # Audio that is already waiting joins this block, so that a slow recogniser catches up.
        while len(data) < _MAX_BLOCK_SECONDS * rate * frame_bytes and _has_waiting_data(pipe):
            more = pipe.read(rate // 10 * frame_bytes)
            if not more:
                break
            data += more
        samples = np.frombuffer(data, "<i2", len(data) // frame_bytes * channels)
        yield samples.reshape(-1, channels).mean(axis=1, dtype=np.float32) / 2**15


def _has_waiting_data(pipe: io.BufferedReader) -> bool:
    if os.name != "posix" or pipe.seekable():
        return False
    readable, _, _ = select.select([pipe], [], [], 0)
    return bool(readable)


def resample(samples: Array, rate: int) -> Array:
    """Convert samples from `rate` to `SAMPLE_RATE`, by cutting or padding their spectrum."""
    if rate == SAMPLE_RATE:
        return samples
    n_samples = max(1, round(len(samples) * SAMPLE_RATE / rate))
    resampled: Array = np.fft.irfft(np.fft.rfft(samples), n_samples) * (n_samples / len(samples))
    return resampled.astype(np.float32)
