"""What fine-tuning adds to t5-small on Multi30k, on one thread."""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import Cells, data_option, dragoman, print_table, text_of

BASE, LANGUAGES = "hub:google-t5/t5-small", ("--from", "en", "--to", "de")


def measure(model: object, corpus: Path, scratch: Path) -> Cells:
    text = text_of(corpus / "test.en.xz")
    start, whole = (
        dragoman("translate", model, *LANGUAGES, "--threads", 1, stdin=given) for given in ("A dog.", text)
    )
    (scratch / "output").write_text(whole.output, encoding="utf-8")
    scores = json.loads(
        dragoman("score", "--ref", corpus / "test.de.xz", scratch / "output", "--json").output
    )
    return {
        "Test BLEU / chrF++": "{bleu:.2f} / {chrf++:.2f}".format(**scores["systems"][0]["scores"]),
        "Source words a CPU second": f"{len(text.split()) / (whole.cpu - start.cpu):,.0f}",
    }


def main() -> None:
    corpus = data_option(argparse.ArgumentParser(description=__doc__)).data / "multi30k-en-de"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        dragoman("translate", BASE, *LANGUAGES)  # downloads it
        for name, count in (("train", 2000), ("dev", 300)):
            dragoman("corpus", "convert", corpus / name, *LANGUAGES, "--first", count, "-o", scratch / name)
        options = (
            "--dev",
            scratch / "dev",
            "--base",
            BASE,
            "--minutes",
            4,
            "--threads",
            1,
            "--out",
            scratch / "tuned",
        )
        run = dragoman("train", scratch / "train", *LANGUAGES, *options)
        print(f"Fine-tuning on 2,000 pairs took {run.wall:.0f} s and {run.megabytes:.0f} MB.")
        print_table(
            {
                "t5-small": measure(BASE, corpus, scratch),
                "Fine-tuned": measure(scratch / "tuned", corpus, scratch),
            }
        )


if __name__ == "__main__":
    main()
