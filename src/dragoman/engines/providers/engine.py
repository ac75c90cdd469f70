"""A service behind the Engine protocol."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import platformdirs

from dragoman.engines.base import Capabilities, DecodeOptions, InputLimits, LoadOptions, Request
from dragoman.engines.providers import chat, services
from dragoman.engines.providers.replies import Judge, Verdict
from dragoman.engines.providers.services import Service
from dragoman.errors import DragomanError, FileError
from dragoman.hypothesis import Hypothesis

log = logging.getLogger("dragoman")

_PLAIN = {"deepl": services.deepl, "google": services.google, "microsoft": services.microsoft}
_NAMED = {"libretranslate": services.libretranslate, "openai": chat.openai}
_AROUND_A_TEXT = 12  # bytes of JSON


class ProviderEngine:
    def __init__(self, service: Service, identity: tuple[str, str, str, str]) -> None:
        """`identity` is the service's kind, its model or address, and the two languages."""
        self._service, self._cache, self._identity = service, Cache(), (identity, service.client.url)
        self._judge = Judge(*identity[2:], service.client.name, service.is_chat)
        limits = InputLimits(words=400, characters=2500, requests=service.most_texts)
        self.capabilities = Capabilities(limits=limits, context=True)

    def translate(self, requests: Sequence[Request], search: DecodeOptions) -> list[list[Hypothesis]]:
        """Only sound replies are kept, and only sound ones are taken from the cache."""
        keys = [key_of((self._identity, self._service.essence(request))) for request in requests]
        distinct = dict(zip(keys, requests, strict=True))
        cached = self._cache.get(list(distinct))
        verdicts = {key: self._judge.verdict(distinct[key].text, reply) for key, reply in cached.items()}
        answers = {key: verdict for key, verdict in verdicts.items() if not verdict.hypothesis.failed}
        waiting = {key: request for key, request in distinct.items() if key not in answers}
        for attempt in range(self._service.attempts):
            for batch in self._batches(waiting):
                for key, verdict in self._fetch(batch, attempt).items():
                    if key not in answers or verdict.is_better_than(answers[key]):
                        answers[key] = verdict
            waiting = {key: request for key, request in waiting.items() if self._may_improve(answers[key])}
        return [[answers[key].hypothesis] for key in keys]

    def _may_improve(self, verdict: Verdict) -> bool:
        """A service that cannot vary its answer would only be paid for the same one again."""
        return verdict.hypothesis.failed and (self._service.is_chat or verdict.may_be_an_accident)

    def _batches(self, requests: Mapping[bytes, Request]) -> Iterator[dict[bytes, Request]]:
        batch, total = dict[bytes, Request](), 0
        for key, request in requests.items():
            size = len(msgspec.json.encode(request.text)) + _AROUND_A_TEXT
            if batch and (len(batch) == self._service.most_texts or total + size > self._service.most_bytes):
                yield batch
                batch, total = {}, 0
            batch[key], total = request, total + size
        yield from [batch] if batch else ()

    def _fetch(self, batch: dict[bytes, Request], attempt: int) -> dict[bytes, Verdict]:
        name, sources = self._service.client.name, [request.text for request in batch.values()]
        replies = self._service.ask(list(batch.values()), attempt)
        if len(replies) == len(batch) and not self._judge.is_out_of_order(sources, replies):
            verdicts = dict(zip(batch, map(self._judge.verdict, sources, replies), strict=True))
            hypotheses = {key: verdict.hypothesis for key, verdict in verdicts.items()}
            self._cache.put({key: sound.text for key, sound in hypotheses.items() if not sound.failed})
            return verdicts
        if len(batch) == 1:
            raise DragomanError(f"{name} gave {len(replies)} translations of one text; try again later")
        log.warning(f"{name}'s reply did not match its {len(batch)} texts, so each is asked for alone.")
        return {key: self._fetch({key: request}, attempt)[key] for key, request in batch.items()}


def load_named(kind: str, rest: str, options: LoadOptions) -> ProviderEngine:
    source, target = options.source, options.target
    assert source and target
    if kind in _NAMED and not rest:
        raise DragomanError("say which: libretranslate:URL, or openai:NAME with the model's name")
    if kind in _PLAIN and rest:
        raise DragomanError(f"{kind} takes nothing after it; its key comes from the environment")
    service = _NAMED[kind](rest, source, target) if rest else _PLAIN[kind](source, target)
    return ProviderEngine(service, (kind, rest, source, target))


# Translations that have been paid for. A request is known only by its hash.


def key_of(request: object) -> bytes:
    return hashlib.sha256(ascii(request).encode()).digest()


class Cache:
    def __init__(self) -> None:
        self._path = Path(platformdirs.user_cache_dir("dragoman", ensure_exists=True), "services-1.db")
        self._path.touch(0o600)
        with self._connected() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS answers (request BLOB PRIMARY KEY, text TEXT NOT NULL)"
            )

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise FileError(
                self._path, f"the cache cannot be used ({error}); free some space, or delete it"
            ) from None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        query = "SELECT request, text FROM answers WHERE request = ?"
        with self._connected() as database:
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def put(self, answers: Mapping[bytes, str]) -> None:
        with self._connected() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", answers.items())
