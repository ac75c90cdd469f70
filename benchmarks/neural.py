"""The neural engines in ten minutes of one core. Run it on an idle machine: `make benchmark-neural`."""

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
    data_option,
    network,
    neural_slowness,
    print_table,
    test_bleu,
    train,
    translate_test,
    translating_speed,
)

SYSTEMS = [("transformer", "multi30k-en-de"), ("transformer", "office-en-sl"), ("lstm", "multi30k-en-de")]
# The size at which training speed is compared.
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


def tokens_per_second(run: Run) -> str:
    return re.search(r"([\d,]+) target tokens a second", run.log)[1]


def measure_training(corpus: Path, engine: str, model: Path, settings: list[str], minutes: float) -> Cells:
    run = train(corpus, model, *network(engine, *settings), "--minutes", minutes)
    info = json.loads(run.output)
    chosen, (dev, test) = info["settings"], (found["scores"] for found in info["evaluations"])
    return {
        "Test BLEU / chrF++": f"{test['bleu']:.2f} / {test['chrf++']:.2f}",
        "Dev BLEU": f"{dev['bleu']:.2f}",
        "Seconds taken, of those given": f"{run.wall:.0f} of {60 * minutes:.0f}",
        "Layers, width, vocabulary, dropout": (
            f"{chosen['encoder_layers']}+{chosen['decoder_layers']}, {chosen['width']}, "
            f"{chosen['vocabulary']}, {chosen['dropout']}"
        ),
        "Target tokens a second": tokens_per_second(run),
        "Peak MB; model MB": f"{run.megabytes:.0f}; {info['bytes'] / 1e6:.0f}",
    }


def measure_translating(corpus: Path, model: Path, precision: str) -> Cells:
    speed, start = translating_speed(corpus, model, 3, "--precision", precision)
    return {
        "Test BLEU": f"{test_bleu(corpus, translate_test(corpus, model, '--precision', precision)):.2f}",
        "Source words a CPU second": f"{speed:,.0f}",
        "Start to first translation, seconds": f"{start:.2f}",
    }


def measure_speed(corpus: Path, model: Path, precision: str, threads: int) -> Cells:
    options = network("transformer", *FIXED_SIZE, f"precision={precision}")
    run = train(corpus, model, *options, "--steps", 200, "--threads", threads)
    return {
        f"Target tokens a second (Joey NMT: {PEERS['joey']['tokens_per_second']:,})": tokens_per_second(run)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--at-once", type=int, default=1, help="how many of the six long runs go side by side"
    )
    parser.add_argument("--keep", type=Path, help="a folder to leave the models in")
    options = data_option(parser)
    minutes = round(10 * neural_slowness(), 2)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.at_once) as pool:
        scratch, data = options.keep or Path(folder), options.data
        # These runs also compile the kernels, which the long ones then leave out.
        ways = [("bfloat16", 1), ("float32", 1), ("bfloat16", 2)]
        print_table(
            {
                f"{precision}, threads: {threads}": measure_speed(
                    data / "multi30k-en-de", scratch / "speed", precision, threads
                )
                for precision, threads in ways
            }
        )
        runs = {
            (kind, f"{engine}, {name}"): pool.submit(
                measure_training, data / name, engine, scratch / f"{engine}-{name}-{kind}", settings, minutes
            )
            for kind, settings in {"default": [], "float32": ["precision=float32"]}.items()
            for engine, name in SYSTEMS
        }
        for wanted in ("default", "float32"):
            print(f"\nTrained in the {wanted} precision:")
            print_table({system: run.result() for (kind, system), run in runs.items() if kind == wanted})
        print_table(
            {
                f"{engine}, {name}, {precision}": measure_translating(
                    data / name, scratch / f"{engine}-{name}-default", precision
                )
                for engine, name in SYSTEMS
                for precision in (["int8", "float32"] if engine == "transformer" else ["float32"])
            }
        )


if __name__ == "__main__":
    main()
