"""A service behind the Engine protocol."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from dragoman.engine import Appetite, Hypothesis, Request, Search
from dragoman.errors import DragomanError
from dragoman.providers import chat, services
from dragoman.providers.cache import Cache, key_of
from dragoman.providers.services import Service
from dragoman.text.lines import normalise

log = logging.getLogger("dragoman")

_PLAIN = {"deepl": services.deepl, "google": services.google, "microsoft": services.microsoft}
_NAMED = {"libretranslate": services.libretranslate, "openai": chat.openai}
_DIGIT = re.compile(r"[0-9]")
_AROUND_A_TEXT = 12  # bytes of JSON


class ProviderEngine:
    def __init__(self, service: Service, identity: object) -> None:
        self._service, self._cache, self._identity = service, Cache(), (identity, service.client.url)
        self.appetite = Appetite(words=400, characters=2500, requests=service.most_texts, context=True)

    def translate(self, requests: Sequence[Request], search: Search) -> list[list[Hypothesis]]:
        if search.temperature:
            raise DragomanError("--sample needs a neural model of your own; leave it out")
        keys = [key_of((self._identity, self._service.essence(request))) for request in requests]
        known = self._cache.get(keys)
        for batch in self._batches(
            {key: one for key, one in zip(keys, requests, strict=True) if key not in known}
        ):
            known |= self._fetch(batch)
        return [[Hypothesis(known[key], 0.0)] for key in keys]

    def _batches(self, requests: Mapping[bytes, Request]) -> Iterator[dict[bytes, Request]]:
        batch, total = dict[bytes, Request](), 0
        for key, request in requests.items():
            size = len(msgspec.json.encode(request.text)) + _AROUND_A_TEXT
            if batch and (len(batch) == self._service.most_texts or total + size > self._service.most_bytes):
                yield batch
                batch, total = {}, 0
            batch[key], total = request, total + size
        yield from [batch] if batch else ()

    def _fetch(self, batch: dict[bytes, Request]) -> dict[bytes, str]:
        name, requests = self._service.client.name, list(batch.values())
        texts = list(map(normalise, self._service.ask(requests)))
        if len(texts) == len(requests) and not _is_out_of_order(requests, texts):
            found = dict(zip(batch, texts, strict=True))
            self._cache.put({key: text for key, text in found.items() if text})
            return found
        if len(requests) == 1:
            raise DragomanError(f"{name} gave {len(texts)} translations of one text; try again later")
        log.warning(f"{name}'s reply did not match its {len(requests)} texts, so each is asked for alone.")
        return {key: self._fetch({key: request})[key] for key, request in batch.items()}


def _is_out_of_order(requests: Sequence[Request], texts: Sequence[str]) -> bool:
    """Replies have no numbers of their own. But digits come through, so two that changed places show."""
    ours, theirs = (
        ["".join(sorted(_DIGIT.findall(text))) for text in side]
        for side in ([one.text for one in requests], texts)
    )
    lost, gained = (
        {digits for digits, other in zip(side, others, strict=True) if digits != other}
        for side, others in ((ours, theirs), (theirs, ours))
    )
    moved = (lost & gained) - {""}
    # One small number may be spelt out here and written there.
    return len(moved) > 2 or (bool(moved) and lost == gained and (len(moved) > 1 or len(max(moved)) > 1))


def load(name: str, source: str, target: str) -> ProviderEngine:
    kind, _, rest = name.partition(":")
    if (kind := kind.lower()) in _NAMED and not rest:
        raise DragomanError("say which: libretranslate:URL, or openai:NAME with the model's name")
    if kind in _PLAIN and rest:
        raise DragomanError(f"{kind} takes nothing after it; its key comes from the environment")
    service = _NAMED[kind](rest, source, target) if rest else _PLAIN[kind](source, target)
    return ProviderEngine(service, (kind, rest, source, target))
