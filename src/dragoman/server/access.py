"""Who may ask: with a key anyone who has it, and without one only programs on this machine."""

import secrets
from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.util import web
from dragoman.util.environment import is_this_machine


def bearer_key(connection: HTTPConnection) -> str:
    """Read the key in `Authorization`, whose scheme may be in any letter case, or left out."""
    words = connection.headers.get("authorization", "").split(maxsplit=1)
    if words and words[0].lower() == "basic":
        return ""  # That is for a proxy in front of this server.
    if words and words[0].lower() == "bearer":
        return "".join(words[1:])
    return connection.headers.get("authorization", "")


def check_key(key: str | None, connection: HTTPConnection, given: str) -> None:
    """Refuse a request unless it has the server's key, in the field that is `given` or else in its header."""
    if key and not secrets.compare_digest(
        (given or bearer_key(connection)).encode(errors="replace"), key.encode()
    ):
        raise HTTPException(403, "Invalid API key")


class OwnPagesOnly:
    """A browser sends any site's requests to this machine, and lets a site's name come to mean it."""

    def __init__(self, app: ASGIApp, has_key: bool, origins: Collection[str]) -> None:
        self._app, self._has_key, self._origins = app, has_key, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        host, origin = (headers.get(name, b"").decode("latin-1").lower() for name in (b"host", b"origin"))
        is_foreign = origin and origin.partition("://")[2] != host and not {origin, "*"} & set(self._origins)
        is_misnamed = host and not self._has_key and not is_this_machine(_host_name(host))
        if not is_foreign and not is_misnamed:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            remedy = (
                "a page of another site needs --allow-origin"
                if is_foreign
                else "another name for this server needs an API key"
            )
            await web.json_response({"error": remedy}, 403)(scope, receive, send)


def _host_name(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
