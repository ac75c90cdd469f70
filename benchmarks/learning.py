"""A translator corrects each draft of a manual in turn, and the model learns: `make benchmark-learning`."""

import argparse
import copy
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from measuring import Cells, parse_arguments, print_table, read_lines, train

import dragoman
from dragoman.text.script import split_words

# Each job has the corpus of its model, and the options with which that is trained.
JOBS = {
    "gnome-en-sl": ("office-en-sl", ["--engine", "phrase"]),
    "gimp-en-de": ("office-en-de", ["--base", "hub:google-t5/t5-small"]),
}
CHART = Path(__file__).parents[1] / "docs" / "learning.svg"
COLOURS = {"No learning": "#777", "Repetitions reused": "#c46a0b", "Learning": "#0b62c4"}
WINDOW = 250  # The curve shows BLEU over so many sentences.
COMPLETED_EVERY = 10
MANY_PAIRS = 20_000
CORRECTED_TERMS = 100
NEW_WORD = "zmajnik"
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
    """Complete each prefix of whole words, and tell whether the next word was right, and the time."""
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


def corrections_to_try(translator: dragoman.Translator, sources: Sequence[str]) -> list[tuple[str, str, str]]:
    """Return a source, its draft with a made-up word for one term, and another source that has the term."""
    by_term = defaultdict(dict)
    for source, [draft] in zip(sources, translator.hypotheses(sources), strict=True):
        for link in draft.links:
            term, word = source[slice(*link.source)], draft.text[slice(*link.target)]
            is_alone = (
                sum(other.source == link.source or other.target == link.target for other in draft.links) == 1
            )
            if is_alone and term.isalpha() and term.islower() and min(len(term), len(word)) > 3:
                new_word = NEW_WORD.title() if word.istitle() else NEW_WORD
                by_term[term][source] = draft.text[: link.target[0]] + new_word + draft.text[link.target[1] :]
    rng = random.Random(1)
    cases = []
    for _, drafts in sorted(by_term.items()):
        if len(drafts) > 1:
            source, other = rng.sample(list(drafts), 2)
            cases.append((source, drafts[source], other))
    return rng.sample(cases, CORRECTED_TERMS)


def correct_terms(model: Path | str, sources: Sequence[str], **languages: str) -> Cells:
    """Count how often one corrected term reaches the next sentence, or changes an unrelated one."""
    loaded = dragoman.load(model, threads=1, **languages)
    carried = []
    changed = []
    for index, (source, corrected, other) in enumerate(corrections_to_try(loaded, sources)):
        words = {word for word in split_words(source.lower()) if len(word) > 3}
        unrelated = [text for text in sources[index::41] if words.isdisjoint(split_words(text.lower()))][:3]
        translator = copy.copy(loaded)  # It shares the engine, and has learnt nothing.
        translator.learn(source, corrected)
        carried.append(NEW_WORD in translator.translate([other])[0].lower())
        changed += map(str.__ne__, loaded.translate(unrelated), translator.translate(unrelated))
    return {
        "A corrected term is in the next sentence that has it": f"{statistics.fmean(carried):.0%}",
        "Unrelated sentences that it changes": f"{statistics.fmean(changed):.1%}",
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
    rows = {
        name: "{bleu:.1f} / {chrf++:.1f}".format_map(scores(texts, pairs)) for name, texts in systems.items()
    }

    corpus, _ = JOBS[job]
    translator = dragoman.load(model, threads=1)
    for pair in read_pairs(data / corpus / "train", target)[:MANY_PAIRS]:
        translator.learn(*pair)
    _, later_speed = timed_translation(translator, pairs)
    cells[f"Source words a CPU second: at first; after {MANY_PAIRS:,} pairs"] = (
        f"{speed:,.0f}; {later_speed:,.0f}"
    )

    test = read_pairs(data / corpus / "test", target)
    translator = dragoman.load(model, threads=1)
    before = scores(translator.translate(source for source, _ in test), test)["bleu"]
    with_memories = []
    for memory in ("ntrex/test", f"{corpus}/train"):
        translator = dragoman.load(model, threads=1)
        translator.learn_all(read_pairs(data / memory, target))
        with_memories.append(scores(translator.translate(source for source, _ in test), test)["bleu"])
    cells["Its own test set's BLEU: alone; with a memory of news; with its training pairs"] = "; ".join(
        f"{bleu:.1f}" for bleu in [before, *with_memories]
    )
    cells |= correct_terms(model, [source for source, _ in test])

    windows = [slice(start, start + WINDOW) for start in range(0, len(pairs) - WINDOW + 1, WINDOW // 2)]
    curves = {
        name: [scores(texts[part], pairs[part])["bleu"] for part in windows]
        for name, texts in systems.items()
    }
    return rows | cells, curves


def draw_panel(job: str, curves: dict[str, list[float]]) -> Iterator[str]:
    """Yield the SVG elements of one job's panel, in which a point of BLEU is 5 units high."""
    yield f'<text y="-14" font-weight="bold">{job}: BLEU over {WINDOW} sentences</text>'
    for bleu in range(0, 51, 10):
        yield f'<path d="M0 {250 - 5 * bleu}h300" stroke="#e4e4e4"/>'
        yield f'<text x="-6" y="{254 - 5 * bleu}" text-anchor="end">{bleu}</text>'
    for sentence in range(0, 1501, 500):
        yield f'<text x="{sentence // 5}" y="268" text-anchor="middle">{sentence:,}</text>'
    for index, (name, values) in enumerate(curves.items()):
        points = [f"{(step + 1) * WINDOW // 10},{250 - 5 * bleu:.0f}" for step, bleu in enumerate(values)]
        yield f'<polyline points="{" ".join(points)}" fill="none" stroke="{COLOURS[name]}" stroke-width="2"/>'
        yield f'<text x="4" y="{44 - 14 * index}" fill="{COLOURS[name]}">{name}</text>'


def draw_chart(curves_by_job: dict[str, dict[str, list[float]]]) -> None:
    """Write the chart of BLEU along each job."""
    width = 360 * len(curves_by_job)
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 330" font-family="sans-serif" '
        f'font-size="12"><rect width="{width}" height="330" fill="#fff"/>',
        f'<text x="{width // 2}" y="322" text-anchor="middle">Sentences from the start of the job</text>',
    ]
    for number, (job, curves) in enumerate(curves_by_job.items()):
        elements += [f'<g transform="translate({36 + 360 * number} 34)">', *draw_panel(job, curves), "</g>"]
    CHART.write_text("\n".join([*elements, "</svg>\n"]), encoding="utf-8")


def main() -> None:
    """Train each job's model, play the translator, and draw the chart."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--keep", type=Path, help="a folder for the models, in which any that exist are used")
    options = parse_arguments(parser)
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for job in options.jobs:
            corpus, training_options = JOBS[job]
            model = (options.keep or Path(folder)) / corpus
            if not model.exists():
                train(options.data / corpus, model, *training_options, "--threads", 2)
            results[job] = measure(options.data, job, model)
    print_table({job: cells for job, (cells, _) in results.items()})
    if options.jobs == list(JOBS):
        draw_chart({job: curves for job, (_, curves) in results.items()})


if __name__ == "__main__":
    main()
