"""How well confidence predicts quality: `make benchmark-confidence`. With `--fit`, new default weights."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from measuring import Cells, languages_of, parse_arguments, print_table, read_lines, train

import dragoman
from dragoman.engines.phrase import engine as phrase_engine
from dragoman.engines.phrase import hypotheses as phrase_hypotheses
from dragoman.engines.phrase.confidence import ConfidenceFeatures, estimate_confidence
from dragoman.hypothesis import Hypothesis
from dragoman.text.script import split_words
from dragoman.translate.confidence import judge_words

CORPORA = ["office-en-sl", "quest-en-pl", "office-en-et", "quest-en-de"]
OTHER_TEXT = "ntrex"
NEWS_SENTENCES = 150  # These last ones are fitted on, and the first ones are measured.
L2_STRENGTH = 1.0
NEWTON_STEPS = 10


def read_split(corpus: Path, split: str, languages: tuple[str, str]) -> list[list[str]]:
    """Read the sources and the references of a split."""
    return [read_lines(corpus / f"{split}.{language}.xz") for language in languages]


def sentence_scores(hypotheses: Sequence[Hypothesis], references: Sequence[str]) -> np.ndarray:
    """Return each translation's chrF, from 0 to 1."""
    comparison = dragoman.score([hypothesis.text for hypothesis in hypotheses], references, metrics=["chrf"])
    return np.array(comparison.systems[0].sentence_scores["chrf"], float) / 100


def measure(corpus: Path, model: Path) -> Cells:
    """Compare confidence with quality on a corpus's test set, and on news."""
    translator = dragoman.load(model)
    sources, references = read_split(corpus, "test", languages_of(corpus))
    best = [hypotheses[0] for hypotheses in translator.hypotheses(sources)]
    confidences = np.array([hypothesis.confidence for hypothesis in best])
    scores = sentence_scores(best, references)
    words = np.array(
        sorted(word for pair in zip(best, references, strict=True) for word in judge_words(*pair))
    )
    wrong = 1 - words[:, 1]
    news = translator.hypotheses(read_lines(corpus.parent / OTHER_TEXT / "test.en.xz")[:300])
    return {
        "Pearson's r with sentence chrF": f"{np.corrcoef(confidences, scores)[0, 1]:.2f}",
        "Mean confidence; mean chrF": f"{confidences.mean():.2f}; {scores.mean():.2f}",
        "Mean confidence on news": f"{np.mean([hypotheses[0].confidence for hypotheses in news]):.2f}",
        "Wrong words: overall; among the least confident fifth": (
            f"{wrong.mean():.0%}; {wrong[: len(wrong) // 5].mean():.0%}"
        ),
    }


class Sample(NamedTuple):
    """The features of one translation, and how good it was."""

    features: ConfidenceFeatures
    hypothesis: Hypothesis
    reference: str
    words: list[str]


def collect(model: Path, sources: Sequence[str], references: Sequence[str], learns: bool) -> list[Sample]:
    """Translate one sentence at a time, and keep the features of those that took a single search."""
    translator = dragoman.load(model, threads=1)
    samples = []
    with (
        mock.patch.object(phrase_engine, "estimate_confidence", wraps=estimate_confidence) as estimate,
        mock.patch.object(
            phrase_hypotheses, "_find_piece_spans", wraps=phrase_hypotheses._find_piece_spans
        ) as spell,
    ):
        for source, reference in zip(sources, references, strict=True):
            estimate.reset_mock()
            spell.reset_mock()
            [[best]] = translator.hypotheses([source])
            if estimate.call_count == 1 and len(estimate.call_args.args[0].of_sentences["size"]) == 1:
                samples.append(Sample(estimate.call_args.args[0], best, reference, spell.call_args.args[0]))
            if learns:
                translator.learn(source, reference)
    return samples


def fit_logistic(columns: dict[str, np.ndarray], outcomes: np.ndarray) -> dict[str, float]:
    """Return the weights of a logistic model, with a bias."""
    features = np.column_stack([np.ones(len(outcomes)), *columns.values()])
    weights = np.zeros(features.shape[1])
    for _ in range(NEWTON_STEPS):
        predicted = 1 / (1 + np.exp(-features @ weights))
        hessian = (features.T * predicted * (1 - predicted)) @ features + L2_STRENGTH * np.eye(len(weights))
        weights += np.linalg.solve(hessian, features.T @ (outcomes - predicted) - L2_STRENGTH * weights)
    return dict(zip(["bias", *columns], weights.round(2).tolist(), strict=True))


def print_weights(data: Path, models: dict[str, Path]) -> None:
    """Fit the phrase engine's weights on dev sets, with learning and without, and on some news."""
    samples = []
    for name, model in models.items():
        languages = languages_of(data / name)
        dev = read_split(data / name, "dev", languages)
        news = [lines[-NEWS_SENTENCES:] for lines in read_split(data / OTHER_TEXT, "test", languages)]
        samples += collect(model, *dev, learns=False) + collect(model, *news, learns=False)
        samples += collect(model, *(lines[: len(lines) // 2] for lines in dev), learns=True)
    is_word = np.array([bool(split_words(word)) for sample in samples for word in sample.words])
    is_right = np.array(
        [
            set(split_words(word.lower())).issubset(split_words(sample.reference.lower()))
            for sample in samples
            for word in sample.words
        ]
    )

    def join(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}

    of_words = join([sample.features.of_words for sample in samples])
    print(fit_logistic({name: values[is_word] for name, values in of_words.items()}, is_right[is_word]))
    scores = sentence_scores(
        [sample.hypothesis for sample in samples], [sample.reference for sample in samples]
    )
    print(fit_logistic(join([sample.features.of_sentences for sample in samples]), scores))


def main() -> None:
    """Train a phrase model on each corpus, and measure its confidence."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the models, in which any that exist are used")
    options = parse_arguments(parser)
    with tempfile.TemporaryDirectory() as folder:
        models = {name: (options.keep or Path(folder)) / name for name in CORPORA}
        for name, model in models.items():
            if not model.exists():
                train(options.data / name, model, "--engine", "phrase", "--threads", 2)
        if options.fit:
            print_weights(options.data, models)
        else:
            print_table({name: measure(options.data / name, model) for name, model in models.items()})


if __name__ == "__main__":
    main()
