"""The speed of `analyse`, its bands against a scan, and its forecasts: `make benchmark-analysing`."""

import argparse
import json
import math
import random
import tempfile
from functools import partial
from pathlib import Path

from measuring import (
    Cells,
    dragoman,
    languages_of,
    median_runs,
    parse_arguments,
    print_table,
    read_lines,
    train,
    write_lines,
)

from dragoman.analysis.trigram_search import TrigramSearch
from dragoman.translate.memory.fuzzy import find_closest_by_scan

MEMORY = 100_000
JOB = 30_000
SMALL_JOB = 100
SCANNED = 2000
LOWEST_PERCENTS = (75, 85, 95)
# Each corpus's model is tried on these texts, besides its own test set.
OTHER_TEXTS = {
    "office-en-sl": ["jobs/gnome-en-sl", "tatoeba-en-sl/test", "ntrex/test"],
    "quest-en-pl": ["ntrex/test"],
}


def speed(data: Path, scratch: Path, repeats: int) -> dict[str, Cells]:
    """Time a large job and a small one, on Europarl's long sentences."""
    sides = {language: read_lines(data / f"europarl-en-fr/train.{language}.xz") for language in ("en", "fr")}
    for language, lines in sides.items():
        write_lines(scratch / f"memory.{language}", lines[:MEMORY])
    job = sides["en"][MEMORY : MEMORY + JOB]
    large = partial(dragoman, "analyse", write_lines(scratch / "large.en", job))
    small = partial(dragoman, "analyse", write_lines(scratch / "small.en", job[:SMALL_JOB]))
    memory = ["--memory", scratch / "memory"]
    large(*memory)  # This compiles the search.
    commands = {
        "30,000 lines, 100,000 pairs": partial(large, *memory),
        "30,000 lines, no memory": large,
        "100 lines, 100,000 pairs": partial(small, *memory),
        "100 lines, no memory": small,
    }
    return {
        name: {"Seconds": f"{run.wall:.1f}", "CPU seconds": f"{run.cpu:.1f}"}
        for name, run in zip(commands, median_runs(repeats, *commands.values()), strict=True)
    }


def band(text: str, candidates: list[str]) -> int:
    """Return how many of the fuzzy bands' thresholds the closest candidate reaches."""
    _, similarity = find_closest_by_scan(text, candidates) or (0, 0.0)
    return sum(math.floor(100 * similarity) >= lowest for lowest in LOWEST_PERCENTS)


def recall(corpus: Path) -> str:
    """Count the matches of an exhaustive scan that a large job's search puts into the same band."""
    source, _ = languages_of(corpus)
    lines = read_lines(corpus / f"train.{source}.xz")
    random.Random(1).shuffle(lines)
    queries = lines[:SCANNED]
    memory = lines[SCANNED:]
    scanned = [band(query, memory) for query in queries]
    searched = map(band, queries, TrigramSearch(memory, LOWEST_PERCENTS[0] / 100).find_candidates(queries))
    agreed = sum(right == found > 0 for right, found in zip(scanned, searched, strict=True))
    return f"{agreed} of {sum(map(bool, scanned))}"


def forecast(model: Path, prefix: Path, languages: tuple[str, str]) -> Cells:
    """Set the forecast for a text beside the real score of the model's drafts."""
    source, reference = (f"{prefix}.{language}.xz" for language in languages)
    found = json.loads(dragoman("analyse", source, "--model", model, "--json").output)["model"]
    drafts = model.with_suffix(".txt")
    drafts.write_text(dragoman("translate", model, source).output, encoding="utf-8")
    scores = json.loads(dragoman("score", "--ref", reference, drafts, "--metrics", "chrf", "--json").output)
    [score] = scores["systems"][0]["scores"].values()
    return {
        "Drafts help": found["drafts_help"],
        "Confidence": f"{found['confidence']:.2f}",
        "Unknown words": f"{found['unknown_share']:.1%}",
        "chrF of the drafts": f"{score:.1f}",
    }


def main() -> None:
    """Print the three tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    options = parse_arguments(parser)
    data = options.data
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print_table(speed(data, scratch, options.repeats))
        corpora = ("office-en-sl", "desktop-en-hr", "talk-ja-en")
        print_table(
            {name: {"Matches in the band that a scan gives": recall(data / name)} for name in corpora}
        )
        for name, others in OTHER_TEXTS.items():
            model = scratch / name
            train(data / name, model, "--engine", "phrase")
            languages = languages_of(data / name)
            print_table({text: forecast(model, data / text, languages) for text in [f"{name}/test", *others]})


if __name__ == "__main__":
    main()
