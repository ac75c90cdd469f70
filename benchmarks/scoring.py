"""`dragoman score` beside the sacrebleu command, and on large files. Run it on an idle machine."""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measuring import Cells, command, data_option, dragoman, median_runs, print_table, text_of
from playwright.sync_api import expect, sync_playwright

from dragoman.text.lines import normalise

SYSTEMS = {"a": 0.15, "b": 0.16, "c": 0.25}  # the share of words that each gets wrong


def write_test_set(source: list[str], references: list[str], folder: Path) -> list[Path]:
    """The systems are the reference with words dropped, moved and replaced."""
    draw = random.Random(1)
    references = list(map(normalise, references))  # so that sacrebleu reads the same text
    vocabulary = " ".join(references[:2000]).split()

    def spoilt(line: str, share: float) -> str:
        words: list[str] = []
        for word in line.split():
            luck = draw.random() / share
            if luck > 1 / 3:
                moved = len(words) - 2 * (2 / 3 < luck < 1)
                words.insert(moved, draw.choice(vocabulary) if luck < 2 / 3 else word)
        return " ".join(words)

    texts = {"source": source, "reference": references}
    texts |= {name: [spoilt(line, share) for line in references] for name, share in SYSTEMS.items()}
    for name, lines in texts.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return [folder / name for name in texts]


def beside_sacrebleu(data: Path, scratch: Path) -> dict[str, Cells]:
    texts = (text_of(data / f"ntrex/test.{language}.xz").split("\n")[:-1] for language in ("en", "de"))
    _, reference, *systems = write_test_set(*texts, scratch)
    peer = [sys.executable, "-m", "sacrebleu", reference, "-i", *systems, "-m", "bleu", "chrf"]
    peer += ["--chrf-word-order", 2, "--paired-bs", "--paired-bs-n", 1000, "-f", "text", "-w", 4]
    ours = partial(dragoman, "score", "--ref", reference, *systems, "--resamples", 1000, "--json")
    runs = median_runs(7, ours, partial(command, *peer))
    for system in json.loads(runs[0].output)["systems"]:
        if missing := [score for score in system["scores"].values() if f"{score:.4f}" not in runs[1].output]:
            sys.exit(f"sacrebleu did not give {missing}:\n{runs[1].output}")
    return {
        name: {"CPU seconds": f"{run.cpu:.2f}", "Peak MB": f"{run.megabytes:.0f}"}
        for name, run in zip(["`dragoman score`", "`sacrebleu`"], runs, strict=True)
    }


def at_size(source: list[str], references: list[str], scratch: Path) -> Cells:
    source_file, reference, *systems = write_test_set(source, references, scratch)
    plain = dragoman("score", "--ref", reference, *systems)
    report = scratch / "report.html"
    full = dragoman("score", "--ref", reference, *systems, "--src", source_file, "--report", report)
    return {
        "Scores, intervals and tests: CPU seconds (peak MB)": f"{plain.cpu:.1f} ({plain.megabytes:,.0f})",
        "With checks and the report": f"{full.cpu:.1f} ({full.megabytes:,.0f})",
        "The report, MB": f"{report.stat().st_size / 1e6:.0f}",
        **(in_chromium(report, len(source)) if shutil.which("chromium") else {}),
    }


def in_chromium(report: Path, size: int) -> Cells:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        found, whole = expect(page.locator("#found")), f"{size:,} of {size:,} sentences"
        steps = {
            "opening it": lambda: (page.goto(report.as_uri()), found.to_have_text(whole, timeout=60_000)),
            "choosing a bar": lambda: page.locator("#bars button").nth(5).click(),
            "sorting": lambda: page.select_option("#sort", index=1),
            "searching": lambda: (page.fill("#search", '"pêche"'), found.not_to_have_text(whole)),
        }
        cells = {}
        for name, step in steps.items():
            started = time.perf_counter()
            step()
            cells[f"In Chromium, seconds: {name}"] = f"{time.perf_counter() - started:.1f}"
        return cells


def main() -> None:
    data = data_option(argparse.ArgumentParser(description=__doc__)).data
    with tempfile.TemporaryDirectory() as folder:
        print_table(beside_sacrebleu(data, Path(folder)))
        sides = [
            text_of(data / f"europarl-en-fr/train.{code}.xz").split("\n")[:100_000] for code in ("en", "fr")
        ]
        sizes = (10_000, 30_000, 100_000)
        print_table({f"{size:,}": at_size(*(side[:size] for side in sides), Path(folder)) for size in sizes})


if __name__ == "__main__":
    main()
