"""Closing the connections of clients that have stalled, which uvicorn would hold for ever."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

PATIENCE = 20.0  # seconds
_LEAST_PROGRESS = 1000  # bytes of a body within that time
_LONGEST_HEAD = 1 << 20


class ImpatientProtocol(HttpToolsProtocol):
    """A client must send each head in time, keep sending its body, and keep reading its answer.

    The time that the application takes to answer is not limited.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._is_in_body = False
        self._unsent = 0
        self._restart_clock()
        self._timer = self.loop.call_later(PATIENCE, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._is_in_body and self._received >= _LEAST_PROGRESS:
            self._restart_clock()
        super().data_received(data)
        if not self._is_in_body and self._received > _LONGEST_HEAD:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        self._is_in_body = True
        self._restart_clock()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._is_in_body = False
        self._restart_clock()
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._unsent = self.transport.get_write_buffer_size()
        self._restart_clock()
        super().on_response_complete()

    def _restart_clock(self) -> None:
        self._deadline = self.loop.time() + PATIENCE
        self._received = 0

    def _check(self) -> None:
        if self.transport.get_protocol() is not self:
            return  # It has become a WebSocket, which has limits of its own.
        unsent = self.transport.get_write_buffer_size()
        is_read = unsent < self._unsent
        self._unsent = unsent
        if is_read or (not unsent and self._is_our_turn()):
            self._restart_clock()
        seconds_left = self._deadline - self.loop.time()
        if seconds_left > 0:
            self._timer = self.loop.call_later(seconds_left, self._check)
        else:
            self.transport.abort()  # `close` would wait for the client to read what is unsent.

    def _is_our_turn(self) -> bool:
        if self._is_in_body:
            return self.flow.read_paused
        return self.cycle is not None and not self.cycle.response_complete
