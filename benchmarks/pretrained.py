"""`train` from T5 on two threads, beside the base alone and its peers: `make benchmark-pretrained`."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from measuring import (
    Cells,
    Run,
    compile_kernels,
    dragoman,
    format_scores,
    parse_arguments,
    print_table,
    read_lines,
    run_command,
    score_output,
    write_lines,
)

LANGUAGES = ("--from", "en", "--to", "de")
plain_t5 = partial(run_command, sys.executable, Path(__file__).with_name("plain_t5.py"))


class TestResult(NamedTuple):
    """How well and how fast a system translated a test set."""

    scores: dict[str, float]
    words_per_second: float

    def cells(self, system: str) -> Cells:
        """Return both figures, in rows that are named after the system."""
        return {
            f"{system}: BLEU / chrF++": format_scores(self.scores),
            f"{system}: source words a CPU second": f"{self.words_per_second:,.0f}",
        }


def run_test_set(translate: Callable[..., Run], corpus: Path, scratch: Path) -> TestResult:
    """Translate and score a test set. The speed leaves out the time that a run over one line takes."""
    lines = read_lines(corpus / "test.en.xz")
    start = translate(stdin=lines[0])
    whole = translate(stdin="\n".join(lines))
    output = scratch / "output"
    output.write_text(whole.output, encoding="utf-8")
    words = sum(len(line.split()) for line in lines[1:])
    return TestResult(score_output(corpus, output), words / (whole.cpu - start.cpu))


def run_dragoman(model: str | Path, corpus: Path, scratch: Path) -> TestResult:
    """Test a model with `dragoman translate`."""
    return run_test_set(partial(dragoman, "translate", model, *LANGUAGES, "--threads", 1), corpus, scratch)


def run_ctranslate2(model: str | Path, corpus: Path, scratch: Path) -> TestResult:
    """Test a model with CTranslate2."""
    plain_t5("convert", model, "--out", converted := Path(tempfile.mkdtemp(dir=scratch), "model"))
    return run_test_set(partial(plain_t5, "translate", converted), corpus, scratch)


def training_sets(corpus: Path, count: int | None, scratch: Path) -> list[object]:
    """Return the corpus with its dev set, or so many of its pairs and nothing else."""
    if count is None:
        return [corpus / "train", "--dev", corpus / "dev"]
    for language in ("en", "de"):
        lines = read_lines(corpus / f"train.{language}.xz")
        write_lines(scratch / f"sample.{language}", random.Random(1).sample(lines, count))
    return [scratch / "sample"]


def measure(corpus: Path, options: argparse.Namespace, scratch: Path) -> Cells:
    """Measure the base, the model that `train` makes of it, and the peers."""
    base = f"hub:{options.base}"
    alone = run_dragoman(base, corpus, scratch)
    cells = alone.cells("The base alone")
    if options.peers:
        cells |= run_ctranslate2(options.base, corpus, scratch).cells("The base in CTranslate2")
        tuned = scratch / "plain"
        run = plain_t5(
            "fine-tune", options.base, "--corpus", corpus, "--minutes", options.minutes, "--out", tuned
        )
        cells["Plain fine-tuning: BLEU / chrF++"] = format_scores(
            run_ctranslate2(tuned, corpus, scratch).scores
        )
        cells["Plain fine-tuning: pairs seen"] = f"{int(run.output):,}"

    model = scratch / corpus.name
    budget = ["--minutes", options.minutes, "--threads", 2]
    sets = training_sets(corpus, options.pairs, scratch)
    run = dragoman("train", *sets, *LANGUAGES, "--base", base, *budget, "--out", model, "--force", "--json")
    (scratch / f"{corpus.name}.log").write_text(run.log, encoding="utf-8")
    info = json.loads(run.output)
    result = run_dragoman(model, corpus, scratch)
    return cells | {
        **result.cells("`train`"),
        "`train`: BLEU over the base alone": f"{result.scores['bleu'] - alone.scores['bleu']:+.2f}",
        "`train`: engine kept": info["engine"],
        "`train`: why": info["choice"],
        "`train`: seconds": f"{run.wall:.0f}",
        "`train`: peak MB; model MB": f"{run.megabytes:,.0f}; {info['bytes'] / 1e6:.0f}",
    }


def main() -> None:
    """Measure on each corpus in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["office-en-de", "quest-en-de", "multi30k-en-de"])
    parser.add_argument("--base", default="google-t5/t5-small")
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--pairs", type=int, help="train on only so many pairs, with no dev set")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--keep", type=Path, help="a folder to leave the models in")
    options = parse_arguments(parser)
    with tempfile.TemporaryDirectory() as folder:
        scratch = options.keep or Path(folder)
        compile_kernels(options.data, scratch)
        # This downloads the base, and compiles the network's kernels.
        warm_up = [
            *training_sets(options.data / "quest-en-de", 100, scratch),
            "--out",
            scratch / "warm-up",
            "--force",
        ]
        dragoman(
            "train",
            *warm_up,
            *LANGUAGES,
            "--engine",
            "pretrained",
            "--base",
            f"hub:{options.base}",
            "--steps",
            2,
        )
        dragoman("translate", scratch / "warm-up", stdin="A <b>dog</b>.")
        print_table({name: measure(options.data / name, options, scratch) for name in options.corpora})


if __name__ == "__main__":
    main()
