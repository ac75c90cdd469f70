"""`dragoman serve` with 32 clients, beside the command line. Each has one thread to translate on."""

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
from measuring import Cells, data_option, dragoman, print_table, text_of

CLIENTS, REQUESTS = 32, 10_000


async def ask(port: int, lines: list[str]) -> int:
    """A sentence for each request, over bare sockets so that clients cost little. Counts the failures."""
    waiting = iter(lines)

    async def client() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        failures = 0
        for line in waiting:
            body = json.dumps({"q": line, "source": "en", "target": "de"}).encode()
            head = f"POST /translate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n"
            writer.write(f"{head}Content-Type: application/json\r\n\r\n".encode() + body)
            reply = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(reply.partition(b"content-length: ")[2].split()[0]))
            failures += not json.loads(answer).get("translatedText")
        writer.close()
        return failures

    return sum(await asyncio.gather(*(client() for _ in range(CLIENTS))))


def resident_megabytes(process: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process)])) / 1000


def measure(model: Path, lines: list[str]) -> Cells:
    start, whole = (
        dragoman("translate", model, "--threads", 1, stdin="\n".join(some)) for some in (lines[:1], lines)
    )
    command = [sys.executable, "-m", "dragoman", "serve", model, "--threads", "1", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            port = urlsplit(json.loads(server.stdout.readline())["url"]).port
            uvloop.run(ask(port, lines[:CLIENTS]))
            started, failures, sizes = time.perf_counter(), 0, []
            for first in range(0, REQUESTS, REQUESTS // 4):
                failures += uvloop.run(ask(port, lines[first : first + REQUESTS // 4]))
                sizes.append(resident_megabytes(server.pid))
            seconds = time.perf_counter() - started
        finally:
            server.terminate()
    alone = whole.wall - start.wall
    return {
        "Sentences a second: the command line": f"{REQUESTS / alone:,.0f}",
        "The server (its share of that)": f"{REQUESTS / seconds:,.0f} ({alone / seconds:.0%})",
        f"Failed requests, of {REQUESTS:,}": str(failures),
        "MB after each quarter": ", ".join(f"{size:.0f}" for size in sizes),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="English to German; default: two new ones")
    options = data_option(parser)
    corpus = options.data / "multi30k-en-de"
    # The command line would translate a repeated sentence only once.
    lines = list(dict.fromkeys(text_of(corpus / "train.en.xz").splitlines()))[:REQUESTS]
    with tempfile.TemporaryDirectory() as scratch:
        models = options.models or [Path(scratch, engine) for engine in ("phrase", "transformer")]
        for model in [] if options.models else models:
            dragoman(
                "train",
                corpus / "train",
                "--from",
                "en",
                "--to",
                "de",
                "--engine",
                model.name,
                "--out",
                model,
            )
        print_table({model.name: measure(model, lines) for model in models})


if __name__ == "__main__":
    main()
