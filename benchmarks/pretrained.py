"""What fine-tuning adds to t5-small on Multi30k, on one thread: `make benchmark-pretrained`."""

import argparse
import tempfile
from pathlib import Path

from measuring import Cells, dragoman, format_scores, parse_arguments, print_table, read_text, score_output

BASE = "hub:google-t5/t5-small"
LANGUAGES = ("--from", "en", "--to", "de")
PAIRS = {"train": 2000, "dev": 300}
MINUTES = 4


def measure(model: str | Path, corpus: Path, scratch: Path) -> Cells:
    """Translate and score the test set."""
    text = read_text(corpus / "test.en.xz")
    start = dragoman("translate", model, *LANGUAGES, "--threads", 1, stdin="A dog.")
    whole = dragoman("translate", model, *LANGUAGES, "--threads", 1, stdin=text)
    output = scratch / "output"
    output.write_text(whole.output, encoding="utf-8")
    return {
        "Test BLEU / chrF++": format_scores(score_output(corpus, output)),
        "Source words a CPU second": f"{len(text.split()) / (whole.cpu - start.cpu):,.0f}",
    }


def main() -> None:
    """Fine-tune the model, and measure it before and after."""
    corpus = parse_arguments(argparse.ArgumentParser(description=__doc__)).data / "multi30k-en-de"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        tuned = scratch / "tuned"
        dragoman("translate", BASE, *LANGUAGES)  # This downloads the model.
        for split, count in PAIRS.items():
            dragoman("corpus", "convert", corpus / split, *LANGUAGES, "--first", count, "-o", scratch / split)
        sets = [scratch / "train", "--dev", scratch / "dev"]
        budget = ["--minutes", MINUTES, "--threads", 1]
        run = dragoman("train", *sets, *LANGUAGES, "--base", BASE, *budget, "--out", tuned)
        print(f"Fine-tuning on {PAIRS['train']:,} pairs took {run.wall:.0f} s and {run.megabytes:.0f} MB.")
        print_table(
            {"As published": measure(BASE, corpus, scratch), "Fine-tuned": measure(tuned, corpus, scratch)}
        )


if __name__ == "__main__":
    main()
