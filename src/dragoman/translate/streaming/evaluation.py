"""A test set through a stream: what was written when, and how good it is."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from dragoman.metrics.latency import Instance, corpus_latency, simulate_elapsed
from dragoman.metrics.scoring import score
from dragoman.translate.streaming.stream import Stream
from dragoman.translate.translator import Translator
from dragoman.util.progress import Advance


class LatencyRecorder:
    """Passes words to a stream, and keeps an instance for each line."""

    def __init__(self, stream: Stream, rate: float) -> None:
        self._stream, self._rate = stream, rate
        self.instances: list[Instance] = []
        self._start_line()

    def _start_line(self) -> None:
        self._source, self._written = list[str](), list[str]()
        self._delays, self._computing = list[float](), list[float]()

    def read(self, word: str, last: bool = False) -> list[str]:
        """No word only ends the line."""
        started = time.perf_counter()
        written = self._stream.read(word, last)
        if word:
            self._source.append(word)
            self._computing.append(0.0)
        if self._source:
            self._computing[-1] = round(self._computing[-1] + 1000 * (time.perf_counter() - started), 3)
        self._written += written
        self._delays += [len(self._source)] * len(written)
        if last:
            self._end_line()
        return written

    def _end_line(self) -> None:
        instance = Instance(
            index=len(self.instances),
            prediction=" ".join(self._written),
            delays=self._delays,
            elapsed=[
                round(moment, 3) for moment in simulate_elapsed(self._rate, self._delays, self._computing)
            ],
            prediction_length=len(self._written),
            reference="",
            source=" ".join(self._source),
            source_length=len(self._source),
            computing=self._computing,
        )
        self.instances.append(instance)
        self._start_line()


def split_stream_words(line: str) -> list[tuple[str, bool]]:
    """Each with whether it is the last."""
    words = line.split() or [""]
    return [(word, number == len(words)) for number, word in enumerate(words, 1)]


def stream_test_set(
    translator: Translator, wait: int, lines: Sequence[str], rate: float, advance: Advance
) -> list[Instance]:
    translator.stream(wait).read(lines[0], last=True)  # Loading is no part of the lag.
    recorder = LatencyRecorder(translator.stream(wait), rate)
    for line in lines:
        for word, is_last in split_stream_words(line):
            recorder.read(word, is_last)
        advance(1)
    return recorder.instances


class StreamingRun(NamedTuple):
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
    """Without references, by latency alone."""
    scores = {}
    if references:
        for instance, reference in zip(instances, references, strict=True):
            instance.reference = reference
        scores = score([one.prediction for one in instances], references, language=language).scores
    scores |= corpus_latency([one.timing() for one in instances], rate)
    if costs := [cost for one in instances for cost in one.computing]:
        scores["ms_per_word"] = sum(costs) / len(costs)
    return StreamingRun(model, wait, instances, scores)
