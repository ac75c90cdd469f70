"""What Dragoman's web applications share: limits, headers, static files and listening."""

import asyncio
import ipaddress
import mimetypes
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import resources
from typing import TypeVar

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.errors import DragomanError
from dragoman.util.web.connections import ImpatientProtocol

Result = TypeVar("Result")

_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_LONGEST_MESSAGE = 1 << 16  # of a WebSocket


def json_response(content: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def static_response(package: str, name: str) -> Response:
    """Of the package, or one of those that all share."""
    folders = (resources.files(owner).joinpath("static") for owner in (__name__, package))
    files = {file.name: file for folder in folders for file in folder.iterdir()}
    if name not in files:
        raise HTTPException(404, "there is no such file")
    kind = "text/javascript" if name.endswith(".js") else mimetypes.guess_type(name)[0]
    return Response(files[name].read_bytes(), media_type=kind)


def create_app(title: str, largest_body: Callable[[str], int]) -> FastAPI:
    """Its errors are `{"error": text}`. `largest_body` gives the bytes that a path takes."""
    app = FastAPI(title=title, openapi_url=None)
    app.add_middleware(_Guard, largest_body=largest_body)

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        return json_response({"error": error.detail}, error.status_code, dict(error.headers or {}))

    @app.exception_handler(DragomanError)
    async def explain(request: Request, error: DragomanError) -> Response:
        return json_response({"error": str(error)}, 400)

    return app


class _Guard:
    def __init__(self, app: ASGIApp, largest_body: Callable[[str], int]) -> None:
        self._app, self._largest_body = app, largest_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit, received = self._largest_body(scope["path"]), 0
        declared = int(dict(scope["headers"]).get(b"content-length", 0))

        async def limited() -> Message:
            nonlocal received
            message = await receive() if declared <= limit else {}
            received += len(message.get("body", b""))
            if max(declared, received) > limit:
                raise HTTPException(413, f"the request is over {limit:,} bytes", {"connection": "close"})
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "the request was cut off")
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message["headers"],
                    *((k.encode(), v.encode()) for k, v in _HEADERS.items()),
                ]
            await send(message)

        await self._app(scope, limited, marked)


async def cancel_on_disconnect(request: Request, work: Awaitable[Result]) -> Result:
    """Wait for work, and cancel it if the client goes away first. The request's body must have been read."""

    async def watch() -> None:
        with suppress(HTTPException):  # which is how `_Guard` tells of a disconnection
            while True:
                await request.receive()
        limit.reschedule(0)

    watcher = asyncio.create_task(watch())
    try:
        async with asyncio.timeout(None) as limit:
            return await work
    except TimeoutError:
        if limit.expired():
            raise HTTPException(400, "the request was cut off") from None
        raise
    finally:
        watcher.cancel()


def listen(host: str, port: int) -> socket.socket:
    """Before anything is printed, so that a port in use is an ordinary error."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DragomanError(
            f"cannot listen on {host}, port {port} ({cause}); change --host or --port"
        ) from None


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def listener_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = (
        socket.gethostname()
        if ipaddress.ip_address(host).is_unspecified
        else f"[{host}]"
        if ":" in host
        else host
    )
    return f"http://{host}:{port}"


def create_server(app: FastAPI) -> uvicorn.Server:
    """Set up the server. No request is logged, since addresses hold keys and texts."""
    settings = uvicorn.Config(
        app,
        http=ImpatientProtocol,
        access_log=False,
        log_level="error",
        server_header=False,
        ws_max_size=_LONGEST_MESSAGE,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(settings)


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until the process is interrupted."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    create_server(app).run([listener])
