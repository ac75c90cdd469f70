"""Networks trained on one thread for a stated time: `make benchmark-neural`, `-lstm` and `-hour`."""

import argparse
import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import (
    PEERS,
    Cells,
    Run,
    compile_kernels,
    format_scores,
    languages_of,
    network_options,
    parse_arguments,
    print_table,
    score_output,
    train,
    training_scores,
    translate_test_set,
    translation_speed,
)

# Training speed is compared at this size, since a time budget chooses the size by the machine.
FIXED_SIZE = [
    "encoder_layers=3",
    "decoder_layers=2",
    "width=192",
    "heads=4",
    "feed_forward=576",
    "vocabulary=4000",
    "batch_tokens=2000",
    "dropout=0.1",
]
SPEED_STEPS = 100


def tokens_per_second(run: Run) -> str:
    """Return the training speed that `train` logged."""
    return re.search(r"([\d,]+) target tokens a second", run.log)[1]


def measure_fixed_size(corpus: Path, model: Path, threads: int) -> Cells:
    """Train a Transformer of the fixed size for a few steps."""
    options = network_options("transformer", *FIXED_SIZE)
    run = train(corpus, model, *options, "--steps", SPEED_STEPS, "--threads", threads)
    peer_speed = PEERS["joey"]["tokens_per_second"]
    return {f"Target tokens a second (Joey NMT: {peer_speed:,})": tokens_per_second(run)}


def measure_model(corpus: Path, model: Path, run: Run) -> Cells:
    """Describe a finished training run, and translate with its model."""
    info = json.loads(run.output)
    settings = info["settings"]
    _, target = languages_of(corpus)
    output = translate_test_set(corpus, model)
    as_published = score_output(corpus, output, "--lowercase", "--tokenise", "moses", "--to", target)
    speed, start = translation_speed(corpus, model, 1)
    return {
        "Test BLEU / chrF++": format_scores(training_scores(run)),
        "Lower-cased and tokenised BLEU": f"{as_published['bleu']:.2f}",
        "Dev BLEU": f"{training_scores(run, 'dev')['bleu']:.2f}",
        "`train`, seconds": f"{run.wall:,.0f}",
        "Layers, width, vocabulary, dropout": (
            f"{settings['encoder_layers']}+{settings['decoder_layers']}, {settings['width']}, "
            f"{settings['vocabulary']}, {settings['dropout']}"
        ),
        "Target tokens a second": tokens_per_second(run),
        "Peak MB; model MB": f"{run.megabytes:,.0f}; {info['bytes'] / 1e6:.0f}",
        "Source words a CPU second": f"{speed:,.0f}",
        "Start to first translation, seconds": f"{start:.2f}",
    }


def main() -> None:
    """Train on two corpora at a time, and measure each model alone."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["multi30k-en-de", "office-en-sl"])
    parser.add_argument("--engine", default="transformer")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--set", action="append", default=[], help="a setting, such as precision=float32")
    parser.add_argument("--keep", type=Path, help="a folder to leave the models in")
    options = parse_arguments(parser)
    data = options.data
    engine_options = network_options(options.engine, *options.set)
    with tempfile.TemporaryDirectory() as folder:
        scratch = options.keep or Path(folder)
        compile_kernels(data, scratch, *engine_options, "--steps", 2)
        with ThreadPoolExecutor(2) as pool:
            runs = {
                name: pool.submit(
                    train, data / name, scratch / name, *engine_options, "--minutes", options.minutes
                )
                for name in options.corpora
            }
        print_table({name: measure_model(data / name, scratch / name, runs[name].result()) for name in runs})
        if options.engine == "transformer":
            corpus = data / "multi30k-en-de"
            print_table(
                {
                    "One thread": measure_fixed_size(corpus, scratch / "speed", 1),
                    "Two threads": measure_fixed_size(corpus, scratch / "speed", 2),
                }
            )


if __name__ == "__main__":
    main()
