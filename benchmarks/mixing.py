"""What a second corpus, and text in the target language alone, add: `make benchmark-mixing`."""

import argparse
import tempfile
from pathlib import Path

from measuring import (
    Cells,
    data_option,
    lead,
    lines_of,
    print_table,
    scores_of,
    train,
    translate_test,
    write_lines,
)

PAIRS_KEPT = 5000  # of Multi30k; the targets of the others are the `--mono` text
STEPS = 1200


def compare(corpus: Path, scratch: Path, ways: dict[str, tuple[list[Path], list[object]]]) -> Cells:
    """The last way with each of the others."""
    cells, outputs = {}, {}
    for number, (name, (pairs, options)) in enumerate(ways.items()):
        cells[name] = scores_of(train(corpus, model := scratch / str(number), *options, pairs=pairs))
        outputs[name] = translate_test(corpus, model)
    best = outputs.popitem()[1]
    return cells | {f"Lead over: {name} (p)": lead(corpus, best, other) for name, other in outputs.items()}


def measure_mixing(own: Path, other: Path, seed: int, scratch: Path) -> Cells:
    ways = {"Own corpus": [own], "The other": [other], "Both": [own, other]}
    options: list[object] = ["--engine", "phrase", "--seed", seed]
    return compare(
        own, scratch, {name: ([one / "train" for one in way], options) for name, way in ways.items()}
    )


def measure_mono(corpus: Path, scratch: Path, *options: object) -> Cells:
    for language in ("en", "de"):
        lines = lines_of(corpus / f"train.{language}.xz")
        write_lines(scratch / f"few.{language}", lines[:PAIRS_KEPT])
    mono, pairs = write_lines(scratch / "mono.txt", lines[PAIRS_KEPT:]), [scratch / "few"]
    ways = {"Pairs alone": (pairs, [*options]), "With `--mono`": (pairs, [*options, "--mono", mono])}
    return compare(corpus, scratch, ways)


def main() -> None:
    data = data_option(argparse.ArgumentParser(description=__doc__)).data
    quest, office, captions = (data / name for name in ("quest-en-et", "office-en-et", "multi30k-en-de"))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        ways = [(quest, office, 1), (quest, office, 2), (quest, office, 3), (office, quest, 1)]
        print_table({f"{way[0].name}, seed {way[2]}": measure_mixing(*way, scratch) for way in ways})
        engines = {"phrase": [], "transformer": ["--steps", STEPS]}
        print_table(
            {name: measure_mono(captions, scratch, "--engine", name, *more) for name, more in engines.items()}
        )


if __name__ == "__main__":
    main()
