"""Running the real command, and timing it and the machine."""

import argparse
import lzma
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

PEERS = tomllib.loads(Path(__file__).with_name("peers.toml").read_text(encoding="utf-8"))
Cells = dict[str, str]


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str
    log: str = ""


def dragoman(*arguments: object, stdin: str = "") -> Run:
    return command(sys.executable, "-m", "dragoman", *arguments, stdin=stdin)


def command(*arguments: object, stdin: str = "") -> Run:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdin=given, stdout=out, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(log.read().decode())
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(
            wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, out.read().decode(), log.read().decode()
        )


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


def print_table(columns: dict[str, Cells]) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(cells[row] for cells in columns.values())} |", flush=True)


def data_option(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    options = parser.parse_args()
    if not (options.data / "multi30k-en-de").is_dir():
        parser.error(f"the corpora are not in {options.data}; name their folder with --data")
    return options
