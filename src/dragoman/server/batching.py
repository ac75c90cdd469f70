"""Requests that arrive while a model is busy are translated together."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from starlette.exceptions import HTTPException

from dragoman.engines.base import DecodeOptions
from dragoman.hypothesis import Hypothesis
from dragoman.translate.stage import Context
from dragoman.translate.translator import Translator

Answer = list[list[Hypothesis]]

MOST_WAITING, _MOST_WAITING_CHARACTERS = 1000, 2_000_000
_CHARACTERS_AT_ONCE = 50_000
# A large request takes turns with others, so it holds none up, and stops soon if its client goes.
CHARACTERS_IN_A_TURN, TEXTS_IN_A_TURN = 10_000, 128


@dataclass(eq=False, slots=True)
class _Job:
    texts: Sequence[str]
    contexts: Sequence[Context]  # one for each text, or none
    search: DecodeOptions
    size: int
    answer: "asyncio.Future[Answer]"

    def goes_with(self, other: "_Job") -> bool:
        return self.search == other.search and bool(self.contexts) == bool(other.contexts)


def too_busy() -> HTTPException:
    """Make the error that asks a client to come back later."""
    return HTTPException(429, "too much is waiting; try again in a moment", {"retry-after": "1"})


class Batcher:
    """All of it but the translating runs in the event loop."""

    def __init__(self, translator: Translator) -> None:
        self._translator, self._thread = translator, ThreadPoolExecutor(1)
        self._waiting: dict[_Job, None] = {}  # the oldest first
        self._characters = 0
        self._worker: asyncio.Task[None] | None = None

    async def translate(
        self, texts: Sequence[str], search: DecodeOptions, contexts: Sequence[Context] = ()
    ) -> Answer:
        """Translate one request's texts. If this is cancelled, those that have not begun are dropped."""
        size = sum(map(len, texts)) * search.n_best
        if len(self._waiting) >= MOST_WAITING or (
            self._characters and self._characters + size > _MOST_WAITING_CHARACTERS
        ):
            raise too_busy()
        self._characters += size
        try:
            answer: Answer = []
            for turn in _turns(texts):
                answer += await self._take_turn(texts[turn], contexts[turn], search)
            return answer
        finally:
            self._characters -= size

    async def _take_turn(
        self, texts: Sequence[str], contexts: Sequence[Context], search: DecodeOptions
    ) -> Answer:
        size = sum(map(len, texts)) * search.n_best
        job = _Job(texts, contexts, search, size, asyncio.get_running_loop().create_future())
        self._waiting[job] = None
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await job.answer
        finally:
            self._waiting.pop(job, None)

    async def _work(self) -> None:
        while self._waiting:
            jobs = self._next_batch()
            answers = await asyncio.get_running_loop().run_in_executor(self._thread, self._answers, jobs)
            for job, answer in zip(jobs, answers, strict=True):
                if job.answer.cancelled():
                    continue
                if isinstance(answer, Exception):
                    job.answer.set_exception(answer)
                else:
                    job.answer.set_result(answer)

    def _next_batch(self) -> list[_Job]:
        """The oldest job, and those that ask for the same search."""
        oldest, *others = self._waiting
        batch = [oldest]
        size = oldest.size
        for job in others:
            if job.goes_with(oldest) and size + job.size <= _CHARACTERS_AT_ONCE:
                batch.append(job)
                size += job.size
        for job in batch:
            del self._waiting[job]
        return batch

    def _answers(self, jobs: Sequence[_Job]) -> list[Answer | Exception]:
        texts = [text for job in jobs for text in job.texts]
        contexts = [context for job in jobs for context in job.contexts]
        try:
            translations = iter(self._translator.translate_segments(texts, jobs[0].search, contexts or None))
        except Exception as error:  # Only the request at fault gets it.
            return [error] if len(jobs) == 1 else [self._answers([job])[0] for job in jobs]
        return [list(islice(translations, len(job.texts))) for job in jobs]


def _turns(texts: Sequence[str]) -> Iterator[slice]:
    start = size = 0
    for index, text in enumerate(texts):
        if index > start and (size + len(text) > CHARACTERS_IN_A_TURN or index - start == TEXTS_IN_A_TURN):
            yield slice(start, index)
            start = index
            size = 0
        size += len(text)
    if texts:
        yield slice(start, len(texts))
