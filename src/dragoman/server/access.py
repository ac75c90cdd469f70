"""Access control: with an API key anyone who has it, and without one only programs on this machine."""

import secrets
from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.util.environment import is_this_machine
from dragoman.util.web.app import json_response


def bearer_key(connection: HTTPConnection) -> str:
    """Read the key in `Authorization`, whose scheme may be in any letter case, or left out."""
    words = connection.headers.get("authorization", "").split(maxsplit=1)
    if words and words[0].lower() == "basic":
        return ""  # That is for a proxy in front of this server.
    if words and words[0].lower() == "bearer":
        return "".join(words[1:])
    return connection.headers.get("authorization", "")


def check_key(key: str | None, connection: HTTPConnection, key_field: str) -> None:
    """Refuse a request unless it has the server's key, in its `api_key` field or else in its header."""
    if not key:
        return
    offered = key_field or bearer_key(connection)
    if not secrets.compare_digest(offered.encode(errors="replace"), key.encode()):
        raise HTTPException(403, "Invalid API key")


class OriginMiddleware:
    """Refuses requests from other sites' pages and, without a key, requests under another host name.

    A browser sends any site's requests to this machine, and DNS rebinding lets a site's name come to mean it.
    """

    def __init__(self, app: ASGIApp, has_key: bool, origins: Collection[str]) -> None:
        self._app = app
        self._has_key = has_key
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the application, or refuse it."""
        refusal = self._refusal(scope)
        if refusal is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await json_response({"error": refusal}, 403)(scope, receive, send)

    def _refusal(self, scope: Scope) -> str | None:
        headers = dict(scope.get("headers", ()))
        host = headers.get(b"host", b"").decode("latin-1").lower()
        origin = headers.get(b"origin", b"").decode("latin-1").lower()
        is_cross_origin = origin and origin.partition("://")[2] != host
        if is_cross_origin and origin not in self._origins and "*" not in self._origins:
            return "a page of another site needs --allow-origin"
        if host and not self._has_key and not is_this_machine(_host_name(host)):
            return "another name for this server needs an API key"
        return None


def _host_name(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
