"""Real segments with tags and variables, through a model of each engine: `make benchmark-markup`."""

import argparse
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import Cells, dragoman, parse_arguments, print_table, write_lines

from dragoman import load, score
from dragoman.corpus.reading import read_corpus
from dragoman.markup.validation import find_placeholder_error
from dragoman.text.lines import normalise

Pair = tuple[str, str]

CORPORA = {"hr": "desktop-en-hr", "sl": "office-en-sl", "pl": "quest-en-pl"}
FILES = {"hr": ["omegat-en-hr.tmx", "django.hr.po"], "sl": ["plone.sl.po"], "pl": ["wagtail-admin.pl.po"]}
ENGINES = ["phrase", "transformer", "lstm", "gru"]
# These patterns stand apart from the product's own, which would otherwise judge themselves.
TAG = re.compile(r"</?[a-zA-Z]\w*(?:\s+\w+=[^<>]*)?\s*/?>")
MARKUP = re.compile(rf"{TAG.pattern}|%\(\w+\)[a-z]|%[sd]\b|\$?\{{\w+\}}")
TAG_PAIR = re.compile(r"<(\w+)>(?=(.*?)</\1>)")
MIN_TAG_PAIRS = 21  # Fewer give no useful score.


def strip_markup(text: str) -> str:
    """Remove tags and variables, and the spaces that they leave before punctuation."""
    return re.sub(r" ([.,:;!?])", r"\1", normalise(MARKUP.sub(" ", text)))


def split_segments(data: Path, language: str) -> tuple[list[Pair], list[Pair]]:
    """Return every second segment for training, and as a test set the new ones with markup of the rest."""
    translations = {}
    for name in FILES[language]:
        for source, target in read_corpus(data / f"files/{name}.xz", "en", language):
            translations[normalise(source)] = normalise(target)
    pairs = list(translations.items())
    training_set = pairs[::2]
    seen = {strip_markup(source) for source, _ in training_set}
    test_set = [
        (source, target)
        for source, target in pairs[1::2]
        if MARKUP.search(source) and strip_markup(target) and strip_markup(source) not in seen
    ]
    return training_set, test_set


def train_model(data: Path, language: str, engine: str, minutes: float, folder: Path) -> Path:
    """Return a model of the language's corpus and segments, after training it if it is not there yet."""
    model = folder / f"{engine}-{language}"
    if model.exists():
        return model
    segments, _ = split_segments(data, language)
    sources = write_lines(model.with_suffix(".en"), (source for source, _ in segments))
    targets = write_lines(model.with_suffix(f".{language}"), (target for _, target in segments))
    sets = [data / CORPORA[language] / "train", f"{sources},{targets}"]
    options: list[object] = ["--engine", engine, "--threads", 1]
    if engine != "phrase":
        options += ["--minutes", minutes]
    dragoman("train", *sets, "--from", "en", "--to", language, "--out", model, *options)
    return model


def score_text(metric: str, translations: Iterable[str], references: Iterable[str]) -> float:
    """Score translations without their markup."""
    result = score(
        list(map(strip_markup, translations)),
        list(map(strip_markup, references)),
        metrics=metric,
        tokenise="13a",
    )
    return result.scores[metric]


def keeps_markup(source: str, translation: str) -> bool:
    """Tell whether a translation has exactly its source's tags and variables, well nested."""
    same_pieces = Counter(MARKUP.findall(source)) == Counter(MARKUP.findall(translation))
    return same_pieces and not find_placeholder_error(source, translation)


def score_tagged_spans(translations: Sequence[str], references: Sequence[str]) -> str:
    """Compare the text inside each pair of tags with what the translator put there."""
    spans = []
    reference_spans = []
    for translation, reference in zip(translations, references, strict=True):
        span_by_tag = dict(TAG_PAIR.findall(translation))
        for tag, reference_span in TAG_PAIR.findall(reference):
            if tag in span_by_tag and strip_markup(reference_span):
                spans.append(span_by_tag[tag])
                reference_spans.append(reference_span)
    if len(spans) < MIN_TAG_PAIRS:
        return ""
    inside = score_text("chrf", spans, reference_spans)
    whole = score_text("chrf", translations, references)
    return f"{inside:.1f} ({whole:.1f})"


def measure(model: Path, pairs: list[Pair]) -> Cells:
    """Translate the segments with their markup, without their tags, and without any markup."""
    translator = load(model)
    sources, references = zip(*pairs, strict=True)
    hypotheses = [best for [best] in translator.hypotheses(sources, details=False)]
    translations = [hypothesis.text for hypothesis in hypotheses]
    without_tags = translator.translate(normalise(TAG.sub(" ", source)) for source in sources)
    without_markup = translator.translate(map(strip_markup, sources))
    bleus = [score_text("bleu", texts, references) for texts in (translations, without_tags, without_markup)]
    pieces = sum(len(MARKUP.findall(source)) for source in sources)
    intact = sum(map(keeps_markup, sources, translations))
    flagged = sum(bool(hypothesis.flags) for hypothesis in hypotheses)
    return {
        "Segments; pieces": f"{len(pairs):,}; {pieces:,}",
        "Segments with every piece kept and well nested": f"{intact / len(pairs):.1%}",
        "Flagged": f"{flagged / len(pairs):.1%}",
        "BLEU of the text (without tags; without variables too)": "{:.1f} ({:.1f}; {:.1f})".format(*bleus),
        "chrF inside pairs of tags (of whole segments)": score_tagged_spans(translations, references),
    }


def main() -> None:
    """Train two models at a time, and print a table for each language."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2, help="for each network")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    parser.add_argument("--keep", type=Path, help="a folder for the models; those in it are used again")
    options = parse_arguments(parser)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        with ThreadPoolExecutor(2) as pool:
            models = {
                (language, engine): pool.submit(
                    train_model, options.data, language, engine, options.minutes, folder
                )
                for engine in options.engines
                for language in FILES
            }
        for language, names in FILES.items():
            _, pairs = split_segments(options.data, language)
            print(f"\n{' and '.join(names)}")
            print_table(
                {engine: measure(models[language, engine].result(), pairs) for engine in options.engines}
            )


if __name__ == "__main__":
    main()
