"""Wait-k against the ordinary Transformer, each trained for 20 minutes on one thread."""

import argparse
import json
import tempfile
from pathlib import Path

from measuring import Cells, data_option, dragoman, network, print_table, train

WAITS = "1,3,5,10,full"
SYSTEMS = {
    "multi30k-en-de": ["ordinary", "simultaneous", "distilled"],
    "office-en-et": ["ordinary", "simultaneous"],
}


def model_of(corpus: Path, kind: str, scratch: Path) -> Path:
    model, teacher = (scratch / f"{corpus.name}-{name}" for name in (kind, "ordinary"))
    options = {"simultaneous": ["--simultaneous"], "distilled": ["--simultaneous", "--teacher", teacher]}
    if not model.exists():
        train(corpus, model, *network("transformer"), "--minutes", 20, *options.get(kind, []))
    return model


def curve(corpus: Path, model: Path, split: str, waits: str) -> Cells:
    source, target = (corpus / f"{split}.{language}.xz" for language in corpus.name.split("-")[-2:])
    run = dragoman("stream", model, source, "--ref", target, "--wait", waits, "--threads", 1, "--json")
    return {
        one["wait"]: "{bleu:.2f} ({AL:.1f}; {ms_per_word:.1f})".format(**one["scores"])
        for one in json.loads(run.output)["runs"]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the models; those in it are used again")
    parser.add_argument("--only", choices=SYSTEMS)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = data_option(parser)
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else SYSTEMS:
            corpus, scratch = options.data / name, options.keep or Path(folder)
            models = {kind: model_of(corpus, kind, scratch) for kind in SYSTEMS[name]}
            print(f"\n{name}, by wait: BLEU (AL in words; ms for each word)")
            print_table({kind: curve(corpus, model, options.split, WAITS) for kind, model in models.items()})


if __name__ == "__main__":
    main()
