"""Progress reports from long work. As with logging, the program that runs it chooses what to show."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]


@contextmanager
def _show_nothing(name: str, total: float | None) -> Iterator[Advance]:
    yield lambda amount: None


display: ContextVar[Display] = ContextVar("display", default=_show_nothing)


def track_progress(name: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """Report on a stretch of work. The block gets a function to call with each amount that is done."""
    return display.get()(name, total)


@contextmanager
def hide_progress() -> Iterator[Advance]:
    """Hide the progress of all work inside the block."""
    token = display.set(_show_nothing)
    try:
        yield lambda amount: None
    finally:
        display.reset(token)
