"""Running the real command, and timing it and the machine."""

import argparse
import json
import lzma
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

PEERS = tomllib.loads(Path(__file__).with_name("peers.toml").read_text(encoding="utf-8"))
Cells = dict[str, str]


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str
    log: str = ""


def dragoman(*arguments: object, stdin: str = "") -> Run:
    return command(sys.executable, "-m", "dragoman", *arguments, stdin=stdin)


def command(*arguments: object, stdin: str = "") -> Run:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, arguments)), stdin=given, stdout=out, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(log.read().decode())
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(
            wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, out.read().decode(), log.read().decode()
        )


def median_runs(repeats: int, *commands: Callable[[], Run]) -> list[Run]:
    """The commands take turns, so that a slow spell of the machine hits them alike."""
    rounds = [[command() for command in commands] for _ in range(repeats)]
    return [
        Run(*(statistics.median(run[field] for run in runs) for field in range(3)), runs[0].output)
        for runs in zip(*rounds, strict=True)
    ]


def text_of(path: Path) -> str:
    return lzma.decompress(path.read_bytes()).decode()


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def lines_of(path: Path) -> list[str]:
    return text_of(path).split("\n")[:-1]


def train(corpus: Path, model: Path, *options: object, pairs: Sequence[Path] = ()) -> Run:
    """On one thread, with the corpus's dev and test sets, and its training set unless `pairs` are given."""
    source, target = corpus.name.split("-")[-2:]
    sets = [*(pairs or [corpus / "train"]), "--dev", corpus / "dev", "--test", corpus / "test"]
    languages = ["--from", source, "--to", target]
    return dragoman("train", *sets, *languages, "--out", model, "--force", "--json", "--threads", 1, *options)


def network(engine: str, *settings: str) -> list[str]:
    """The options that train one on the CPU, for which all targets are set."""
    return ["--engine", engine, *(part for one in ("device=cpu", *settings) for part in ("--set", one))]


def test_bleu(corpus: Path, output: Path, *options: object) -> float:
    reference = corpus / f"test.{corpus.name.split('-')[-1]}.xz"
    run = dragoman("score", "--ref", reference, output, "--json", *options)
    return json.loads(run.output)["systems"][0]["scores"]["bleu"]


def scores_of(run: Run) -> str:
    [scores] = (one["scores"] for one in json.loads(run.output)["evaluations"] if one["role"] == "test")
    return f"{scores['bleu']:.2f} / {scores['chrf++']:.2f}"


def lead(corpus: Path, ours: Path, theirs: Path) -> str:
    """Of one translation of the test set over another, by paired bootstrap."""
    reference = corpus / f"test.{corpus.name.split('-')[-1]}.xz"
    run = dragoman("score", "--ref", reference, ours, theirs, "--test", "bootstrap", "--json")
    return "; ".join(
        f"{one['difference']:+.2f} ({one['p']:.3f})" for one in json.loads(run.output)["differences"]
    )


def translate_test(corpus: Path, model: Path, *options: object) -> Path:
    text = text_of(corpus / f"test.{corpus.name.split('-')[-2]}.xz")
    (output := model.with_suffix(".txt")).write_text(
        dragoman("translate", model, *options, stdin=text).output, encoding="utf-8"
    )
    return output


def moses_output(corpus: Path) -> Path:
    return corpus.parents[1] / "moses" / "outputs" / f"{corpus.name}.test.{corpus.name.split('-')[-1]}.xz"


def translating_speed(corpus: Path, model: Path, repeats: int, *options: object) -> tuple[float, float]:
    """Source words a CPU second over the dev and test sets, and the seconds to the first translation."""
    source = corpus.name.split("-")[-2]
    text = "".join(text_of(corpus / f"{split}.{source}.xz") for split in ("dev", "test"))
    first_line = text[: text.index("\n") + 1]
    translate = partial(dragoman, "translate", model, "--threads", 1, *options)
    start, whole = median_runs(repeats, *(partial(translate, stdin=given) for given in (first_line, text)))
    return (len(text.split()) - len(first_line.split())) / (whole.cpu - start.cpu), start.wall


def product_seconds(precision: str) -> float:
    """The clock by which neural budgets are scaled; the median of five."""
    import torch

    torch.set_num_threads(1)
    left, right = (torch.randn(size, dtype=getattr(torch, precision)) for size in ((2000, 192), (192, 576)))
    times = []
    for _ in range(5):
        started = time.process_time()
        for _ in range(200):
            left @ right
        times.append(time.process_time() - started)
    return statistics.median(times)


def neural_slowness() -> float:
    import torch

    native = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    seconds = min(map(product_seconds, ["float32", "bfloat16"][: 1 + native]))
    slowness = seconds / PEERS["reference_product_seconds"]
    print(f"The products take {seconds:.3f} s, so budgets are scaled by {slowness:.2f}.", flush=True)
    return slowness


def xz_slowness(data: Path) -> float:
    seconds = xz_seconds(text_of(data / "multi30k-en-de" / "train.de.xz"))
    slowness = seconds / PEERS["reference_xz_seconds"]
    print(f"xz takes {seconds:.3f} s, so the peers' times are scaled by {slowness:.2f}.", flush=True)
    return slowness


def warm_up(data: Path, scratch: Path) -> None:
    """Compiles every kernel of the phrase engine, which the figures leave out."""
    dragoman(
        "train", data / "quest-en-pl" / "dev", "--from", "en", "--to", "pl", "--out", scratch / "warm-up"
    )


def xz_seconds(text: str) -> float:
    """The CPU time of `xz -9 -T1`, through the same library; the median of five."""
    times = []
    for _ in range(5):
        started = time.process_time()
        lzma.compress(text.encode(), preset=9)
        times.append(time.process_time() - started)
    return statistics.median(times)


def two_core_gain(text: str) -> float:
    """How much faster two threads get through work that shares nothing: the most that the machine allows."""

    def seconds(threads: int) -> float:
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lzma.compress, [text.encode()] * 2))
        return time.perf_counter() - started

    return statistics.median(seconds(1) / seconds(2) for _ in range(5))


def print_table(columns: dict[str, Cells]) -> None:
    print(f"\n| | {' | '.join(columns)} |\n|---{'|---' * len(columns)}|")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(cells[row] for cells in columns.values())} |", flush=True)


def data_option(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    options = parser.parse_args()
    if not (options.data / "multi30k-en-de").is_dir():
        parser.error(f"the corpora are not in {options.data}; name their folder with --data")
    return options
