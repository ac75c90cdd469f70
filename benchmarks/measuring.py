"""Running the real command, and timing it and the machine."""

import lzma
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str


def dragoman(*arguments: object, stdin: str = "") -> Run:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        command = [sys.executable, "-m", "dragoman", *map(str, arguments)]
        process = subprocess.Popen(command, stdin=given, stdout=out, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(log.read().decode())
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, out.read().decode())


def median_runs(repeats: int, *commands: Callable[[], Run]) -> list[Run]:
    """The commands take turns, so that a slow spell of the machine hits them alike."""
    rounds = [[command() for command in commands] for _ in range(repeats)]
    return [
        Run(*(statistics.median(run[field] for run in runs) for field in range(3)), runs[0].output)
        for runs in zip(*rounds, strict=True)
    ]


def text_of(path: Path) -> str:
    return lzma.decompress(path.read_bytes()).decode()


def xz_seconds(text: str) -> float:
    """The CPU time of `xz -9 -T1`, through the same library; the median of five."""
    times = []
    for _ in range(5):
        started = time.process_time()
        lzma.compress(text.encode(), preset=9)
        times.append(time.process_time() - started)
    return statistics.median(times)


def two_core_gain(text: str) -> float:
    """How much faster two threads get through work that shares nothing: the most that the machine allows."""

    def seconds(threads: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lzma.compress, [text.encode()] * 2))
        return time.perf_counter() - started

    return statistics.median(seconds(1) / seconds(2) for _ in range(5))
