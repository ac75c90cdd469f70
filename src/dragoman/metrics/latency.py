"""The latency metrics of simultaneous translation, as SimulEval 1.1.4 defines them, and its log format."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean
from typing import Annotated, NamedTuple

import msgspec

from dragoman.errors import FileError
from dragoman.text.lines import read_lines
from dragoman.util.storage import atomic_text_file

INSTANCES_LOG = "instances.log"
DEFAULT_SPEAKING_RATE = 150.0  # words a minute
_MS_PER_MINUTE = 60_000
_SPEECH_TOKEN_MS = 300  # ATD counts this much speech as one source token.

_Amount = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class SentenceTiming(NamedTuple):
    """When each word of one sentence was written, in source words for text and in milliseconds for speech."""

    delays: Sequence[float]  # for each target word, how much of the source had been read
    source_length: float
    reference_length: int | None = None  # None takes the length of the hypothesis.
    is_speech: bool = False
    elapsed: Sequence[float] = ()  # speech only: the delays with the computing time added
    computing: Sequence[float] = ()  # text only: the milliseconds spent on each source word


def corpus_latency(
    timings: Sequence[SentenceTiming], rate: float = DEFAULT_SPEAKING_RATE
) -> dict[str, float]:
    """Average AL, LAAL, AP, DAL and ATD over the sentences that have a translation.

    If every sentence has computing times, there are also computation-aware metrics, whose names end in `_CA`.
    For text, those assume that `rate` source words arrive each minute.
    """
    sentences = [_sentence_latency(timing, rate) for timing in timings if timing.delays]
    if not sentences:
        return {}
    names = [name for name in sentences[0] if all(name in scores for scores in sentences)]
    return {name: fmean(scores[name] for scores in sentences) for name in names}


def simulate_elapsed(rate: float, delays: Sequence[float], computing: Sequence[float]) -> list[float]:
    """Return the millisecond at which each word is written, if source words come at `rate` and queue up."""
    finish_times = [0.0]
    for n_read, cost in enumerate(computing, 1):
        arrival = n_read * _MS_PER_MINUTE / rate
        finish_times.append(max(finish_times[-1], arrival) + cost)
    return [finish_times[round(delay)] for delay in delays]


def _sentence_latency(timing: SentenceTiming, rate: float) -> dict[str, float]:
    target_length = timing.reference_length or len(timing.delays)
    scores = _lagging_metrics(timing.delays, timing.source_length, target_length)
    scores["ATD"] = _average_token_delay(timing, timing.delays)
    computation_aware: dict[str, float] = {}
    if timing.is_speech and any(timing.elapsed):
        computation_aware = _lagging_metrics(timing.elapsed, timing.source_length, target_length)
        computation_aware["ATD"] = _average_token_delay(timing, timing.elapsed)
    elif timing.computing:
        elapsed = simulate_elapsed(rate, timing.delays, timing.computing)
        source_ms = timing.source_length * _MS_PER_MINUTE / rate
        computation_aware = _lagging_metrics(elapsed, source_ms, target_length)
    return scores | {f"{name}_CA": value for name, value in computation_aware.items()}


def _lagging_metrics(delays: Sequence[float], source_length: float, target_length: int) -> dict[str, float]:
    def mean_lag(times: Sequence[float], n_words: int) -> float:
        """Average the lag behind an ideal translator, who writes `n_words` evenly over the source."""
        return fmean(time - index * source_length / n_words for index, time in enumerate(times))

    n_written = len(delays)
    # AL stops at the first word that was written after the whole source had been read.
    cutoff = next((index + 1 for index, delay in enumerate(delays) if delay >= source_length), n_written)
    # In DAL, writing a word takes time, so words that come in a burst queue up.
    queued = [delays[0]]
    for delay in delays[1:]:
        queued.append(max(delay, queued[-1] + source_length / n_written))
    return {
        # Average Lagging (Ma et al. 2019)
        "AL": mean_lag(delays[:cutoff], target_length),
        # Length-Adaptive Average Lagging (Papi et al. 2022)
        "LAAL": mean_lag(delays[:cutoff], max(target_length, n_written)),
        # Average Proportion (Cho and Esipova 2016)
        "AP": sum(delays) / (source_length * target_length),
        # Differentiable Average Lagging (Cherry and Foster 2019)
        "DAL": mean_lag(queued, n_written),
    }


class _SourceChunk(NamedTuple):
    """The source that was read between two bursts of writing."""

    tokens_before: int
    start: float
    end: float


def _average_token_delay(timing: SentenceTiming, elapsed: Sequence[float]) -> float:
    """Return ATD (Kano et al. 2023): the mean time from a source token's end to its target word's."""
    token_duration = _SPEECH_TOKEN_MS if timing.is_speech else 1
    write_duration = 0 if timing.is_speech else 1
    chunks = [_SourceChunk(0, 0.0, 0.0)]
    chunk_index = 0
    n_read = 0
    n_written = 0
    write_end = 0.0
    computing_so_far = 0.0
    total_delay = 0.0
    for delay, burst in groupby(timing.delays):
        surplus_words = max(0, n_written - n_read)
        chunk_start = chunks[-1].end
        chunks.append(_SourceChunk(n_read, chunk_start, delay))
        n_read += -int((chunk_start - delay) // token_duration)  # A partial token counts as a whole one.
        for _ in burst:
            computing_until_word = elapsed[n_written] - delay
            write_end = max(delay, write_end) + write_duration + (computing_until_word - computing_so_far)
            computing_so_far = computing_until_word
            n_written += 1

            # Find the source token that this word corresponds to, counted from 1, and the chunk that has it.
            source_token = min(n_read, n_written - surplus_words)
            while chunk_index > 0 and chunks[chunk_index].tokens_before >= source_token:
                chunk_index -= 1
            while chunk_index + 1 < len(chunks) and chunks[chunk_index + 1].tokens_before < source_token:
                chunk_index += 1
            chunk = chunks[chunk_index]
            token_end = min(chunk.end, chunk.start + (source_token - chunk.tokens_before) * token_duration)
            total_delay += write_end - token_end
    return total_delay / n_written


class Instance(msgspec.Struct, kw_only=True):
    """One sentence of SimulEval's `instances.log`, which has a JSON object on each line."""

    index: int | None = None
    prediction: str = ""
    delays: list[_Amount]
    elapsed: list[_Amount] = []
    prediction_length: int = 0
    reference: str | None = None
    source: str | list[str] | None = None  # For speech, these are lines about the recording.
    source_length: _Amount
    computing: list[_Amount] = []  # Dragoman adds this: the milliseconds spent on each source word.

    @property
    def is_speech(self) -> bool:
        """Tell whether the source was speech, which the log does not state."""
        words = self.source.split() if isinstance(self.source, str) else self.source
        if words is not None and len(words) == self.source_length:
            return False
        return isinstance(self.source, list) or (any(self.elapsed) and not self.computing)

    def timing(self, use_reference_length: bool = True) -> SentenceTiming:
        """Return what the latency metrics need of this sentence."""
        reference = (self.reference or "").strip()
        reference_length = len(reference.split(" ")) if reference and use_reference_length else None
        return SentenceTiming(
            self.delays, self.source_length, reference_length, self.is_speech, self.elapsed, self.computing
        )

    def find_inconsistency(self) -> str | None:
        """Say how the fields contradict each other, if they do."""
        if any(later < earlier for earlier, later in pairwise(self.delays)):
            return "its delays go down"
        if self.delays and not self.source_length:
            return "it has a translation, but a source_length of 0"
        if any(self.elapsed) and len(self.elapsed) != len(self.delays):
            return "its delays and elapsed differ in number"
        if self.computing and self.delays and self.delays[-1] > len(self.computing):
            return "its delays go past the source's end"
        return None


def read_instances(path: Path, encoding: str | None = None) -> list[Instance]:
    """Read a log, or the log in a folder. Of a sentence that was run twice, the later run counts."""
    if path.is_dir():
        path = path / INSTANCES_LOG
    instances: dict[object, Instance] = {}
    for line_number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            instance = msgspec.json.decode(line, type=Instance)
            problem = instance.find_inconsistency()
        except (ValueError, RecursionError) as error:
            problem = str(error)
        if problem:
            message = f"is no sentence of an {INSTANCES_LOG} ({problem}); run the test set again"
            raise FileError(path, message, line_number)
        key = line_number if instance.index is None else (instance.index, str(instance.source))
        instances[key] = instance
    modalities = {instance.is_speech for instance in instances.values() if instance.delays}
    if len(modalities) != 1:
        problem = "mixes text and speech" if modalities else "has no translated sentence"
        raise FileError(path, f"{problem}; give the log of one whole run")
    return list(instances.values())


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    """Write a log that SimulEval can read."""
    with atomic_text_file(path) as file:
        file.writelines(f"{msgspec.json.encode(instance).decode()}\n" for instance in instances)
