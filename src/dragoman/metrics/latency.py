"""How far a translation lags behind its source, as SimulEval 1.1.4 defines it."""

from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

USUAL_RATE = 150.0  # words a minute
_PIECE = 300  # milliseconds of speech that play the part of a word


class Timing(NamedTuple):
    """One sentence, in words for text and in milliseconds for speech."""

    delays: Sequence[float]  # for each word written, how much had been read
    source_length: float
    reference_length: int | None = None  # None takes the translation's
    is_speech: bool = False
    elapsed: Sequence[float] = ()  # speech: the delays with the time spent computing
    computing: Sequence[float] = ()  # text: the milliseconds spent on each source word


def latency(timings: Sequence[Timing], rate: float = USUAL_RATE) -> dict[str, float]:
    """Means over the sentences that have a translation. Names in _CA count the computing too."""
    rows = [_of_sentence(one, rate) for one in timings if one.delays]
    names = [name for row in rows[:1] for name in row if all(name in other for other in rows)]
    return {name: fmean(row[name] for row in rows) for name in names}


def elapsed_at(rate: float, delays: Sequence[float], computing: Sequence[float]) -> list[float]:
    """When each word is written, in milliseconds, if source words are spoken at this rate and queue up."""
    done = [0.0]
    for number, cost in enumerate(computing, 1):
        done.append(max(done[-1], number * 60_000 / rate) + cost)
    return [done[round(delay)] for delay in delays]


def _of_sentence(one: Timing, rate: float) -> dict[str, float]:
    expected = one.reference_length or len(one.delays)
    scores = _lags(one.delays, one.source_length, expected) | {"ATD": _token_delay(one, one.delays)}
    aware: dict[str, float] = {}
    if one.is_speech and any(one.elapsed):
        aware = _lags(one.elapsed, one.source_length, expected) | {"ATD": _token_delay(one, one.elapsed)}
    elif one.computing:
        elapsed = elapsed_at(rate, one.delays, one.computing)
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


def _token_delay(one: Timing, elapsed: Sequence[float]) -> float:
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
