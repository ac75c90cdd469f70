"""A translation service as an engine, with a cache of the translations that have been paid for."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import platformdirs

from dragoman.engines.base import (
    Capabilities,
    DecodeOptions,
    ExampleLimits,
    InputLimits,
    LoadOptions,
    Request,
)
from dragoman.engines.providers import chat, services
from dragoman.engines.providers.replies import ReplyChecker, Verdict
from dragoman.engines.providers.services import Service
from dragoman.errors import DragomanError, FileError
from dragoman.hypothesis import Hypothesis

log = logging.getLogger("dragoman")

_SERVICES = {"deepl": services.deepl, "google": services.google, "microsoft": services.microsoft}
_SERVICES_WITH_ARGUMENT = {"libretranslate": services.libretranslate, "openai": chat.openai}
_JSON_BYTES_PER_TEXT = 12

# Each example is paid for, and is text that leaves the machine, so only close ones are sent.
_CHAT_EXAMPLES = ExampleLimits(most=3, min_similarity=0.3)


class ProviderEngine:
    """Sends a service the texts that are not cached, checks its replies, and asks again for bad ones."""

    def __init__(self, service: Service, identity: tuple[str, str, str, str]) -> None:
        """`identity` is the service's kind, its model or address, and the two languages."""
        _, _, source, target = identity
        self._service = service
        self._cache = ReplyCache()
        self._identity = (identity, service.client.url)
        self._checker = ReplyChecker(source, target, service.client.name, service.is_chat)
        limits = InputLimits(words=400, characters=2500, requests=service.max_texts)
        examples = _CHAT_EXAMPLES if service.is_chat else None
        self.capabilities = Capabilities(limits=limits, context=True, examples=examples)

    def translate(self, requests: Sequence[Request], options: DecodeOptions) -> list[list[Hypothesis]]:
        """Return one translation for each request. Only replies that pass the checks are cached."""
        keys = [cache_key((self._identity, self._service.cache_fields(request))) for request in requests]
        distinct = dict(zip(keys, requests, strict=True))
        best = self._read_cache(distinct)
        pending = {key: request for key, request in distinct.items() if key not in best}
        for attempt in range(self._service.attempts):
            for batch in self._batches(pending):
                for key, verdict in self._fetch(batch, attempt).items():
                    if key not in best or verdict.is_better_than(best[key]):
                        best[key] = verdict
            pending = {key: request for key, request in pending.items() if self._should_retry(best[key])}
        return [[best[key].hypothesis] for key in keys]

    def _read_cache(self, requests: Mapping[bytes, Request]) -> dict[bytes, Verdict]:
        """Return the cached replies that pass the checks, which may be stricter than when they were kept."""
        verdicts = {}
        for key, reply in self._cache.get(list(requests)).items():
            verdict = self._checker.check(requests[key].text, reply)
            if not verdict.hypothesis.failed:
                verdicts[key] = verdict
        return verdicts

    def _should_retry(self, verdict: Verdict) -> bool:
        """Tell whether another attempt could help. Most services would charge for the same answer again."""
        return verdict.hypothesis.failed and (self._service.is_chat or verdict.may_be_transient)

    def _batches(self, requests: Mapping[bytes, Request]) -> Iterator[dict[bytes, Request]]:
        service = self._service
        batch: dict[bytes, Request] = {}
        batch_bytes = 0
        for key, request in requests.items():
            size = len(msgspec.json.encode(request.text)) + _JSON_BYTES_PER_TEXT
            if batch and (len(batch) == service.max_texts or batch_bytes + size > service.max_bytes):
                yield batch
                batch = {}
                batch_bytes = 0
            batch[key] = request
            batch_bytes += size
        if batch:
            yield batch

    def _fetch(self, batch: dict[bytes, Request], attempt: int) -> dict[bytes, Verdict]:
        sources = [request.text for request in batch.values()]
        replies = self._service.translate(list(batch.values()), attempt)
        if len(replies) == len(batch) and not self._checker.is_out_of_order(sources, replies):
            verdicts = {}
            good_replies = {}
            for key, source, reply in zip(batch, sources, replies, strict=True):
                verdict = self._checker.check(source, reply)
                verdicts[key] = verdict
                if not verdict.hypothesis.failed:
                    good_replies[key] = verdict.hypothesis.text
            self._cache.put(good_replies)
            return verdicts
        name = self._service.client.name
        if len(batch) == 1:
            raise DragomanError(f"{name} gave {len(replies)} translations of one text; try again later")
        log.warning(f"{name}'s reply did not match its {len(batch)} texts, so each is asked for alone.")
        return {key: self._fetch({key: request}, attempt)[key] for key, request in batch.items()}


def load_named(kind: str, argument: str, options: LoadOptions) -> ProviderEngine:
    """Set up the service that a model's name stands for. `argument` is what follows its colon."""
    source, target = options.source, options.target
    assert source and target
    if kind in _SERVICES_WITH_ARGUMENT and not argument:
        raise DragomanError("say which: libretranslate:URL, or openai:NAME with the model's name")
    if kind in _SERVICES and argument:
        raise DragomanError(f"{kind} takes nothing after it; its key comes from the environment")
    if argument:
        service = _SERVICES_WITH_ARGUMENT[kind](argument, source, target)
    else:
        service = _SERVICES[kind](source, target)
    return ProviderEngine(service, (kind, argument, source, target))


def cache_key(request: object) -> bytes:
    """Hash the description of a request. Users' caches hold these keys, so this must never change."""
    return hashlib.sha256(ascii(request).encode()).digest()


class ReplyCache:
    """The replies of all services, in the user's cache folder. A request is stored only as its hash."""

    def __init__(self) -> None:
        self._path = Path(platformdirs.user_cache_dir("dragoman", ensure_exists=True), "services-1.db")
        self._path.touch(0o600)
        with self._connect() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS answers (request BLOB PRIMARY KEY, text TEXT NOT NULL)"
            )

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise FileError(
                self._path, f"the cache cannot be used ({error}); free some space, or delete it"
            ) from None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        """Return the reply for each of the keys that has one."""
        query = "SELECT request, text FROM answers WHERE request = ?"
        with self._connect() as database:
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def put(self, answers: Mapping[bytes, str]) -> None:
        """Store replies by their keys, in place of any earlier ones."""
        with self._connect() as database:
            database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?)", answers.items())
