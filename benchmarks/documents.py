"""Real segments with tags and variables, through a model of each engine: `make benchmark-documents`."""

import argparse
import re
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import Cells, data_option, dragoman, print_table

from dragoman import load, score
from dragoman.corpus.reading import Pair, read_corpus
from dragoman.markup.validation import find_placeholder_error
from dragoman.text.lines import normalise

# For each language, the corpus that a model learns from, and the files whose segments it is given.
SETS = {
    "hr": ("desktop-en-hr", ["omegat-en-hr.tmx", "django.hr.po"]),
    "sl": ("office-en-sl", ["plone.sl.po"]),
    "pl": ("quest-en-pl", ["wagtail-admin.pl.po"]),
}
ENGINES = ["phrase", "transformer", "lstm", "gru"]
# Apart from the product's own rules, which would otherwise judge themselves.
TAG = re.compile(r"</?[a-zA-Z]\w*(?:\s+\w+=[^<>]*)?\s*/?>")
MARKUP = re.compile(rf"{TAG.pattern}|%\(\w+\)[a-z]|%[sd]\b|\$?\{{\w+\}}")
PAIR = re.compile(r"<(\w+)>(?=(.*?)</\1>)")


def split_segments(data: Path, language: str) -> tuple[list[Pair], list[Pair]]:
    """Every second segment is for training. The others are the test, if they have markup and are new."""
    files = (read_corpus(data / f"files/{name}.xz", "en", language) for name in SETS[language][1])
    pairs = list(
        {
            normalise(one): Pair(normalise(one), normalise(other)) for file in files for one, other in file
        }.values()
    )
    seen = {plain(pair.source) for pair in pairs[::2]}
    tests = [pair for pair in pairs[1::2] if MARKUP.search(pair.source) and plain(pair.target)]
    return pairs[::2], [pair for pair in tests if plain(pair.source) not in seen]


def plain(text: str) -> str:
    return re.sub(r" ([.,:;!?])", r"\1", normalise(MARKUP.sub(" ", text)))


def train(data: Path, language: str, engine: str, minutes: float, folder: Path) -> Path:
    model = folder / f"{engine}-{language}"
    for side, code in enumerate(("en", language)):
        lines = (f"{pair[side]}\n" for pair in split_segments(data, language)[0])
        model.with_suffix(f".{code}").write_text("".join(lines), encoding="utf-8")
    if not model.exists():
        sides = ",".join(str(model.with_suffix(f".{code}")) for code in ("en", language))
        options = ["--engine", engine, "--threads", 1, *["--minutes", minutes] * (engine != "phrase")]
        dragoman(
            "train",
            data / SETS[language][0] / "train",
            sides,
            "--from",
            "en",
            "--to",
            language,
            "--out",
            model,
            *options,
        )
    return model


def measure(model: Path, pairs: list[Pair]) -> Cells:
    translator, (sources, references) = load(model), zip(*pairs, strict=True)
    found = [best for [best] in translator.hypotheses(sources, details=False)]
    wanted, written = (
        [Counter(MARKUP.findall(text)) for text in side] for side in (sources, [one.text for one in found])
    )
    sound = sum(
        ours == theirs and not find_placeholder_error(source, one.text)
        for ours, theirs, source, one in zip(wanted, written, sources, found, strict=True)
    )
    untagged = (normalise(TAG.sub(" ", source)) for source in sources)
    systems = {
        "with": [plain(one.text) for one in found],
        "without tags": translator.translate(untagged),
        "without any": translator.translate(map(plain, sources)),
    }
    bleus = [
        system.scores["bleu"]
        for system in score(
            {name: list(map(plain, lines)) for name, lines in systems.items()},
            map(plain, references),
            tokenise="13a",
        ).systems
    ]
    held = [
        (plain(ours[name]), plain(text))
        for one, reference in zip(found, references, strict=True)
        for ours in [dict(PAIR.findall(one.text))]
        for name, text in PAIR.findall(reference)
        if name in ours and plain(text)
    ]
    return {
        "Segments; pieces": f"{len(pairs):,}; {sum(one.total() for one in wanted):,}",
        "Segments with every piece kept and well nested": f"{100 * sound / len(pairs):.1f}%",
        "Flagged": f"{100 * sum(bool(one.doubts) for one in found) / len(pairs):.1f}%",
        "BLEU of the text (without tags; without variables too)": "{:.1f} ({:.1f}; {:.1f})".format(*bleus),
        "chrF inside pairs of tags (of whole segments)": "{:.1f} ({:.1f})".format(
            *(
                score(*sides, metrics="chrf").scores["chrf"]
                for sides in (zip(*held, strict=True), (systems["with"], map(plain, references)))
            )
        )
        if len(held) > 20
        else "",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2, help="for each network")
    parser.add_argument(
        "--keep", type=Path, help="a folder in which to keep the models, and to find them again"
    )
    options = data_option(parser)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        jobs = {
            (code, engine): pool.submit(train, options.data, code, engine, options.minutes, folder)
            for engine in ENGINES
            for code in SETS
        }
        models = {key: job.result() for key, job in jobs.items()}
        for code in SETS:
            pairs = split_segments(options.data, code)[1]
            print(f"\n{' and '.join(SETS[code][1])}")
            print_table({engine: measure(models[code, engine], pairs) for engine in ENGINES})


if __name__ == "__main__":
    main()
