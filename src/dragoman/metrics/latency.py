"""How far a translation lags behind its source, as SimulEval 1.1.4 defines it."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean
from typing import Annotated, NamedTuple

import msgspec

from dragoman.errors import FileError
from dragoman.text.lines import read_lines
from dragoman.util.storage import atomic_text_file

DEFAULT_SPEAKING_RATE = 150.0  # words a minute
_PIECE = 300  # milliseconds of speech that play the part of a word


class SentenceTiming(NamedTuple):
    """One sentence, in words for text and in milliseconds for speech."""

    delays: Sequence[float]  # for each word written, how much had been read
    source_length: float
    reference_length: int | None = None  # None takes the translation's
    is_speech: bool = False
    elapsed: Sequence[float] = ()  # speech: the delays with the time spent computing
    computing: Sequence[float] = ()  # text: the milliseconds spent on each source word


def corpus_latency(
    timings: Sequence[SentenceTiming], rate: float = DEFAULT_SPEAKING_RATE
) -> dict[str, float]:
    """Means over the sentences that have a translation. Names in _CA count the computing too."""
    rows = [_of_sentence(one, rate) for one in timings if one.delays]
    names = [name for row in rows[:1] for name in row if all(name in other for other in rows)]
    return {name: fmean(row[name] for row in rows) for name in names}


def simulate_elapsed(rate: float, delays: Sequence[float], computing: Sequence[float]) -> list[float]:
    """When each word is written, in milliseconds, if source words are spoken at this rate and queue up."""
    done = [0.0]
    for number, cost in enumerate(computing, 1):
        done.append(max(done[-1], number * 60_000 / rate) + cost)
    return [done[round(delay)] for delay in delays]


def _of_sentence(one: SentenceTiming, rate: float) -> dict[str, float]:
    expected = one.reference_length or len(one.delays)
    scores = _lags(one.delays, one.source_length, expected) | {"ATD": _token_delay(one, one.delays)}
    aware: dict[str, float] = {}
    if one.is_speech and any(one.elapsed):
        aware = _lags(one.elapsed, one.source_length, expected) | {"ATD": _token_delay(one, one.elapsed)}
    elif one.computing:
        elapsed = simulate_elapsed(rate, one.delays, one.computing)
        aware = _lags(elapsed, one.source_length * 60_000 / rate, expected)
    return scores | {f"{name}_CA": value for name, value in aware.items()}


def _lags(delays: Sequence[float], source: float, expected: int) -> dict[str, float]:
    """Ma et al. (2019), Papi et al. (2022), Cho and Esipova (2016), Cherry and Foster (2019)."""
    count = len(delays)
    early = next((at + 1 for at, delay in enumerate(delays) if delay >= source), count)
    queued = [delays[0]]
    for delay in delays[1:]:
        queued.append(max(delay, queued[-1] + source / count))

    def lag(moments: Sequence[float], words: int) -> float:
        return fmean(moment - at * source / words for at, moment in enumerate(moments))

    return {
        "AL": lag(delays[:early], expected),
        "LAAL": lag(delays[:early], max(expected, count)),
        "AP": sum(delays) / (source * expected),
        "DAL": lag(queued, count),
    }


def _token_delay(one: SentenceTiming, elapsed: Sequence[float]) -> float:
    """Kano et al. (2023): from the end of each word's partner in the source to its own end."""
    piece, writing = (_PIECE, 0) if one.is_speech else (1, 1)
    stretches = [(0, 0.0, 0.0)]  # each is the pieces read before it, its start and its end
    read = written = passed = 0
    finished, computed, total = 0.0, 0.0, 0.0
    for delay, burst in groupby(one.delays):
        ahead, start = max(0, written - read), stretches[-1][2]
        stretches.append((read, start, delay))
        read += -int((start - delay) // piece)
        for _ in burst:
            spent, computed = elapsed[written] - delay - computed, elapsed[written] - delay
            finished, written = max(delay, finished) + writing + spent, written + 1
            partner = min(read, written - ahead)
            while stretches[passed][0] >= partner and passed:
                passed -= 1
            while passed + 1 < len(stretches) and stretches[passed + 1][0] < partner:
                passed += 1
            before, start, end = stretches[passed]
            total += finished - min(end, start + (partner - before) * piece)
    return total / written


# SimulEval's `instances.log`: one JSON object for each sentence.


INSTANCES_LOG = "instances.log"
Amount = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class Instance(msgspec.Struct, kw_only=True):
    index: int | None = None
    prediction: str = ""
    delays: list[Amount]
    elapsed: list[Amount] = []
    prediction_length: int = 0
    reference: str | None = None
    source: str | list[str] | None = None  # for speech, lines about the recording
    source_length: Amount
    computing: list[Amount] = []  # Dragoman's own: the milliseconds spent on each source word

    @property
    def is_speech(self) -> bool:
        words = self.source.split() if isinstance(self.source, str) else self.source
        if words is not None and len(words) == self.source_length:
            return False
        return isinstance(self.source, list) or (any(self.elapsed) and not self.computing)

    def timing(self, use_reference_length: bool = True) -> SentenceTiming:
        reference = (self.reference or "").strip() if use_reference_length else ""
        words = len(reference.split(" ")) if reference else None
        return SentenceTiming(
            self.delays, self.source_length, words, self.is_speech, self.elapsed, self.computing
        )

    def find_inconsistency(self) -> str | None:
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
    """Of a sentence that was run twice, the later run."""
    path = path / INSTANCES_LOG if path.is_dir() else path
    found: dict[object, Instance] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            instance = msgspec.json.decode(line, type=Instance)
            fault = instance.find_inconsistency()
        except (ValueError, RecursionError) as error:
            fault = str(error)
        if fault:
            raise FileError(
                path, f"is no sentence of an {INSTANCES_LOG} ({fault}); run the test set again", number
            )
        found[(instance.index, str(instance.source)) if instance.index is not None else number] = instance
    kinds = {one.is_speech for one in found.values() if one.delays}
    if len(kinds) != 1:
        problem = "mixes text and speech" if kinds else "has no translated sentence"
        raise FileError(path, f"{problem}; give the log of one whole run")
    return list(found.values())


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    with atomic_text_file(path) as file:
        file.writelines(f"{msgspec.json.encode(instance).decode()}\n" for instance in instances)
