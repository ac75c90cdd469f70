"""The phrase engine on a tenth, a third and all of Europarl: `make benchmark-scale`."""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import (
    Cells,
    compile_kernels,
    format_scores,
    parse_arguments,
    print_table,
    read_lines,
    train,
    training_scores,
    translation_speed,
    write_lines,
)

STRIDES = {"A tenth": 10, "A third": 3, "All": 1}


def write_sample(corpus: Path, stride: int, scratch: Path) -> int:
    """Write every nth pair, and count its source words.

    The lines are freed on return, or they would count towards the peak memory of the next process.
    """
    sources = read_lines(corpus / "train.en.xz")[::stride]
    write_lines(scratch / "sample.en", sources)
    write_lines(scratch / "sample.fr", read_lines(corpus / "train.fr.xz")[::stride])
    return sum(len(line.split()) for line in sources)


def measure(corpus: Path, stride: int, scratch: Path) -> Cells:
    """Train on a sample of the corpus, and translate."""
    words = write_sample(corpus, stride, scratch)
    model = scratch / "model"
    run = train(corpus, model, "--engine", "phrase", training_sets=[scratch / "sample"])
    speed, start = translation_speed(corpus, model, 3)
    return {
        "Source words, millions": f"{words / 1e6:.1f}",
        "Test BLEU / chrF++": format_scores(training_scores(run)),
        "`train`, CPU seconds": f"{run.cpu:,.0f}",
        "`train`, peak MB": f"{run.megabytes:,.0f}",
        "Model, MB": f"{json.loads(run.output)['bytes'] / 1e6:,.0f}",
        "Source words a CPU second": f"{speed:,.0f}",
        "Start to first translation, seconds": f"{start:.2f}",
    }


def main() -> None:
    """Print a column for each size."""
    data = parse_arguments(argparse.ArgumentParser(description=__doc__)).data
    corpus = data / "europarl-en-fr"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        compile_kernels(data, scratch)
        print_table({name: measure(corpus, stride, scratch) for name, stride in STRIDES.items()})


if __name__ == "__main__":
    main()
