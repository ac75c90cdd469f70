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
from dragoman.server.schemas import StreamMessage, StreamOpening, decode_json, validate

_MAX_STREAMS = 32
_SECONDS_TO_OPEN = 10
_SECONDS_OF_SILENCE = 3600
_POLICY_VIOLATION = 1008  # This is a WebSocket's close code.


class StreamHandler:
    """Serves the WebSockets at `/stream`, of which only so many may be open."""

    def __init__(self, served: ServedModels, key: str | None) -> None:
        self._served = served
        self._key = key
        self._open_streams = 0

    async def __call__(self, socket: WebSocket) -> None:
        """Translate one client's words until it leaves. An error is sent to it, and ends the stream."""
        await socket.accept()
        with suppress(WebSocketDisconnect):
            try:
                await self._translate_stream(socket)
            except (HTTPException, DragomanError, TimeoutError) as error:
                await socket.send_json(
                    {"error": getattr(error, "detail", str(error) or "nothing came for too long")}
                )
                await socket.close(_POLICY_VIOLATION)

    async def _translate_stream(self, socket: WebSocket) -> None:
        opening = validate(await _receive(socket, _SECONDS_TO_OPEN), StreamOpening)
        check_key(self._key, socket, opening.api_key or "")
        if self._open_streams >= _MAX_STREAMS:
            raise too_busy()
        model = self._served.find(opening.source, opening.target, opening.model)
        stream = model.translator.stream(opening.wait)
        self._open_streams += 1
        try:
            await socket.send_json({"model": model.name})
            while True:
                message = validate(await _receive(socket, _SECONDS_OF_SILENCE), StreamMessage)
                written = await run_in_threadpool(stream.read, message.text, message.last)
                answer = {"written": written, "finished": message.last}
                if stream.doubts:
                    answer["doubts"] = stream.doubts
                await socket.send_json(answer)
        finally:
            self._open_streams -= 1


async def _receive(socket: WebSocket, seconds: float) -> dict[str, object]:
    message = await asyncio.wait_for(socket.receive(), seconds)
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return decode_json(message.get("text") or message.get("bytes") or b"")
