"""From translations, and what is to be asked about them, to a new campaign."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast, get_args

from dragoman.errors import DragomanError
from dragoman.human_eval.campaign import MOST_LABELS, Campaign, Design, Item, Question, Rater, Scale, Task
from dragoman.human_eval.store import MOST_RATERS
from dragoman.human_eval.tagsets import load_tagset
from dragoman.metrics.comparison import Material
from dragoman.text.languages import parse_language
from dragoman.text.lines import normalise

_MOST_ITEMS, _LONGEST_TEXT, _MOST_STEPS = 10_000, 20_000, 10
_QUALITY = "How good is it?"
_STEPS = [
    "Unclear, and makes no sense",
    "Unclear, but the meaning can be made out",
    "Understandable, with major errors",
    "Understandable, with minor errors",
    "Understandable, with hardly any errors",
]
_SCALES = {
    "1-5": [Scale("quality", _QUALITY, 1, 5, _STEPS)],
    "adequacy-fluency": [
        Scale(
            "adequacy",
            "How much of the meaning does it keep?",
            1,
            5,
            ["None", "Little", "Much", "Most", "All"],
        ),
        Scale(
            "fluency", "How well does it read?", 1, 5, ["Gibberish", "Broken", "Clumsy", "Well", "Flawlessly"]
        ),
    ],
    "0-100": [
        Scale(
            "quality", _QUALITY, 0, 100, ["Nonsense", "Some of the meaning", "Most of the meaning", "Perfect"]
        )
    ],
}


class Asked(NamedTuple):
    """As the options of `review new` give it."""

    task: str | None = None
    scale: str | None = None
    tagset: str | None = None
    questions: Sequence[str] = ()
    title: str = "Translation review"
    instructions: str = ""
    shows_reference: bool = False
    source: str | None = None
    target: str | None = None


def new_design(asked: Asked, systems: list[str], encoding: str | None = None) -> Design:
    task = (asked.task or ("mqm" if asked.tagset else "rating")).lower()
    if task not in get_args(Task):
        raise DragomanError(f"unknown task '{asked.task}'; --task takes {', '.join(get_args(Task))}")
    if (asked.scale and task != "rating") or (asked.tagset and task != "mqm"):
        raise DragomanError("--scale is for --task rating, and --tagset for --task mqm; leave one out")
    _check_distinct(systems, "systems", "--names")
    return Design(
        title=normalise(asked.title),
        task=cast(Task, task),
        systems=systems,
        scales=_parse_scales(asked.scale or "1-5") if task == "rating" else [],
        categories=load_tagset(asked.tagset or "core", encoding) if task == "mqm" else [],
        questions=_parse_questions(asked.questions),
        instructions=asked.instructions,
        source=asked.source and parse_language(asked.source),
        target=asked.target and parse_language(asked.target),
        shows_reference=asked.shows_reference,
    )


def renamed(material: Material, names: str) -> Material:
    if len(given := _parts(names, ",")) != len(material.outputs):
        raise DragomanError(f"--names needs {len(material.outputs)} different names, with commas between")
    return replace(material, outputs=dict(zip(given, material.outputs.values(), strict=True)))


def _parse_scales(given: str) -> list[Scale]:
    if scales := _SCALES.get(given.lower()):
        return scales
    if not 2 <= len(labels := _parts(given, "|")) <= _MOST_STEPS:
        raise DragomanError(
            f"--scale takes {', '.join(_SCALES)}, or 2 to {_MOST_STEPS} labels such as 'Bad|Fair|Good'"
        )
    return [Scale("quality", _QUALITY, 1, len(labels), labels)]


def _parse_questions(given: Sequence[str]) -> list[Question]:
    questions = {}
    for line in given:
        text, options = _question_and_options(line)
        if not normalise(text) or ("|" in line and len(_parts(options, "|")) < 2):
            raise DragomanError(f"--ask cannot be '{line}'; write 'Your age: under 30|30 to 60|over 60'")
        questions[normalise(text)] = Question(normalise(text), _parts(options, "|"))
    return list(questions.values())


def _question_and_options(line: str) -> tuple[str, str]:
    """A question may have colons of its own, and so may an option such as 9:30."""
    if "|" not in line:
        return line, ""
    colon = line.rfind(": ", 0, line.index("|"))
    if colon < 0:
        text, _, options = line.partition(":")
        return text, options
    return line[:colon], line[colon + 1 :]


def parse_raters(given: str) -> list[Rater]:
    """A number of them, or their names."""
    is_count = given.strip().isdecimal()
    names = (
        [f"rater {at + 1}" for at in range(min(int(given), MOST_RATERS + 1))]
        if is_count
        else _parts(given, ",")
    )
    if len(names) > MOST_RATERS or (not is_count and len(names) != given.count(",") + 1):
        raise DragomanError(f"--raters takes a number up to {MOST_RATERS:,}, or different names with commas")
    _check_distinct(names, "raters", "--raters")
    return list(map(Rater, names))


def _check_distinct(names: Sequence[str], kind: str, option: str) -> None:
    """Spreadsheets, and `import`, take names that differ only in case for one."""
    if len({name.casefold() for name in names}) < len(names):
        raise DragomanError(f"two {kind} differ only in letter case; give other names with {option}")


def _parts(text: str, separator: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(normalise, text.split(separator)))))


def new_campaign(
    design: Design, material: Material, raters: list[Rater], sample: int | None, seed: int
) -> Campaign:
    """Blank lines are left out, and in a ranking the sentences that all systems translate alike."""
    assert material.source is not None
    reference = next(iter(material.references.values()), None)
    spellings: dict[str, str] = {}
    labels = [spellings.setdefault(label.casefold(), label) for label in material.labels or ()]
    items = [
        Item(
            key=str(at + 1),
            source=source,
            reference=reference[at] if reference else "",
            label=labels[at] if labels else "",
            outputs={name: lines[at] for name, lines in material.outputs.items()},
        )
        for at, source in enumerate(material.source)
        if source
    ]
    if design.task == "ranking":
        items = [item for item in items if len(set(item.outputs.values())) > 1]
    if not items:
        raise DragomanError(
            "there is nothing to judge; give sentences, and for a ranking translations that differ"
        )
    if sample and sample < len(items):
        items = _sample(items, sample, seed)
    if len(items) > _MOST_ITEMS:
        raise DragomanError(
            f"{len(items):,} sentences are too many; draw at most {_MOST_ITEMS:,} with --sample"
        )
    if len({item.label for item in items}) > MOST_LABELS:
        raise DragomanError(f"--by has over {MOST_LABELS} different labels; give fewer")
    for item in items:
        if max(map(len, [item.source, *item.outputs.values()])) > _LONGEST_TEXT:
            raise DragomanError(
                f"line {item.key} has over {_LONGEST_TEXT:,} characters; give one sentence a line"
            )
    return Campaign(design, items, raters)


def _sample(items: list[Item], count: int, seed: int) -> list[Item]:
    """Each label gets its share: it is drawn at even steps from the items, shuffled within their labels."""
    chance = random.Random(seed)
    order = sorted(chance.sample(range(len(items)), len(items)), key=lambda at: items[at].label)
    offset = chance.random()
    return [
        items[at] for at in sorted(order[int((step + offset) * len(items) / count)] for step in range(count))
    ]
