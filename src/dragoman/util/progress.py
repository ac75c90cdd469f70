"""How long work says where it is. As with logging, the program that runs it chooses what to show."""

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
    """A stretch of work; the function that it gives takes each amount done out of `total`."""
    return display.get()(name, total)


@contextmanager
def hide_progress() -> Iterator[Advance]:
    """Stages inside it show nothing."""
    token = display.set(_show_nothing)
    try:
        yield lambda amount: None
    finally:
        display.reset(token)
