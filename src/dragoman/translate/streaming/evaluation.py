"""Streaming a test set, to record when each word was written and to score quality and latency."""

import time
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from dragoman.metrics.latency import Instance, corpus_latency, simulate_elapsed
from dragoman.metrics.scoring import score
from dragoman.translate.streaming.stream import Stream
from dragoman.translate.translator import Translator
from dragoman.util.progress import Advance


class LatencyRecorder:
    """Passes words to a stream, and records an instance of SimulEval's log for each line."""

    def __init__(self, stream: Stream, rate: float) -> None:
        self._stream = stream
        self._rate = rate
        self.instances: list[Instance] = []
        self._start_line()

    def _start_line(self) -> None:
        self._source_words: list[str] = []
        self._target_words: list[str] = []
        self._delays: list[float] = []
        self._computing_ms: list[float] = []

    def read(self, word: str, last: bool = False) -> list[str]:
        """Read one word as `Stream.read` does. An empty word with `last` only ends the line."""
        started = time.perf_counter()
        written = self._stream.read(word, last)
        if word:
            self._source_words.append(word)
            self._computing_ms.append(0.0)
        if self._source_words:  # The time to end a line is charged to its last word.
            self._computing_ms[-1] = round(self._computing_ms[-1] + 1000 * (time.perf_counter() - started), 3)
        self._target_words += written
        self._delays += [len(self._source_words)] * len(written)
        if last:
            self._end_line()
        return written

    def _end_line(self) -> None:
        elapsed = simulate_elapsed(self._rate, self._delays, self._computing_ms)
        instance = Instance(
            index=len(self.instances),
            prediction=" ".join(self._target_words),
            delays=self._delays,
            elapsed=[round(milliseconds, 3) for milliseconds in elapsed],
            prediction_length=len(self._target_words),
            reference="",
            source=" ".join(self._source_words),
            source_length=len(self._source_words),
            computing=self._computing_ms,
        )
        self.instances.append(instance)
        self._start_line()


def split_stream_words(line: str) -> list[tuple[str, bool]]:
    """Return each word of a line, and whether it is the last. A blank line has one empty word."""
    words = line.split()
    if not words:
        return [("", True)]
    return [(word, number == len(words)) for number, word in enumerate(words, 1)]


def stream_test_set(
    translator: Translator, wait: int, lines: Sequence[str], rate: float, advance: Advance
) -> list[Instance]:
    """Stream each line word by word, for a speaker of `rate` words a minute."""
    translator.stream(wait).read(lines[0], last=True)  # This warms the engine up, as loading is no latency.
    recorder = LatencyRecorder(translator.stream(wait), rate)
    for line in lines:
        for word, is_last in split_stream_words(line):
            recorder.read(word, is_last)
        advance(1)
    return recorder.instances


class StreamingRun(NamedTuple):
    """The log and the scores of one model at one wait."""

    model: str
    wait: str
    instances: Sequence[Instance]
    scores: dict[str, float]


def score_run(
    model: str,
    wait: str,
    instances: list[Instance],
    references: Sequence[str],
    language: str | None,
    rate: float,
) -> StreamingRun:
    """Score a run's latency, and its quality if there are references. Each instance gets its reference."""
    scores = {}
    if references:
        for instance, reference in zip(instances, references, strict=True):
            instance.reference = reference
        scores = score([instance.prediction for instance in instances], references, language=language).scores
    scores |= corpus_latency([instance.timing() for instance in instances], rate)
    computing_ms = list(chain.from_iterable(instance.computing for instance in instances))
    if computing_ms:
        scores["ms_per_word"] = sum(computing_ms) / len(computing_ms)
    return StreamingRun(model, wait, instances, scores)
