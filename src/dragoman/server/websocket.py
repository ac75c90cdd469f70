"""Simultaneous translation over a WebSocket."""

import asyncio
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from dragoman.errors import DragomanError
from dragoman.server.access import check_key
from dragoman.server.batching import too_busy
from dragoman.server.models import ServedModels
from dragoman.server.schemas import Opening, Words, converted, decoded

_MOST_STREAMS, _SECONDS_TO_OPEN, _SECONDS_OF_SILENCE = 32, 10, 3600
_REFUSED = 1008


class Live:
    def __init__(self, served: ServedModels, key: str | None) -> None:
        self._served, self._key, self._open = served, key, 0

    async def __call__(self, socket: WebSocket) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            try:
                await self._follow(socket)
            except (HTTPException, DragomanError, TimeoutError) as error:
                await socket.send_json(
                    {"error": getattr(error, "detail", str(error) or "nothing came for too long")}
                )
                await socket.close(_REFUSED)

    async def _follow(self, socket: WebSocket) -> None:
        opening = converted(await _next(socket, _SECONDS_TO_OPEN), Opening)
        check_key(self._key, socket, opening.api_key or "")
        if self._open >= _MOST_STREAMS:
            raise too_busy()
        model = self._served.find(opening.source, opening.target, opening.model)
        stream, self._open = model.translator.stream(opening.wait), self._open + 1
        try:
            await socket.send_json({"model": model.name})
            while True:
                words = converted(await _next(socket, _SECONDS_OF_SILENCE), Words)
                written = await run_in_threadpool(stream.read, words.text, words.last)
                answer = {"written": written, "finished": words.last}
                await socket.send_json(answer | {"doubts": stream.doubts} if stream.doubts else answer)
        finally:
            self._open -= 1


async def _next(socket: WebSocket, seconds: float) -> dict[str, object]:
    message = await asyncio.wait_for(socket.receive(), seconds)
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return decoded(message.get("text") or message.get("bytes") or b"")
