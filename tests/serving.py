"""Runs a web application on a real socket, in a thread of this process."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx

from dragoman.util.web.server import create_server, listen, listener_url

LONG_ENOUGH = 20  # seconds, after which a test gives up


class Running:
    def __init__(self, server, listener):
        self.state, self.address, self.url = (
            server.server_state,
            listener.getsockname(),
            listener_url(listener),
        )

    def open(self, data=b""):
        client = socket.create_connection(self.address, LONG_ENOUGH)
        client.sendall(data)
        return client

    def post(self, path, **options):
        return httpx.post(self.url + path, trust_env=False, timeout=LONG_ENOUGH, **options)


@contextmanager
def running(app, port=0):
    server = create_server(app)
    with listen("127.0.0.1", port) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Running(server, listener)
        finally:
            server.should_exit = True
            thread.join()


def until(condition):
    deadline = time.monotonic() + LONG_ENOUGH
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
