"""What a memory and a glossary cost, on europarl-en-fr, by the clock: `make benchmark-memory`."""

import argparse
import random
import tempfile
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import partial
from pathlib import Path

from measuring import (
    Cells,
    Run,
    compile_kernels,
    dragoman,
    median_runs,
    parse_arguments,
    print_table,
    read_lines,
    write_lines,
)
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from dragoman.text.script import split_words
from dragoman.translate.memory.fuzzy import THRESHOLD, FuzzyIndex

MEMORY = 200_000
TRAINING = 10_000
SENTENCES = 1000
TERMS = 20_000
FEW_TERMS = ["Commission\tCommission", "report\trapport", "citizen\tressortissant"]
CHANGED_WORDS = 0.25


def compare_runs(base: Run, run: Run) -> Cells:
    """Describe a run beside the one that it is compared with."""
    return {
        "Seconds": f"{run.wall:.2f}",
        "Seconds of the run that it is compared with": f"{base.wall:.2f}",
        "Times as long": f"{run.wall / base.wall:.2f}",
        "Peak memory, MB": f"{run.megabytes:.0f}",
    }


def write_catalogue(path: Path, sentences: list[str]) -> Path:
    """Write the sentences as a PO template."""
    escaped = (sentence.replace("\\", "\\\\").replace('"', '\\"') for sentence in sentences)
    return write_lines(path, (f'msgid "{sentence}"\nmsgstr ""\n' for sentence in escaped))


def large_glossary(sources: list[str], targets: list[str]) -> list[str]:
    """Take the rarest words of each side as terms, so that the time is that of looking for them.

    The pairs are no translations. A term that does occur therefore takes the slowest way in.
    """
    sides = []
    for side in (sources, targets):
        counts = Counter(
            word for line in side for word in split_words(line) if word.isalpha() and len(word) > 4
        )
        sides.append([word for word, _ in counts.most_common()[-TERMS:]])
    return ["en\tfr", *map("\t".join, zip(*sides, strict=True))]


def recall(memory: list[str], sentences: list[str]) -> str:
    """Count the closest matches of an exhaustive scan that the index finds too."""
    index = FuzzyIndex(memory)
    by_length = sorted(memory, key=len)
    scanned_matches = 0
    indexed_matches = 0
    for sentence in sentences:
        first = bisect_left(by_length, THRESHOLD * len(sentence), key=len)
        stop = bisect_right(by_length, len(sentence) / THRESHOLD, key=len)
        scanned = process.extractOne(
            sentence, by_length[first:stop], scorer=Levenshtein.normalized_similarity, score_cutoff=THRESHOLD
        )
        if scanned:
            closest = index.find_closest(sentence)
            scanned_matches += 1
            if closest is not None and closest[1] == scanned[1]:
                indexed_matches += 1
    return f"{indexed_matches} of {scanned_matches}"


def with_other_words(memory: list[str], count: int) -> list[str]:
    """Change some words of the memory's own sentences, which puts many matches near the threshold."""
    rng = random.Random(1)
    others = " ".join(rng.sample(memory, count)).split()
    return [
        " ".join(rng.choice(others) if rng.random() < CHANGED_WORDS else word for word in line.split())
        for line in rng.sample(memory, count)
    ]


def main() -> None:
    """Print the times, and the recall of the index if it is asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--model", type=Path, help="an en-fr model, in place of one trained on 10,000 pairs")
    parser.add_argument("--recall", action="store_true", help="compare the index with a scan, which is slow")
    options = parse_arguments(parser)
    corpus = options.data / "europarl-en-fr"
    sides = {language: read_lines(corpus / f"train.{language}.xz") for language in ("en", "fr")}
    sentences = random.Random(1).sample(sides["en"][MEMORY:-TRAINING], SENTENCES)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for language, lines in sides.items():
            write_lines(scratch / f"memory.{language}", lines[:MEMORY])
            write_lines(scratch / f"train.{language}", lines[-TRAINING:])
        model = options.model or scratch / "en-fr"
        if not options.model:
            compile_kernels(options.data, scratch)
            dragoman(
                "train", scratch / "train", "--from", "en", "--to", "fr", "--engine", "phrase", "--out", model
            )
        translate = partial(dragoman, "translate", model, "--threads", 1)
        as_lines = partial(translate, stdin="\n".join(sentences))
        as_one_text = partial(translate, stdin=" ".join(sentences))
        as_catalogue = partial(translate, write_catalogue(scratch / "sentences.pot", sentences))
        memory = ["--memory", scratch / "memory"]
        few = ["--glossary", write_lines(scratch / "few.tsv", FEW_TERMS)]
        many = ["--glossary", write_lines(scratch / "many.tsv", large_glossary(sides["en"], sides["fr"]))]
        comparisons = {
            "Lines, with 200,000 pairs against none": (as_lines, partial(as_lines, *memory)),
            "PO, with 200,000 pairs against none": (as_catalogue, partial(as_catalogue, *memory)),
            "Three terms, one text against lines": (partial(as_lines, *few), partial(as_one_text, *few)),
            "Lines, with 20,000 terms against none": (as_lines, partial(as_lines, *many)),
        }
        print_table(
            {name: compare_runs(*median_runs(options.repeats, *runs)) for name, runs in comparisons.items()}
        )
    if options.recall:
        stored = sides["en"][:MEMORY]
        recalls = {
            "The 1,000 sentences": recall(stored, sentences),
            "500 of its own, with a quarter of the words changed": recall(
                stored, with_other_words(stored, 500)
            ),
        }
        print_table({"Closest matches that the index finds": recalls})


if __name__ == "__main__":
    main()
