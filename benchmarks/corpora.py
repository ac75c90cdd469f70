"""`corpus align`, `clean` and `convert`: `make benchmark-corpora`."""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from measuring import (
    Cells,
    Run,
    dragoman,
    parse_arguments,
    print_table,
    read_lines,
    train,
    training_scores,
    write_lines,
)

# The numbers of some source sentences, and of the target sentences that translate them.
Bead = tuple[tuple[int, ...], ...]

ENGLISH_TO_SLOVENE = ("--from", "en", "--to", "sl")
BOOK_SENTENCES = 10_700
MISSING_CHAPTER = range(4000, 4300)
NOISE_KINDS = ("shifted", "copied", "foreign", "truncated")


def format_cost(run: Run) -> str:
    """Write a run's CPU seconds and peak memory in one cell."""
    return f"{run.cpu:.1f} ({run.megabytes:.0f})"


def strict_f1(predicted: list[set[Bead]], gold: list[set[Bead]]) -> float:
    """Score the beads of some documents. Only a bead that is wholly right counts."""
    correct = sum(len(beads & gold_beads) for beads, gold_beads in zip(predicted, gold, strict=True))
    return 2 * correct / sum(map(len, predicted + gold))


def predicted_beads(run: Run) -> set[Bead]:
    """Return the aligner's beads that have sentences on both sides."""
    return {tuple(map(tuple, bead)) for bead in json.loads(run.output)["beads"] if all(bead)}


def read_gold_beads(path: Path) -> set[Bead]:
    """Read Text+Berg's beads that have sentences on both sides."""
    beads = set()
    for line in read_lines(path):
        sides = line.split("\t")
        if all(sides):
            beads.add(tuple(tuple(map(int, side.split(","))) for side in sides))
    return beads


def make_translated_book(sentences: list[str]) -> tuple[list[str], set[Bead]]:
    """Leave out a chapter, join 3% of the sentences and drop 1%. Return the book and its true beads."""
    rng = random.Random(1)
    book: list[str] = []
    beads = set()
    index = 0
    while index < len(sentences) - 1:
        draw = rng.random()
        size = 2 if draw < 0.03 else 1
        if draw < 0.99 and index not in MISSING_CHAPTER:
            beads.add((tuple(range(index, index + size)), (len(book),)))
            book.append(" ".join(sentences[index : index + size]))
        index += size
    return book, beads


def measure_alignment(data: Path, scratch: Path) -> Cells:
    """Align Text+Berg's test articles, and two long books."""
    predicted = []
    gold = []
    for number in range(7):
        article = data / "textberg-de-fr" / f"test{number}"
        sides = [f"{article}.de.xz", f"{article}.fr.xz"]
        run = dragoman("corpus", "align", *sides, "--from", "de", "--to", "fr", "--lines", "--json")
        predicted.append(predicted_beads(run))
        gold.append(read_gold_beads(Path(f"{article}.gold.xz")))
    original = read_lines(data / "office-en-sl/train.en.xz")[:BOOK_SENTENCES]
    translation, beads = make_translated_book(read_lines(data / "office-en-sl/train.sl.xz")[:BOOK_SENTENCES])
    books = [write_lines(scratch / "book.en", original), write_lines(scratch / "book.sl", translation)]
    run = dragoman("corpus", "align", *books, *ENGLISH_TO_SLOVENE, "--lines", "--json")
    return {
        "Strict F1 on Text+Berg's test articles": f"{strict_f1(predicted, gold):.3f}",
        "Two books: CPU seconds (peak MB)": format_cost(run),
        "Their strict F1": f"{strict_f1([predicted_beads(run)], [beads]):.3f}",
    }


def add_noise(sources: list[str], targets: list[str], foreign: list[str]) -> tuple[list[str], dict[int, str]]:
    """Spoil a fifth of the targets. Return all targets, and the kind of noise by line index."""
    rng = random.Random(1)
    noisy = list(targets)
    indices = rng.sample(range(len(targets) - 1), len(targets) // 5)
    kinds = {index: rng.choice(NOISE_KINDS) for index in indices}
    for index, kind in kinds.items():
        words = targets[index].split()
        words_kept = max(1, round(len(words) * rng.uniform(0.3, 0.6)))
        replacements = {
            "shifted": targets[index + 1],
            "copied": sources[index],
            "foreign": rng.choice(foreign),
            "truncated": " ".join(words[:words_kept]),
        }
        noisy[index] = replacements[kind]
    return noisy, {index: kind for index, kind in kinds.items() if noisy[index] != targets[index]}


def measure_cleaning(data: Path, scratch: Path) -> Cells:
    """Clean a corpus with known noise, and train on it before and after."""
    corpus = data / "office-en-sl"
    sources = read_lines(corpus / "train.en.xz")
    targets = read_lines(corpus / "train.sl.xz")
    noisy, kinds = add_noise(sources, targets, read_lines(data / "office-en-et/train.et.xz"))
    write_lines(scratch / "noisy.en", sources)
    write_lines(scratch / "noisy.sl", noisy)
    for language, lines in (("en", sources), ("sl", targets)):
        unspoilt = (line for index, line in enumerate(lines) if index not in kinds)
        write_lines(scratch / f"oracle.{language}", unspoilt)

    run = dragoman("corpus", "clean", scratch / "noisy", *ENGLISH_TO_SLOVENE, "-o", scratch / "cleaned")
    with (scratch / "cleaned.dropped.tsv").open(encoding="utf-8") as file:
        dropped = Counter(kinds.get(int(row["number"]) - 1) for row in csv.DictReader(file, delimiter="\t"))
    wrongly_dropped = dropped.pop(None, 0)
    totals = Counter(kinds.values())

    scores = []
    for training_set in (corpus / "train", scratch / "noisy", scratch / "cleaned", scratch / "oracle"):
        options = ["--engine", "phrase", "--threads", 2]
        trained = train(corpus, scratch / "model", *options, training_sets=[training_set])
        scores.append(f"{training_scores(trained)['bleu']:.2f}")
    return {
        "Spoilt pairs removed": f"{dropped.total() / len(kinds):.1%}",
        f"Of them: {', '.join(NOISE_KINDS)}": ", ".join(
            f"{dropped[kind] / totals[kind]:.1%}" for kind in NOISE_KINDS
        ),
        "Other pairs removed": f"{wrongly_dropped / (len(sources) - len(kinds)):.1%}",
        "BLEU: unspoilt, spoilt, cleaned, without exactly the spoilt pairs": ", ".join(scores),
        "Cleaning: CPU seconds (peak MB)": format_cost(run),
    }


def measure_conversion(data: Path, scratch: Path) -> Cells:
    """Convert a TMX file of a gigabyte."""
    small = scratch / "small.tmx"
    large = scratch / "large.tmx"
    dragoman("corpus", "convert", data / "office-en-sl/train", *ENGLISH_TO_SLOVENE, "-o", small)
    head, _, rest = small.read_bytes().partition(b"<body>")
    units = rest.partition(b"</body>")[0]
    with large.open("wb") as file:
        file.write(head + b"<body>")
        for _ in range(10**9 // len(units) + 1):
            file.write(units)
        file.write(b"</body></tmx>")
    run = dragoman("corpus", "convert", large, *ENGLISH_TO_SLOVENE, "-o", scratch / "large.xliff")
    return {"A 1 GB TMX to XLIFF: CPU seconds (peak MB)": format_cost(run)}


def main() -> None:
    """Print a table for each command."""
    parts = {"align": measure_alignment, "clean": measure_cleaning, "convert": measure_conversion}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    options = parse_arguments(parser)
    for name, measure in parts.items():
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                print_table({f"`corpus {name}`": measure(options.data, Path(folder))})


if __name__ == "__main__":
    main()
