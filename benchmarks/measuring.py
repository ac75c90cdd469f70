"""Running the real command, timing it, and printing the results."""

import argparse
import json
import lzma
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

PEERS = tomllib.loads(Path(__file__).with_name("peers.toml").read_text(encoding="utf-8"))
# One column of a table: the text of each cell, by the name of its row.
Cells = dict[str, str]


class Run(NamedTuple):
    """What one command cost, and what it printed."""

    wall: float  # Seconds by the clock.
    cpu: float
    megabytes: float  # The peak of its resident memory.
    output: str
    log: str = ""


def dragoman(*arguments: object, stdin: str = "") -> Run:
    """Run a command of Dragoman in a new process."""
    return run_command(sys.executable, "-m", "dragoman", *arguments, stdin=stdin)


def run_command(*arguments: object, stdin: str = "") -> Run:
    """Run any command, and stop the benchmark if it fails."""
    with (
        tempfile.TemporaryFile() as input_file,
        tempfile.TemporaryFile() as output_file,
        tempfile.TemporaryFile() as log_file,
    ):
        input_file.write(stdin.encode())
        input_file.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, arguments)), stdin=input_file, stdout=output_file, stderr=log_file
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output_file.seek(0)
        log_file.seek(0)
        output = output_file.read().decode()
        log = log_file.read().decode()
    if process.returncode:
        sys.exit(log)
    peak_bytes = usage.ru_maxrss if sys.platform == "darwin" else usage.ru_maxrss * 1024
    return Run(wall, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6, output, log)


def median_runs(repeats: int, *commands: Callable[[], Run]) -> list[Run]:
    """Return each command's median run. They take turns, so that a slow spell hits them alike."""
    rounds = [[command() for command in commands] for _ in range(repeats)]
    medians = []
    for runs in zip(*rounds, strict=True):
        wall = statistics.median(run.wall for run in runs)
        cpu = statistics.median(run.cpu for run in runs)
        megabytes = statistics.median(run.megabytes for run in runs)
        medians.append(Run(wall, cpu, megabytes, runs[0].output))
    return medians


def read_text(path: Path) -> str:
    """Read a corpus file, which is compressed with xz."""
    return lzma.decompress(path.read_bytes()).decode()


def read_lines(path: Path) -> list[str]:
    """Read a corpus file's lines, which only a line feed ends."""
    return read_text(path).split("\n")[:-1]


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    """Write a plain file, and return its path."""
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def languages_of(corpus: Path) -> tuple[str, str]:
    """Return the source and target languages of a folder that is named like `office-en-sl`."""
    source, target = corpus.name.split("-")[-2:]
    return source, target


def reference_of(corpus: Path) -> Path:
    """Return the file with the human translation of a corpus's test set."""
    _, target = languages_of(corpus)
    return corpus / f"test.{target}.xz"


def moses_output(corpus: Path) -> Path:
    """Return the file with tuned Moses's translation of a corpus's test set."""
    _, target = languages_of(corpus)
    return corpus.parents[1] / "moses" / "outputs" / f"{corpus.name}.test.{target}.xz"


def train(corpus: Path, model: Path, *options: object, training_sets: Sequence[Path] = ()) -> Run:
    """Train on one thread, with the corpus's dev and test sets, and by default with its training set."""
    source, target = languages_of(corpus)
    sets = [*(training_sets or [corpus / "train"]), "--dev", corpus / "dev", "--test", corpus / "test"]
    languages = ["--from", source, "--to", target]
    return dragoman("train", *sets, *languages, "--out", model, "--force", "--json", "--threads", 1, *options)


def network_options(engine: str, *settings: str) -> list[str]:
    """Return the options that train a network on the CPU, even where there is a GPU."""
    options = ["--engine", engine]
    for setting in ("device=cpu", *settings):
        options += ["--set", setting]
    return options


def compile_kernels(data: Path, scratch: Path, *options: object) -> None:
    """Train a tiny model, so that the timed runs find their kernels compiled."""
    languages = ["--from", "en", "--to", "pl"]
    corpus = data / "quest-en-pl" / "dev"
    dragoman("train", corpus, *languages, "--out", scratch / "warm-up", "--force", "--base", "none", *options)


def training_scores(run: Run, role: str = "test") -> dict[str, float]:
    """Return the scores that `train --json` reported for its dev or test set."""
    evaluations = json.loads(run.output)["evaluations"]
    [scores] = (evaluation["scores"] for evaluation in evaluations if evaluation["role"] == role)
    return scores


def format_scores(scores: dict[str, float]) -> str:
    """Write BLEU and chrF++ in one cell."""
    return f"{scores['bleu']:.2f} / {scores['chrf++']:.2f}"


def translate_test_set(corpus: Path, model: Path, *options: object) -> Path:
    """Translate a corpus's test set into a file beside the model."""
    source, _ = languages_of(corpus)
    run = dragoman("translate", model, *options, stdin=read_text(corpus / f"test.{source}.xz"))
    output = model.with_suffix(".txt")
    output.write_text(run.output, encoding="utf-8")
    return output


def score_output(corpus: Path, output: Path, *options: object) -> dict[str, float]:
    """Score a translation of a corpus's test set."""
    run = dragoman("score", "--ref", reference_of(corpus), output, "--json", *options)
    return json.loads(run.output)["systems"][0]["scores"]


def lead(corpus: Path, output: Path, baseline: Path) -> str:
    """Return by how much an output beats a baseline in each metric, with a paired bootstrap's p."""
    run = dragoman("score", "--ref", reference_of(corpus), output, baseline, "--test", "bootstrap", "--json")
    differences = json.loads(run.output)["differences"]
    return "; ".join(f"{test['difference']:+.2f} ({test['p']:.3f})" for test in differences)


def translation_speed(corpus: Path, model: Path, repeats: int, *options: object) -> tuple[float, float]:
    """Return source words a CPU second over the dev and test sets, and seconds to the first translation."""
    source, _ = languages_of(corpus)
    lines = read_lines(corpus / f"dev.{source}.xz") + read_lines(corpus / f"test.{source}.xz")
    translate = partial(dragoman, "translate", model, "--threads", 1, *options)
    first_line, all_lines = median_runs(
        repeats, partial(translate, stdin=lines[0]), partial(translate, stdin="\n".join(lines))
    )
    words = sum(len(line.split()) for line in lines[1:])
    return words / (all_lines.cpu - first_line.cpu), first_line.wall


def describe_processor() -> str:
    """Name the processor, with the vector instructions that decide how fast networks run."""
    details = Path("/proc/cpuinfo")
    text = details.read_text() if details.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    features = [feature for feature in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if feature in text]
    return ", ".join([name[1] if name else platform.processor(), f"{os.cpu_count()} cores", *features])


def print_table(columns: dict[str, Cells]) -> None:
    """Print a Markdown table, whose rows are those of its first column."""
    print("\n| | " + " | ".join(columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    for row in next(iter(columns.values())):
        cells = [column[row] for column in columns.values()]
        print(f"| {row} | " + " | ".join(cells) + " |", flush=True)


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Parse a benchmark's options and `--data`, and print the processor that its times belong to."""
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    options = parser.parse_args()
    if not (options.data / "multi30k-en-de").is_dir():
        parser.error(f"the corpora are not in {options.data}; name their folder with --data")
    print(f"Processor: {describe_processor()}.", flush=True)
    return options
