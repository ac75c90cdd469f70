"""Asking a service: trying again as they prescribe, and keeping the key out of every message."""

import logging
import os
import random
import time
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar

import httpx
import msgspec

from dragoman.errors import DragomanError
from dragoman.util.environment import is_this_machine

log = logging.getLogger("dragoman")

Reply = TypeVar("Reply")
Trouble = Literal["key", "quota", "rate", "passing", "request"]

# As DeepL's client waits. A limit for each minute needs more tries than a passing fault.
FIRST_WAIT, _GROWTH, _JITTER, _LONGEST_WAIT = 1.0, 1.6, 0.23, 120.0
_RETRIES = {"passing": 5, "rate": 10}
_PATIENCE = httpx.Timeout(300, connect=10)
_KEPT = "what was translated is kept, so the same command goes on from there"


def usual_trouble(status: int, text: str) -> Trouble:
    if status in (401, 403):
        return "key"
    return "rate" if status in (429, 529) else "passing" if status == 408 or status >= 500 else "request"


def read_key(variable: str, service: str | None = None) -> str:
    """With a `service`, it cannot do without one."""
    key = os.environ.get(variable, "").strip()
    if service and not key:
        raise DragomanError(f"{service} needs a key; put it in the environment variable {variable}")
    if not (key.isascii() and key.isprintable()):
        raise DragomanError(f"{variable} holds characters that no key has; copy the key again")
    return key


def checked_url(given: str, origin: str) -> str:
    try:
        url = httpx.URL(given)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query:
        raise DragomanError(f"{origin} needs an address such as http://localhost:5000, with no key in it")
    return str(url).rstrip("/")


class Client:
    def __init__(
        self,
        name: str,
        url: str,
        key: tuple[str, str],
        headers: Mapping[str, str],
        trouble: Callable[[int, str], Trouble] = usual_trouble,
    ) -> None:
        """`key` is its variable's name, and its value."""
        self.name, self.url, (self._variable, self._key), self._trouble = name, url, key, trouble
        # Text for this machine must not go to a proxy.
        self._http = httpx.Client(
            headers=headers, timeout=_PATIENCE, trust_env=not is_this_machine(httpx.URL(url).host)
        )

    def post(self, body: object, kind: type[Reply]) -> Reply:
        content, headers = msgspec.json.encode(body), {"Content-Type": "application/json; charset=UTF-8"}
        tries = 0
        while True:
            asked = ""
            try:
                reply = self._http.post(self.url, content=content, headers=headers)
                if reply.is_success:
                    return msgspec.json.decode(reply.content, type=kind)
                trouble, asked = (
                    self._trouble(reply.status_code, reply.text),
                    reply.headers.get("Retry-After", ""),
                )
                cause = f"status {reply.status_code}{self._message(reply)}"
            except (ValueError, RecursionError):
                raise DragomanError(f"{self.name} gave a reply of another kind; check its address") from None
            except httpx.HTTPError as error:
                trouble, cause = (
                    "passing",
                    "no answer" if isinstance(error, httpx.TimeoutException) else "no connection",
                )
            if tries >= _RETRIES.get(trouble, 0):
                raise DragomanError(self._explained(trouble, cause))
            wait = FIRST_WAIT * _GROWTH**tries * random.uniform(1 - _JITTER, 1 + _JITTER)
            wait, tries = min(max(wait, float(asked) if asked.isdecimal() else 0), _LONGEST_WAIT), tries + 1
            log.info(f"{self.name}: {cause}. Trying again in {wait:.0f} s.")
            time.sleep(wait)

    def _message(self, reply: httpx.Response) -> str:
        try:
            said: Any = reply.json()
        except (ValueError, RecursionError):
            return ""
        # Gemini's error comes in a list, and Mistral's message is an object.
        said = said[0] if isinstance(said, list) and said else said
        said = said.get("error", said) if isinstance(said, dict) else said
        if isinstance(said, dict) and "message" in said:
            message = said["message"]
            said = message if isinstance(message, str) else msgspec.json.encode(message).decode()
        # A refusal of a key often quotes a part of it.
        if not isinstance(said, str) or reply.status_code == 401:
            return ""
        hidden = said.replace(self._key, "…") if self._key else said
        return f": {' '.join(filter(str.isprintable, hidden.split()))[:200]}"

    def _explained(self, trouble: Trouble, cause: str) -> str:
        return {
            "key": f"{self.name} refused the key ({cause}); check {self._variable}",
            "quota": f"the quota at {self.name} is spent ({cause}); {_KEPT}",
            "request": f"{self.name} refused the request ({cause}); check the languages and the model's name",
        }.get(trouble, f"{self.name} keeps failing ({cause}); {_KEPT}")
