"""How often the checks flag a person's translation, how many faults they find, and what they cost.

`python benchmarks/checks.py [--split dev] [--model MODEL]`; the model is a phrase model of office-en-sl.
"""

import argparse
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from measuring import Cells, parse_arguments, print_table, read_lines

import dragoman
from dragoman.checks.base import AnalysedText
from dragoman.checks.suite import CheckSuite
from dragoman.engines.base import Capabilities, InputLimits
from dragoman.hypothesis import Hypothesis
from dragoman.text.lines import normalise
from dragoman.translate.checks import CheckStage

Pair = tuple[str, str]
Spoiler = Callable[[str, str, str, random.Random], str | None]

# These lists stand apart from the product's own, which would otherwise judge themselves.
NEGATIONS = {
    "en": {"not ": "", "n't": ""},
    "de": {"nicht ": "", "keine ": "eine "},
    "fr": {"pas ": ""},
    "it": {"non ": ""},
    "sl": {"ne ": "", "ni ": "je ", "niso ": "so "},
    "hr": {"ne ": "", "nije ": "je ", "nisu ": "su "},
    "pl": {"nie ": ""},
    "et": {"ei ": "", "pole ": "on "},
}
NUMBER_WORDS = {
    "en": "two three four five ten twenty thirty thirteen",
    "de": "zwei drei vier fünf zehn zwanzig dreißig dreizehn",
    "fr": "deux trois quatre cinq dix vingt trente treize",
    "it": "due tre quattro cinque dieci venti trenta tredici",
    "sl": "dva tri štiri pet deset dvajset trideset trinajst",
    "hr": "dva tri četiri pet deset dvadeset trideset trinaest",
    "pl": "dwa trzy cztery pięć dziesięć dwadzieścia trzydzieści trzynaście",
    "et": "kaks kolm neli viis kümme kakskümmend kolmkümmend kolmteist",
}


# The references take the place of an engine's translations.
CAPABILITIES = Capabilities(limits=InputLimits(words=400, characters=2500, requests=1))


def test_sets(data: Path, split: str) -> Iterator[tuple[str, str, str, list[Pair]]]:
    """Yield the name, the two languages and the pairs of each corpus's dev or test set."""
    for folder in sorted(data.iterdir()):
        if folder.name in ("ntrex", "flores"):
            directions = [("en", target) for target in ("de", "et", "hr", "it", "pl", "sl")]
        elif folder.name.count("-") == 2 and not folder.name.startswith(("xlwa", "textberg")):
            directions = [tuple(folder.name.split("-")[1:])]
        else:
            continue
        for source, target in directions:
            paths = [folder / f"{split}.{language}.xz" for language in (source, target)]
            if paths[0].exists():
                pairs = zip(*(map(normalise, read_lines(path)) for path in paths), strict=True)
                yield f"{folder.name.split('-')[0]} {source}-{target}", source, target, list(pairs)


def change_digit(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Replace one digit by another."""
    digits = list(re.finditer("[0-9]", reference))
    if not digits:
        return None
    digit = rng.choice(digits)
    other = rng.choice([other for other in "123456789" if other != digit[0]])
    return reference[: digit.start()] + other + reference[digit.end() :]


def change_number_word(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Replace a number word by another."""
    words = NUMBER_WORDS[language].split()
    match = re.search(rf"\b(?:{'|'.join(words)})\b", reference)
    if not match:
        return None
    other = rng.choice([word for word in words if word != match[0]])
    return reference.replace(match[0], other, 1)


def drop_negation(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Drop a negation where the source plainly has one. In French, its `ne` goes too."""
    if not re.search(r"\b(?:not|no|nicht|non)\b|n['’]t|ない|ません", source):
        return None
    for word, replacement in NEGATIONS[language].items():
        spoilt = re.sub(rf"(?:\b|(?=n't)){word}", replacement, reference, count=1)
        if spoilt != reference:
            return re.sub(r"\bne |\bn['’]", "", spoilt, count=1) if language == "fr" else spoilt
    return None


def change_name(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Replace a name, which is any word with a capital that both sides have inside a sentence."""
    names = [word for word in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b", source) if f" {word}" in reference]
    return reference.replace(rng.choice(names), "Zubrik") if names else None


def leave_word(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Put a word of the source in the place of a translated one."""
    copies = [
        word for word in re.findall(r"\b[a-z]{5,}\b|[一-龥]{2}", source) if word not in reference.lower()
    ]
    words = reference.split()
    if not copies or len(words) < 4:
        return None
    words[rng.randrange(1, len(words) - 1)] = rng.choice(copies)
    return " ".join(words)


def cut_off(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Drop the second half of a long sentence."""
    words = reference.split()
    return " ".join(words[: len(words) // 2]) if len(words) >= 12 else None


def loop(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Repeat a few words, as a network that is stuck does."""
    words = reference.split()
    index = rng.randrange(len(words))
    return " ".join(words[:index] + words[index : index + rng.randint(1, 3)] * 3 + words[index:])


def echo(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Give back the source."""
    return source


def refuse(source: str, reference: str, language: str, rng: random.Random) -> str | None:
    """Answer as a chat model that refuses or chats."""
    return rng.choice(
        ["I'm sorry, but I can't help with that.", f"Sure! Here is the translation: {reference}"]
    )


FAULTS: dict[str, tuple[Spoiler, str]] = {
    "A digit changed": (change_digit, "numbers"),
    "A number word changed": (change_number_word, "numbers"),
    "A negation dropped": (drop_negation, "negation"),
    "A name changed": (change_name, "names"),
    "A word left untranslated": (leave_word, "untranslated"),
    "Half cut off": (cut_off, "omission"),
    "A loop": (loop, "repetition"),
    "The source echoed": (echo, "untranslated"),
    "A refusal or a preamble": (refuse, "chatter"),
}


def false_alarms(source: str, target: str, pairs: list[Pair]) -> Cells:
    """Count the human translations that are flagged."""
    checker = CheckStage(CAPABILITIES, source, target)
    results = checker.check(
        [text for text, _ in pairs], [[Hypothesis(reference, 0.0)] for _, reference in pairs]
    )
    flagged = sum(bool(hypotheses[0].doubts) for hypotheses in results)
    return {"Segments": f"{len(pairs):,}", "References flagged": f"{flagged / len(pairs):.1%}"}


def count_detections(source: str, target: str, pairs: list[Pair]) -> tuple[Counter[str], Counter[str]]:
    """Count the faults of each kind that are put into the references, and those that their check finds."""
    suite = CheckSuite(source, target)
    rng = random.Random(1)
    seeded = Counter[str]()
    detected = Counter[str]()
    for text, reference in pairs[:1000]:
        analysed = AnalysedText(text)
        for name, (spoil, check) in FAULTS.items():
            spoilt = spoil(text, reference, target, rng)
            if not spoilt:
                continue
            seeded[name] += 1
            if any(finding.check == check for finding in suite.check(analysed, AnalysedText(spoilt))):
                detected[name] += 1
    return seeded, detected


def measure_model(model: Path, data: Path, split: str) -> None:
    """Count the negations that a model drops where the reference has one, and time the checks beside it."""
    corpora = [data / "office-en-sl"]
    if split == "test":
        corpora += [data / "ntrex", data / "tatoeba-en-sl"]
    texts = []
    references = []
    for corpus in corpora:
        texts += map(normalise, read_lines(corpus / f"{split}.en.xz"))
        references += read_lines(corpus / f"{split}.sl.xz")
    translator = dragoman.load(model, threads=1)
    translator.translate(read_lines(corpora[0] / "train.en.xz")[:500])  # This loads kernels and word lists.
    check = translator.checker.check
    check_seconds = []

    def timed_check(*arguments: Sequence) -> list[list[Hypothesis]]:
        started = time.process_time()
        results = check(*arguments)
        check_seconds.append(time.process_time() - started)
        return results

    translator.checker.check = timed_check
    started = time.process_time()
    best = [hypotheses[0] for hypotheses in translator.hypotheses(texts, details=False)]
    other_seconds = time.process_time() - started - sum(check_seconds)
    english = re.compile(r"(?i)\b(?:not|never|cannot)\b|n't")
    slovene = re.compile(r"(?i)\b(?:ne|ni\w*|brez)\b")
    dropped = [
        hypothesis
        for text, reference, hypothesis in zip(texts, references, best, strict=True)
        if english.search(text) and slovene.search(reference) and not slovene.search(hypothesis.text)
    ]
    flagged = sum(any(flag.code == "negation" for flag in hypothesis.flags) for hypothesis in dropped)
    print(f"\nThe model drops the negation of {len(dropped)} sentences; {flagged} are flagged for it.")
    print(f"The checks add {sum(check_seconds) / other_seconds:.1%} to the time of translating.")


def main() -> None:
    """Print the false alarms on each test set, and the share of each fault that is found."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--model", type=Path)
    options = parse_arguments(parser)
    if options.model:
        measure_model(options.model, options.data, options.split)
    columns: dict[str, Cells] = defaultdict(dict)
    seeded = Counter[str]()
    detected = Counter[str]()
    for name, source, target, pairs in test_sets(options.data, options.split):
        for column, cell in false_alarms(source, target, pairs).items():
            columns[column][name] = cell
        newly_seeded, newly_detected = count_detections(source, target, pairs)
        seeded += newly_seeded
        detected += newly_detected
    print_table(columns)
    print_table(
        {
            "Seeded": {name: f"{seeded[name]:,}" for name in FAULTS},
            "Found by its check": {name: f"{detected[name] / seeded[name]:.0%}" for name in FAULTS},
        }
    )


if __name__ == "__main__":
    main()
