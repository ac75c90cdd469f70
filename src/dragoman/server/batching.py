"""Requests that arrive while a model is busy are translated together."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

from starlette.exceptions import HTTPException

from dragoman.engine import Hypothesis, Search
from dragoman.translation.translator import Translator

Answer = list[list[Hypothesis]]

MOST_WAITING, _MOST_WAITING_CHARACTERS = 1000, 2_000_000
_CHARACTERS_AT_ONCE = 50_000


class _Job(NamedTuple):
    texts: Sequence[str]
    search: Search
    size: int
    answer: "asyncio.Future[Answer]"


def too_busy() -> HTTPException:
    return HTTPException(429, "too much is waiting; try again in a moment", {"retry-after": "1"})


class Batcher:
    """All of it but the translating runs in the event loop."""

    def __init__(self, translator: Translator) -> None:
        self._translator, self._thread = translator, ThreadPoolExecutor(1)
        self._waiting: deque[_Job] = deque()
        self._characters = 0
        self._worker: asyncio.Task[None] | None = None

    async def translate(self, texts: Sequence[str], search: Search) -> Answer:
        size = sum(map(len, texts)) * search.n_best
        if len(self._waiting) >= MOST_WAITING or (
            self._waiting and self._characters + size > _MOST_WAITING_CHARACTERS
        ):
            raise too_busy()
        self._waiting.append(job := _Job(texts, search, size, asyncio.get_running_loop().create_future()))
        self._characters += size
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.answer

    async def _work(self) -> None:
        while self._waiting:
            jobs = self._take()
            answers = await asyncio.get_running_loop().run_in_executor(self._thread, self._answers, jobs)
            for job, answer in zip(jobs, answers, strict=True):
                if not job.answer.done():
                    job.answer.set_exception(answer) if isinstance(
                        answer, Exception
                    ) else job.answer.set_result(answer)

    def _take(self) -> list[_Job]:
        """The oldest, and those that ask for the same search."""
        taken, left, size = [self._waiting.popleft()], deque[_Job](), 0
        for job in self._waiting:
            fits = job.search == taken[0].search and taken[0].size + size + job.size <= _CHARACTERS_AT_ONCE
            (taken if fits else left).append(job)
            size += job.size * fits
        self._waiting, self._characters = left, self._characters - taken[0].size - size
        return taken

    def _answers(self, jobs: Sequence[_Job]) -> list[Answer | Exception]:
        try:
            found = iter(
                self._translator.segments([text for job in jobs for text in job.texts], jobs[0].search)
            )
        except Exception as error:  # Only the request at fault gets it.
            return [error] if len(jobs) == 1 else [self._answers([job])[0] for job in jobs]
        return [list(islice(found, len(job.texts))) for job in jobs]
