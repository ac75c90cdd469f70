"""Access control: with an API key anyone who has it, and without one only programs on this machine."""

import re
import secrets
from collections.abc import Collection
from urllib.parse import unquote

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.util.environment import is_this_machine
from dragoman.util.web.app import json_response

# A tool that asks for a host and a port puts the port after all that was typed as the host.
_KEY_IN_PATH = re.compile(rb"/key/(?P<key>[^/]+)(?:/:[0-9]*)?/*(?P<path>/.*)")


def bearer_key(connection: HTTPConnection) -> str:
    """Read the key in `Authorization`, whose scheme may be in any letter case, or left out."""
    words = connection.headers.get("authorization", "").split(maxsplit=1)
    if words and words[0].lower() == "basic":
        return ""  # That is for a proxy in front of this server.
    if words and words[0].lower() == "bearer":
        return "".join(words[1:])
    return connection.headers.get("authorization", "")


def offered_key(connection: HTTPConnection) -> str:
    """Return the key that came in a request's path or in its header, or an empty string."""
    return connection.scope.get("key_in_path") or bearer_key(connection)


def check_key(key: str | None, connection: HTTPConnection, key_field: str) -> None:
    """Refuse a request unless it has the server's key, in its `api_key` field, its path or its header."""
    if not key:
        return
    offered = key_field or offered_key(connection)
    if not secrets.compare_digest(offered.encode(errors="replace"), key.encode()):
        raise HTTPException(403, "Invalid API key")


class KeyInPathMiddleware:
    """Takes the key from an address that starts with `/key/KEY`, for the tools that have no field for one."""

    def __init__(self, app: ASGIApp, tool_paths: tuple[str, ...]) -> None:
        self._app = app
        self._tool_paths = tool_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on, with such a key moved from its path to where `check_key` finds it."""
        match = _KEY_IN_PATH.fullmatch(scope.get("raw_path") or b"")
        path = unquote(match["path"]) if match else ""
        if match and path.startswith(self._tool_paths):
            scope = {**scope, "path": path, "raw_path": match["path"], "key_in_path": unquote(match["key"])}
        await self._app(scope, receive, send)


class OriginMiddleware:
    """Refuses requests from other sites' pages and, without a key, requests under another host name.

    A browser sends any site's requests to this machine, and DNS rebinding lets a site's name come to mean it.
    Another site may link to this one, but not to a path that starts with one of `tool_paths`,
    where a GET does work.
    """

    def __init__(
        self, app: ASGIApp, has_key: bool, origins: Collection[str], tool_paths: tuple[str, ...] = ()
    ) -> None:
        self._app = app
        self._has_key = has_key
        self._origins = origins
        self._tool_paths = tool_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the application, or refuse it."""
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await json_response({"error": refusal}, 403)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        origin = headers.get("origin", "").lower()
        does_work = scope.get("method") == "GET" and scope["path"].startswith(self._tool_paths)
        if origin:
            is_allowed = origin.partition("://")[2] == host or origin in self._origins or "*" in self._origins
        else:
            is_allowed = not _is_from_another_site(headers, does_work or scope.get("method") != "GET")
        if not is_allowed:
            return "a page of another site needs --allow-origin"
        if does_work and _hides_its_site(headers):
            return "this browser does not say which site is asking; send the key in `Authorization: Bearer`"
        if host and not self._has_key and not is_this_machine(_host_name(host)):
            return "another name for this server needs an API key"
        return None


def _is_from_another_site(headers: Headers, does_work: bool) -> bool:
    """Read what a browser says of a request without `Origin`, such as that of an image or a link."""
    site = headers.get("sec-fetch-site", "same-origin")
    if site == "none":
        # The user gave the address, unless a page has asked the browser to load it in advance.
        return does_work and "sec-purpose" in headers
    is_link = headers.get("sec-fetch-mode") == "navigate"
    return site != "same-origin" and (does_work or not is_link)


def _hides_its_site(headers: Headers) -> bool:
    """Recognise a browser that gives no sign of the page behind a request, as over plain HTTP to a host.

    A page can withhold `Referer`, but cannot change `User-Agent`. Of the tools, only Weblate sends `Referer`.
    """
    # Another site's page cannot add `Authorization` without sending `Origin` too.
    has_own_header = headers.get("authorization", "").lower().startswith("bearer")
    if "origin" in headers or "sec-fetch-site" in headers or has_own_header:
        return False
    agent = headers.get("user-agent", "")
    return agent.startswith("Mozilla/") or ("referer" in headers and not agent.startswith("Weblate"))


def _host_name(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
