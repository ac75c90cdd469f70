"""Speech: with a recogniser that reads tones, and with Whisper."""

import io
import json
import subprocess
from itertools import groupby

import numpy as np
import pysubs2
import pytest
import soundfile
from commands import run
from engines import scripted

from dragoman.speech import audio
from dragoman.speech.recognition import recognise_stream
from dragoman.translate.streaming.speech_translation import format_subtitles, make_instance, translate_speech


def tones(numbers, rate):
    """Each number is a word of 0.4 s, and zero is silence."""
    moments = np.arange(round(0.4 * rate)) / rate
    return np.concatenate([0.3 * np.sin(2 * np.pi * 100 * number * moments) for number in numbers]).astype(
        np.float32
    )


def read_tones(samples, known):
    read_tones.longest = max(read_tones.longest, len(samples))
    frames = samples[: len(samples) // 800 * 800].reshape(-1, 800)
    pitches = [abs(np.fft.rfft(frame)).argmax() // 5 for frame in frames if frame.std() > 0.15]
    return [f"w{number}" for number, run in groupby(pitches) if len(list(run)) > 4][len(known) :]


def heard_in(numbers, tmp_path, rate=16_000):
    read_tones.longest = 0
    soundfile.write(tmp_path / "a.flac", np.column_stack([tones(numbers, rate)] * 2), rate)
    return recognise_stream(audio.read_audio_file(tmp_path / "a.flac"), read_tones)


@pytest.mark.parametrize("rate", [8000, 16_000, 44_100])
def test_words_come_while_the_speaker_talks_and_pauses_end_sentences(tmp_path, rate):
    heard = heard_in([0] * 7 + [*range(1, 13), 0, 0, 0, 20, 21, 22], tmp_path, rate)
    turns = list(translate_speech(heard, scripted(str.upper).stream(2)))
    instance = make_instance(turns, "a.flac")
    assert instance.prediction.split() == [f"W{number}" for number in (*range(1, 13), 20, 21, 22)]
    assert instance.delays[0] <= 6000 < instance.source_length == 10_000
    assert all(late > delay for late, delay in zip(instance.elapsed, instance.delays, strict=True))
    cues = pysubs2.SSAFile.from_string(format_subtitles(turns))
    assert [time for cue in cues for time in (cue.start, cue.end)] == pytest.approx(
        [2600, 7800, 8600, 10_000], abs=60
    )
    assert cues[1].text == "W20 W21 W22"


def test_talk_without_a_pause_is_cut_and_loses_no_word(tmp_path):
    numbers = [1 + index % 30 for index in range(150)]
    assert [word for recognised in heard_in(numbers, tmp_path) for word in recognised.words] == [
        f"w{number}" for number in numbers
    ]
    assert read_tones.longest <= 16 * 16_000


def test_silence_never_reaches_the_recogniser(tmp_path):
    assert [(recognised.words, recognised.audio_seconds) for recognised in heard_in([0] * 50, tmp_path)] == [
        ([], 20)
    ]
    assert not read_tones.longest


def test_a_pipe_takes_raw_samples_or_wav():
    samples, wav = tones([3, 4, 5], 22_050), io.BytesIO()
    soundfile.write(wav, np.column_stack([samples, samples]), 22_050, format="WAV")
    for data, rate in ((wav.getvalue(), 22_050), ((samples * 2**15).astype("<i2").tobytes() + b"\0", 16_000)):
        sound = audio.read_audio_pipe(io.BufferedReader(io.BytesIO(data)))
        assert sound.rate == rate
        assert np.concatenate(list(sound.blocks)) == pytest.approx(samples, abs=1e-3)


@pytest.mark.slow
@pytest.mark.usefixtures("online")
def test_whisper_and_a_model_subtitle_synthesised_speech(program, waiting_model, tmp_path):
    parts = []
    for text in ("The old king follows the small farmer.", "The happy teacher likes the red bird."):
        subprocess.run([program("flite"), "-voice", "rms", "-t", text, "-o", tmp_path / "a.wav"], check=True)
        parts += [soundfile.read(tmp_path / "a.wav", dtype="int16")[0], np.zeros(16_000, np.int16)]
    soundfile.write(tmp_path / "talk.wav", np.concatenate(parts), 16_000)
    command = "stream", waiting_model, "--whisper", "openai/whisper-tiny", "--audio"
    done = run(*command, tmp_path / "talk.wav", "-o", tmp_path / "a.srt", "--log", tmp_path / "instances.log")
    expected = ["Valdor star prati orbata malen.", "Ucit sretan voli pilka crven."]
    assert done.stdout.splitlines() == [cue.text for cue in pysubs2.load(tmp_path / "a.srt")] == expected
    scores = json.loads(run("latency", tmp_path, "--json").stdout)["scores"]
    assert 0 < scores["AL"] < scores["AL_CA"]
    assert run(*command, "-", stdin=np.concatenate(parts).tobytes()).stdout.splitlines() == expected
    assert "is not sound" in run(*command, tmp_path / "a.srt", status=2).stderr
