"""`train --base none --minutes 10`, on one thread: `make benchmark-auto`."""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import (
    PEERS,
    Cells,
    Run,
    compile_kernels,
    format_scores,
    lead,
    moses_output,
    network_options,
    parse_arguments,
    print_table,
    train,
    training_scores,
    translate_test_set,
    translation_speed,
)

MINUTES = 10


def measure_model(corpus: Path, model: Path, run: Run) -> Cells:
    """Describe a finished training run, and translate with its model."""
    info = json.loads(run.output)
    output = translate_test_set(corpus, model)
    speed, _ = translation_speed(corpus, model, 1)
    return {
        "Engine kept": info["engine"],
        "Why": info["choice"],
        "Test BLEU / chrF++": format_scores(training_scores(run)),
        "Lead over Moses's tuned output (p)": lead(corpus, output, moses_output(corpus)),
        "`train`, seconds": f"{run.wall:,.0f}",
        "Source words a CPU second": f"{speed:,.0f}",
    }


def main() -> None:
    """Train on two corpora at a time, and measure each model alone."""
    data = parse_arguments(argparse.ArgumentParser(description=__doc__)).data
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        compile_kernels(data, scratch)
        compile_kernels(data, scratch, *network_options("transformer"), "--steps", 2)
        with ThreadPoolExecutor(2) as pool:
            runs = {
                name: pool.submit(train, data / name, scratch / name, "--base", "none", "--minutes", MINUTES)
                for name in PEERS["moses"]
            }
        print_table({name: measure_model(data / name, scratch / name, runs[name].result()) for name in runs})


if __name__ == "__main__":
    main()
