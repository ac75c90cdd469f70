"""`corpus align`, `clean` and `convert` against their targets. Run it on an idle machine."""

import argparse
import csv
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

from measuring import Cells, data_option, dragoman, print_table, text_of

KINDS = ("shifted", "copied", "foreign", "truncated")


def lines_of(path: Path) -> list[str]:
    return text_of(path).split("\n")[:-1]


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def strict_f1(found: list[set], gold: list[set]) -> float:
    right = sum(len(ours & theirs) for ours, theirs in zip(found, gold, strict=True))
    return 2 * right / (sum(map(len, found)) + sum(map(len, gold)))


def beads_of(output: str) -> set:
    return {tuple(map(tuple, bead)) for bead in json.loads(output)["beads"] if all(bead)}


def aligning(data: Path, scratch: Path) -> Cells:
    found, gold = [], []
    for number in range(7):
        de, fr, answers = (
            data / f"textberg-de-fr/test{number}.{ending}.xz" for ending in ("de", "fr", "gold")
        )
        found.append(
            beads_of(
                dragoman("corpus", "align", de, fr, "--from", "de", "--to", "fr", "--lines", "--json").output
            )
        )
        groups = ([side.split(",") for side in line.split("\t")] for line in lines_of(answers))
        gold.append({tuple(tuple(map(int, side)) for side in bead) for bead in groups if [""] not in bead})
    # Two books: the translation lacks a chapter of 300 sentences, and joins or drops some of the others.
    en, sl = (lines_of(data / f"office-en-sl/train.{language}.xz")[:10_700] for language in ("en", "sl"))
    draw, book, beads, at = random.Random(1), [], set(), 0
    while at < len(en) - 1:
        luck = draw.random()
        size = 1 + (luck < 0.03)
        if luck < 0.99 and not 4000 <= at < 4300:
            beads.add((tuple(range(at, at + size)), (len(book),)))
            book.append(" ".join(sl[at : at + size]))
        at += size
    books = write_lines(scratch / "book.en", en), write_lines(scratch / "book.sl", book)
    run = dragoman("corpus", "align", *books, "--from", "en", "--to", "sl", "--lines", "--json")
    return {
        "Strict F1 on Text+Berg's test articles": f"{strict_f1(found, gold):.3f}",
        "Two books: CPU seconds (peak MB)": f"{run.cpu:.1f} ({run.megabytes:.0f})",
        "Their strict F1": f"{strict_f1([beads_of(run.output)], [beads]):.3f}",
    }


def spoil(
    sources: list[str], targets: list[str], foreign: list[str], seed: int
) -> tuple[list[str], dict[int, str]]:
    draw, spoilt = random.Random(seed), list(targets)
    kinds = {at: draw.choice(KINDS) for at in draw.sample(range(len(targets) - 1), len(targets) // 5)}
    for at, kind in kinds.items():
        words = targets[at].split()
        cut = " ".join(words[: max(1, round(len(words) * draw.uniform(0.3, 0.6)))])
        spoilt[at] = {
            "shifted": targets[at + 1],
            "copied": sources[at],
            "foreign": draw.choice(foreign),
            "truncated": cut,
        }[kind]
    return spoilt, {at: kind for at, kind in kinds.items() if spoilt[at] != targets[at]}


def cleaning(data: Path, scratch: Path) -> Cells:
    office, languages = data / "office-en-sl", ("--from", "en", "--to", "sl")
    en, sl = (lines_of(office / f"train.{language}.xz") for language in ("en", "sl"))
    spoilt, kinds = spoil(en, sl, lines_of(data / "office-en-et/train.et.xz"), 1)
    write_lines(scratch / "spoilt.en", en), write_lines(scratch / "spoilt.sl", spoilt)
    run = dragoman("corpus", "clean", scratch / "spoilt", *languages, "-o", scratch / "cleaned")
    with (scratch / "cleaned.dropped.tsv").open(encoding="utf-8") as file:
        dropped = Counter(kinds.get(int(row["number"]) - 1) for row in csv.DictReader(file, delimiter="\t"))
    totals = Counter(kinds.values())
    for language, lines in (("en", en), ("sl", sl)):
        write_lines(scratch / f"rest.{language}", [line for at, line in enumerate(lines) if at not in kinds])

    def bleu(corpus: Path) -> str:
        sets = "--dev", office / "dev", "--test", office / "test"
        dragoman(
            "train", corpus, *languages, *sets, "--engine", "phrase", "--out", scratch / "model", "--force"
        )
        info = json.loads(dragoman("info", scratch / "model", "--json").output)
        return f"{info['evaluations'][-1]['scores']['bleu']:.2f}"

    return {
        "Spoilt pairs removed": f"{(dropped.total() - dropped[None]) / len(kinds):.1%}",
        f"Of them: {', '.join(KINDS)}": ", ".join(f"{dropped[kind] / totals[kind]:.1%}" for kind in KINDS),
        "Other pairs removed": f"{dropped[None] / (len(en) - len(kinds)):.1%}",
        "BLEU: unspoilt, spoilt, cleaned, without exactly the spoilt pairs": ", ".join(
            map(bleu, (office / "train", scratch / "spoilt", scratch / "cleaned", scratch / "rest"))
        ),
        "Cleaning: CPU seconds (peak MB)": f"{run.cpu:.1f} ({run.megabytes:.0f})",
    }


def converting(data: Path, scratch: Path) -> Cells:
    languages, small, large = ("--from", "en", "--to", "sl"), scratch / "small.tmx", scratch / "large.tmx"
    dragoman("corpus", "convert", data / "office-en-sl/train", *languages, "-o", small)
    head, _, rest = small.read_bytes().partition(b"<body>")
    units = rest.partition(b"</body>")[0]
    with large.open("wb") as file:
        file.writelines([head, b"<body>", *[units] * (10**9 // len(units) + 1), b"</body></tmx>"])
    run = dragoman("corpus", "convert", large, *languages, "-o", scratch / "large.xliff")
    return {"A 1 GB TMX to XLIFF: CPU seconds (peak MB)": f"{run.cpu:.0f} ({run.megabytes:.0f})"}


def main() -> None:
    parts = {part.__name__: part for part in (aligning, cleaning, converting)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    options = data_option(parser)
    for name in [options.only] if options.only else parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table({name.title(): parts[name](options.data, Path(scratch))})


if __name__ == "__main__":
    main()
