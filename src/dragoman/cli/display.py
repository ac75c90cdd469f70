"""Messages and progress, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from dragoman.util.progress import Advance

_SECONDS_BETWEEN_LINES = 10


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because a progress bar replaces the stream to keep messages above itself.
        print(record.getMessage(), file=sys.stderr, flush=True)


def show_stage(name: str, total: float | None) -> AbstractContextManager[Advance]:
    return _bar(name, total) if sys.stderr.isatty() else _lines(name, total)


@contextmanager
def _bar(name: str, total: float | None) -> Iterator[Advance]:
    from rich import progress
    from rich.console import Console

    columns = [
        progress.TextColumn("{task.description:<26}"),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
    ]
    if total:
        columns += [progress.TimeRemainingColumn(compact=True), progress.TextColumn("left")]
    with progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    ) as bars:
        task = bars.add_task(name, total=total)
        yield lambda amount: bars.advance(task, amount)
        bars.update(task, total=1, completed=1)
        bars.columns = bars.columns[:3]


@contextmanager
def _lines(name: str, total: float | None) -> Iterator[Advance]:
    """For a log file: the stage's name, then a line now and then."""
    print(f"{name}...", file=sys.stderr, flush=True)
    started = told = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, told
        done += amount
        if total and 0 < done < total and (now := time.monotonic()) - told > _SECONDS_BETWEEN_LINES:
            told, left = now, (now - started) * (total - done) / done
            print(f"{name}: {done / total:.0%}, about {left:.0f} s left", file=sys.stderr, flush=True)

    yield advance
