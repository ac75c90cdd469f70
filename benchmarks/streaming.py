"""Wait-k against the ordinary Transformer, each trained for 20 minutes: `make benchmark-streaming`."""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import (
    Cells,
    dragoman,
    languages_of,
    network_options,
    parse_arguments,
    print_table,
    train,
)

MINUTES = 20
WAITS = "1,3,5,10,full"
# The ordinary model comes first, because the distilled one learns from it.
SYSTEMS = {
    "multi30k-en-de": ["ordinary", "simultaneous", "distilled"],
    "office-en-et": ["ordinary", "simultaneous"],
}


def train_system(corpus: Path, system: str, scratch: Path) -> Path:
    """Return a system's model, after training it if it is not there yet."""
    model = scratch / f"{corpus.name}-{system}"
    options: list[object] = ["--minutes", MINUTES]
    if system != "ordinary":
        options.append("--simultaneous")
    if system == "distilled":
        options += ["--teacher", scratch / f"{corpus.name}-ordinary"]
    if not model.exists():
        train(corpus, model, *network_options("transformer"), *options)
    return model


def measure(corpus: Path, model: Path, split: str) -> Cells:
    """Score a model's quality and latency at each wait."""
    source, reference = (corpus / f"{split}.{language}.xz" for language in languages_of(corpus))
    run = dragoman("stream", model, source, "--ref", reference, "--wait", WAITS, "--threads", 1, "--json")
    return {
        result["wait"]: "{bleu:.2f} ({AL:.1f}; {ms_per_word:.1f})".format(**result["scores"])
        for result in json.loads(run.output)["runs"]
    }


def main() -> None:
    """Print a table for each corpus."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the models; those in it are used again")
    parser.add_argument("--only", choices=SYSTEMS)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parse_arguments(parser)
    names = [options.only] if options.only else list(SYSTEMS)
    with tempfile.TemporaryDirectory() as folder:
        scratch = options.keep or Path(folder)
        for name in names:
            corpus = options.data / name
            models = {system: train_system(corpus, system, scratch) for system in SYSTEMS[name]}
            print(f"\n{name}, by wait: BLEU (Average Lagging in words; ms for each word)")
            print_table({system: measure(corpus, model, options.split) for system, model in models.items()})


if __name__ == "__main__":
    main()
