"""`dragoman score` beside the sacrebleu command, and on large files: `make benchmark-scoring`."""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measuring import (
    Cells,
    dragoman,
    median_runs,
    parse_arguments,
    print_table,
    read_lines,
    run_command,
    write_lines,
)
from playwright.sync_api import expect, sync_playwright

from dragoman.text.lines import normalise

ERROR_RATES = {"a": 0.15, "b": 0.16, "c": 0.25}  # The share of words that each system gets wrong.
SIZES = (10_000, 100_000)


def add_errors(line: str, error_rate: float, vocabulary: list[str], rng: random.Random) -> str:
    """Drop, replace and move words, in equal shares."""
    words: list[str] = []
    for word in line.split():
        draw = rng.random() / error_rate
        if draw <= 1 / 3:
            continue
        if draw < 2 / 3:
            words.append(rng.choice(vocabulary))
        elif draw < 1:
            words.insert(len(words) - 2, word)
        else:
            words.append(word)
    return " ".join(words)


def write_test_set(sources: list[str], references: list[str], folder: Path) -> list[Path]:
    """Write the source, the reference, and three systems that are the reference with errors."""
    rng = random.Random(1)
    references = list(map(normalise, references))  # Then sacrebleu reads the same text as Dragoman.
    vocabulary = " ".join(references[:2000]).split()
    paths = [write_lines(folder / "source", sources), write_lines(folder / "reference", references)]
    for system, error_rate in ERROR_RATES.items():
        lines = [add_errors(line, error_rate, vocabulary, rng) for line in references]
        paths.append(write_lines(folder / system, lines))
    return paths


def compare_with_sacrebleu(data: Path, scratch: Path) -> dict[str, Cells]:
    """Time both commands on the same job, and stop if their scores differ."""
    sources = read_lines(data / "ntrex/test.en.xz")
    references = read_lines(data / "ntrex/test.de.xz")
    _, reference, *systems = write_test_set(sources, references, scratch)
    peer = [sys.executable, "-m", "sacrebleu", reference, "-i", *systems, "-m", "bleu", "chrf"]
    peer += ["--chrf-word-order", 2, "--paired-bs", "--paired-bs-n", 1000, "-f", "text", "-w", 4]
    score = partial(dragoman, "score", "--ref", reference, *systems, "--resamples", 1000, "--json")
    own_run, peer_run = median_runs(5, score, partial(run_command, *peer))
    for system in json.loads(own_run.output)["systems"]:
        for value in system["scores"].values():
            if f"{value:.4f}" not in peer_run.output:
                sys.exit(f"sacrebleu did not give {value}:\n{peer_run.output}")
    runs = {"`dragoman score`": own_run, "`sacrebleu`": peer_run}
    return {
        name: {"CPU seconds": f"{run.cpu:.2f}", "Peak MB": f"{run.megabytes:.0f}"}
        for name, run in runs.items()
    }


def measure_size(sources: list[str], references: list[str], scratch: Path) -> Cells:
    """Score a large test set, without and with a report."""
    source, reference, *systems = write_test_set(sources, references, scratch)
    plain = dragoman("score", "--ref", reference, *systems)
    report = scratch / "report.html"
    full = dragoman("score", "--ref", reference, *systems, "--src", source, "--report", report)
    cells = {
        "Scores, intervals and tests: CPU seconds (peak MB)": f"{plain.cpu:.1f} ({plain.megabytes:,.0f})",
        "With checks and the report": f"{full.cpu:.1f} ({full.megabytes:,.0f})",
        "The report, MB": f"{report.stat().st_size / 1e6:.0f}",
    }
    if shutil.which("chromium"):
        cells |= measure_in_chromium(report, len(sources))
    return cells


def measure_in_chromium(report: Path, size: int) -> Cells:
    """Time what a reader does with a report."""
    cells = {}

    @contextmanager
    def timed(action: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        cells[f"In Chromium, seconds: {action}"] = f"{time.perf_counter() - started:.1f}"

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        counter = expect(page.locator("#found"))
        all_shown = f"{size:,} of {size:,} sentences"
        with timed("opening it"):
            page.goto(report.as_uri())
            counter.to_have_text(all_shown, timeout=60_000)
        with timed("choosing a bar"):
            page.locator("#bars button").nth(5).click()
        with timed("sorting"):
            page.select_option("#sort", index=1)
        with timed("searching"):
            page.fill("#search", '"pêche"')
            counter.not_to_have_text(all_shown)
    return cells


def main() -> None:
    """Print both tables."""
    data = parse_arguments(argparse.ArgumentParser(description=__doc__)).data
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print_table(compare_with_sacrebleu(data, scratch))
        sources = read_lines(data / "europarl-en-fr/train.en.xz")[: max(SIZES)]
        references = read_lines(data / "europarl-en-fr/train.fr.xz")[: max(SIZES)]
        print_table({f"{size:,}": measure_size(sources[:size], references[:size], scratch) for size in SIZES})


if __name__ == "__main__":
    main()
