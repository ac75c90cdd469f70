"""Translating the segments that a tool says it will soon ask for."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable

from dragoman.hypothesis import Hypothesis
from dragoman.server.batching import too_busy
from dragoman.server.models import ServedModel

MAX_HELD_TEXTS = 2000
_MAX_HELD_CHARACTERS = 500_000
HELD_SECONDS = 600

_Order = tuple[ServedModel, str]


class Preorders:
    """Translates ordered texts one at a time, so that other requests go between, and holds the results."""

    def __init__(self, translate: Callable[[ServedModel, str], Coroutine[None, None, Hypothesis]]) -> None:
        self._translate = translate
        self._waiting: dict[_Order, None] = {}  # This is an ordered set, with the oldest order first.
        self._started: dict[_Order, asyncio.Task[Hypothesis]] = {}
        self._worker: asyncio.Task[None] | None = None
        self._expiry: asyncio.TimerHandle | None = None

    def order(self, model: ServedModel, texts: Iterable[str]) -> None:
        """Queue the texts that are not held yet. The oldest results make room for them."""
        waiting = self._waiting | {
            (model, text): None for text in texts if (model, text) not in self._started
        }
        count = len(waiting)
        size = sum(len(text) for _, text in waiting)
        if count > MAX_HELD_TEXTS or size > _MAX_HELD_CHARACTERS:
            raise too_busy()
        self._waiting = waiting
        for order in reversed(list(self._started)):
            count += 1
            size += len(order[1])
            if count > MAX_HELD_TEXTS or size > _MAX_HELD_CHARACTERS:
                del self._started[order]
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())

    async def translate(self, model: ServedModel, text: str) -> Hypothesis:
        """Return a text's translation. One that was ordered is made only once, and does not wait its turn."""
        order = model, text
        if order in self._waiting:
            self._start(order)
        if order in self._started:
            return await asyncio.shield(self._started[order])
        return await self._translate(model, text)

    def clear(self) -> None:
        """Forget the results. A correction makes them out of date, and no text is held for long."""
        self._started.clear()
        if self._expiry:
            self._expiry.cancel()
        self._expiry = None

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.wait([self._start(next(iter(self._waiting)))])

    def _start(self, order: _Order) -> asyncio.Task[Hypothesis]:
        del self._waiting[order]
        task = asyncio.create_task(self._translate(*order))
        self._started[order] = task
        if self._expiry is None:
            self._expiry = asyncio.get_running_loop().call_later(HELD_SECONDS, self.clear)

        def forget_if_failed(_: object) -> None:
            if task.cancelled() or task.exception():
                self._started.pop(order, None)

        task.add_done_callback(forget_if_failed)
        return task
