"""What a second corpus adds, and what monolingual text adds: `make benchmark-mixing`."""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

from measuring import (
    Cells,
    format_scores,
    lead,
    parse_arguments,
    print_table,
    read_lines,
    train,
    training_scores,
    translate_test_set,
    write_lines,
)

PAIRS_KEPT = 5000  # The target side of Multi30k's other pairs is the monolingual text.
STEPS = 1200


class System(NamedTuple):
    """One way to train a model."""

    training_sets: list[Path]
    options: list[object]


def compare(corpus: Path, scratch: Path, systems: dict[str, System]) -> Cells:
    """Train each system, and test the last one against the others."""
    cells = {}
    outputs = {}
    for number, (name, system) in enumerate(systems.items()):
        model = scratch / str(number)
        run = train(corpus, model, *system.options, training_sets=system.training_sets)
        cells[name] = format_scores(training_scores(run))
        outputs[name] = translate_test_set(corpus, model)
    _, last_output = outputs.popitem()
    for name, output in outputs.items():
        cells[f"Lead over: {name} (p)"] = lead(corpus, last_output, output)
    return cells


def measure_mixing(in_domain: Path, out_of_domain: Path, seed: int, scratch: Path) -> Cells:
    """Train the phrase engine on each corpus and on both."""
    options: list[object] = ["--engine", "phrase", "--seed", seed]
    systems = {
        "That corpus alone": System([in_domain / "train"], options),
        "The other alone": System([out_of_domain / "train"], options),
        "Both": System([in_domain / "train", out_of_domain / "train"], options),
    }
    return compare(in_domain, scratch, systems)


def measure_monolingual(corpus: Path, scratch: Path, *options: object) -> Cells:
    """Train on a part of a corpus, with and without the target side of the rest."""
    targets = read_lines(corpus / "train.de.xz")
    write_lines(scratch / "few.en", read_lines(corpus / "train.en.xz")[:PAIRS_KEPT])
    write_lines(scratch / "few.de", targets[:PAIRS_KEPT])
    monolingual = write_lines(scratch / "mono.txt", targets[PAIRS_KEPT:])
    systems = {
        "Pairs alone": System([scratch / "few"], [*options]),
        "With `--mono`": System([scratch / "few"], [*options, "--mono", monolingual]),
    }
    return compare(corpus, scratch, systems)


def main() -> None:
    """Print both tables."""
    data = parse_arguments(argparse.ArgumentParser(description=__doc__)).data
    quest = data / "quest-en-et"
    office = data / "office-en-et"
    captions = data / "multi30k-en-de"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        columns = {
            f"{quest.name}, seed {seed}": measure_mixing(quest, office, seed, scratch) for seed in (1, 2, 3)
        }
        columns[office.name] = measure_mixing(office, quest, 1, scratch)
        print_table(columns)
        print_table(
            {
                "Phrase": measure_monolingual(captions, scratch, "--engine", "phrase"),
                "Transformer": measure_monolingual(
                    captions, scratch, "--engine", "transformer", "--steps", STEPS
                ),
            }
        )


if __name__ == "__main__":
    main()
