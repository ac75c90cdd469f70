"""A translator corrects each draft of a manual in turn, and the model learns: `make benchmark-learning`."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from chart import draw_curves
from measuring import Cells, compile_kernels, parse_arguments, print_table, read_lines, train

import dragoman
from dragoman.text.script import split_words

JOBS = {"gnome-en-sl": "office-en-sl", "gimp-en-de": "office-en-de"}
UNRELATED = {"sl": "ntrex", "de": "quest-en-de"}
WINDOW = 250  # The curve shows BLEU over so many sentences.
COMPLETED_EVERY = 10
MANY_PAIRS = 20_000
Pairs = Sequence[tuple[str, str]]


def read_pairs(prefix: Path, target: str) -> list[tuple[str, str]]:
    """Read a corpus from English."""
    sides = [read_lines(prefix.with_name(f"{prefix.name}.{language}.xz")) for language in ("en", target)]
    return list(zip(*sides, strict=True))


def scores(translations: Sequence[str], pairs: Pairs) -> dict[str, float]:
    """Return BLEU and chrF++."""
    return dragoman.score(list(translations), [target for _, target in pairs]).scores


def with_repetitions(translations: Sequence[str], pairs: Pairs) -> list[str]:
    """Put the translator's own wording in the place of each draft whose source came before."""
    corrected: dict[str, str] = {}
    results = []
    for translation, (source, target) in zip(translations, pairs, strict=True):
        results.append(corrected.get(source, translation))
        corrected[source] = target
    return results


def next_words(translator: dragoman.Translator, source: str, target: str) -> list[tuple[bool, float]]:
    """Complete each prefix of whole words, and tell whether the next word was right and how long that took."""
    words = target.split()
    results = []
    for count, word in enumerate(words):
        prefix = "".join(f"{earlier} " for earlier in words[:count])
        started = time.perf_counter()
        rest = translator.complete(source, prefix).removeprefix(prefix)
        seconds = time.perf_counter() - started
        if wanted := split_words(word.lower()):
            results.append((split_words(rest.lower())[: len(wanted)] == wanted, seconds))
    return results


def play_translator(model: Path, pairs: Pairs) -> tuple[list[str], Cells]:
    """Return the drafts that a learning model makes, and its times and next-word accuracy."""
    warm_up = dragoman.load(model, threads=1)  # This compiles the kernels.
    warm_up.learn(*pairs[0])
    warm_up.complete(pairs[0][0] + " again", "Xy z")
    translator = dragoman.load(model, threads=1)
    drafts = []
    completions = []
    learning_times = []
    for index, (source, target) in enumerate(pairs):
        drafts += translator.translate([source])
        if index % COMPLETED_EVERY == 0:
            completions += next_words(translator, source, target)
        started = time.perf_counter()
        translator.learn(source, target)
        learning_times.append(time.perf_counter() - started)
    completion_times = [seconds for _, seconds in completions]
    return drafts, {
        "To learn a pair, ms": f"{1000 * statistics.fmean(learning_times):.1f}",
        "Next word right": f"{statistics.fmean(is_right for is_right, _ in completions):.1%}",
        "95% of completions, ms": f"{1000 * statistics.quantiles(completion_times, n=20)[-1]:.0f}",
    }


def timed_translation(translator: dragoman.Translator, pairs: Pairs) -> tuple[list[str], float]:
    """Return the translations, and the source words in a CPU second."""
    sources = [source for source, _ in pairs]
    translator.translate(sources[:20])
    started = time.process_time()
    translations = translator.translate(sources)
    return translations, sum(len(source.split()) for source in sources) / (time.process_time() - started)


def measure(data: Path, job: str, model: Path) -> tuple[Cells, dict[str, list[float]]]:
    """Return a job's figures, and its curves of BLEU."""
    target = job[-2:]
    pairs = read_pairs(data / "jobs" / job, target)
    plain, speed = timed_translation(dragoman.load(model, threads=1), pairs)
    drafts, cells = play_translator(model, pairs)
    systems = {"No learning": plain, "Repetitions reused": with_repetitions(plain, pairs), "Learning": drafts}
    rows = {name: "{bleu:.1f} / {chrf++:.1f}".format_map(scores(texts, pairs)) for name, texts in systems.items()}

    translator = dragoman.load(model, threads=1)
    many = read_pairs(data / JOBS[job] / "train", target)[:MANY_PAIRS]
    for example in [translator.learn_all(many)] if job.endswith("de") else []:
        translator.prepare(example)
    _, later_speed = timed_translation(translator, pairs)
    cells[f"Source words a CPU second: with no pairs; with {MANY_PAIRS:,}"] = f"{speed:,.0f}; {later_speed:,.0f}"
    return rows | cells, {}
