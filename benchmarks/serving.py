"""`dragoman serve` with 32 clients, beside the command line: `make benchmark-serving`."""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import uvloop
from measuring import Cells, dragoman, network_options, parse_arguments, print_table, read_lines, train

CLIENTS = 32
REQUESTS = 10_000
ENGINES = {
    "Phrase": ["--engine", "phrase"],
    "Transformer": [*network_options("transformer"), "--minutes", 1],
}


async def send_requests(port: int, lines: list[str]) -> int:
    """Send a request for each line, and count the failures. Bare sockets keep the clients cheap."""
    waiting = iter(lines)

    async def client() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        failures = 0
        for line in waiting:
            body = json.dumps({"q": line, "source": "en", "target": "de"}).encode()
            head = f"POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n"
            writer.write(f"{head}Content-Type: application/json\r\n\r\n".encode() + body)
            headers = await reader.readuntil(b"\r\n\r\n")
            length = int(headers.partition(b"content-length: ")[2].split()[0])
            reply = json.loads(await reader.readexactly(length))
            if not reply.get("translatedText"):
                failures += 1
        writer.close()
        return failures

    return sum(await asyncio.gather(*(client() for _ in range(CLIENTS))))


def resident_megabytes(process_id: int) -> float:
    """Return the memory that a running process holds."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process_id)])) / 1000


def measure(model: Path, lines: list[str]) -> Cells:
    """Translate the lines by the command and by the server, each with one thread to translate on."""
    start = dragoman("translate", model, "--threads", 1, stdin=lines[0])
    whole = dragoman("translate", model, "--threads", 1, stdin="\n".join(lines))
    command_seconds = whole.wall - start.wall
    serve = [sys.executable, "-m", "dragoman", "serve", model, "--threads", "1", "--port", "0", "--json"]
    failures = 0
    sizes = []
    quarter = REQUESTS // 4
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            port = urlsplit(json.loads(server.stdout.readline())["url"]).port
            uvloop.run(send_requests(port, lines[:CLIENTS]))
            started = time.perf_counter()
            for first in range(0, REQUESTS, quarter):
                failures += uvloop.run(send_requests(port, lines[first : first + quarter]))
                sizes.append(resident_megabytes(server.pid))
            server_seconds = time.perf_counter() - started
        finally:
            server.terminate()
    share = command_seconds / server_seconds
    return {
        "Sentences a second: `translate`": f"{REQUESTS / command_seconds:,.0f}",
        "`serve` (its share of that)": f"{REQUESTS / server_seconds:,.0f} ({share:.0%})",
        "Failed requests": str(failures),
        "MB after each quarter": ", ".join(f"{size:.0f}" for size in sizes),
    }


def main() -> None:
    """Print a column for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="English to German; default: two new ones")
    options = parse_arguments(parser)
    corpus = options.data / "multi30k-en-de"
    # The command line would translate a repeated sentence only once.
    lines = list(dict.fromkeys(read_lines(corpus / "train.en.xz")))[:REQUESTS]
    with tempfile.TemporaryDirectory() as folder:
        models = options.models
        if not models:
            models = [Path(folder, name) for name in ENGINES]
            for model in models:
                train(corpus, model, *ENGINES[model.name], "--threads", 2)
        print_table({model.name: measure(model, lines) for model in models})


if __name__ == "__main__":
    main()
