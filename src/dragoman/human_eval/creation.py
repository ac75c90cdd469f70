"""From translations, and what is to be asked about them, to a new campaign."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast, get_args

from dragoman.errors import DragomanError
from dragoman.human_eval.campaign import (
    MAX_CAMPAIGN_LABELS,
    BackgroundQuestion,
    Campaign,
    CampaignDesign,
    CampaignItem,
    CampaignTask,
    Rater,
    RatingScale,
)
from dragoman.human_eval.store import MAX_RATERS
from dragoman.human_eval.tagsets import load_tagset
from dragoman.metrics.evaluation_set import EvaluationSet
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
    "1-5": [RatingScale("quality", _QUALITY, 1, 5, _STEPS)],
    "adequacy-fluency": [
        RatingScale(
            "adequacy",
            "How much of the meaning does it keep?",
            1,
            5,
            ["None", "Little", "Much", "Most", "All"],
        ),
        RatingScale(
            "fluency", "How well does it read?", 1, 5, ["Gibberish", "Broken", "Clumsy", "Well", "Flawlessly"]
        ),
    ],
    "0-100": [
        RatingScale(
            "quality", _QUALITY, 0, 100, ["Nonsense", "Some of the meaning", "Most of the meaning", "Perfect"]
        )
    ],
}


class CampaignOptions(NamedTuple):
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


def new_design(options: CampaignOptions, systems: list[str], encoding: str | None = None) -> CampaignDesign:
    task = (options.task or ("mqm" if options.tagset else "rating")).lower()
    if task not in get_args(CampaignTask):
        raise DragomanError(
            f"unknown task '{options.task}'; --task takes {', '.join(get_args(CampaignTask))}"
        )
    if (options.scale and task != "rating") or (options.tagset and task != "mqm"):
        raise DragomanError("--scale is for --task rating, and --tagset for --task mqm; leave one out")
    _check_distinct(systems, "systems", "--names")
    return CampaignDesign(
        title=normalise(options.title),
        task=cast(CampaignTask, task),
        systems=systems,
        scales=_parse_scales(options.scale or "1-5") if task == "rating" else [],
        categories=load_tagset(options.tagset or "core", encoding) if task == "mqm" else [],
        questions=_parse_questions(options.questions),
        instructions=options.instructions,
        source=options.source and parse_language(options.source),
        target=options.target and parse_language(options.target),
        shows_reference=options.shows_reference,
    )


def rename_systems(eval_set: EvaluationSet, names: str) -> EvaluationSet:
    if len(given := _parts(names, ",")) != len(eval_set.hypotheses):
        raise DragomanError(f"--names needs {len(eval_set.hypotheses)} different names, with commas between")
    return replace(eval_set, hypotheses=dict(zip(given, eval_set.hypotheses.values(), strict=True)))


def _parse_scales(given: str) -> list[RatingScale]:
    if scales := _SCALES.get(given.lower()):
        return scales
    if not 2 <= len(labels := _parts(given, "|")) <= _MOST_STEPS:
        raise DragomanError(
            f"--scale takes {', '.join(_SCALES)}, or 2 to {_MOST_STEPS} labels such as 'Bad|Fair|Good'"
        )
    return [RatingScale("quality", _QUALITY, 1, len(labels), labels)]


def _parse_questions(given: Sequence[str]) -> list[BackgroundQuestion]:
    questions = {}
    for line in given:
        text, options = _question_and_options(line)
        if not normalise(text) or ("|" in line and len(_parts(options, "|")) < 2):
            raise DragomanError(f"--ask cannot be '{line}'; write 'Your age: under 30|30 to 60|over 60'")
        questions[normalise(text)] = BackgroundQuestion(normalise(text), _parts(options, "|"))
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
        [f"rater {at + 1}" for at in range(min(int(given), MAX_RATERS + 1))]
        if is_count
        else _parts(given, ",")
    )
    if len(names) > MAX_RATERS or (not is_count and len(names) != given.count(",") + 1):
        raise DragomanError(f"--raters takes a number up to {MAX_RATERS:,}, or different names with commas")
    _check_distinct(names, "raters", "--raters")
    return list(map(Rater, names))


def _check_distinct(names: Sequence[str], kind: str, option: str) -> None:
    """Spreadsheets, and `import`, take names that differ only in case for one."""
    if len({name.casefold() for name in names}) < len(names):
        raise DragomanError(f"two {kind} differ only in letter case; give other names with {option}")


def _parts(text: str, separator: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(normalise, text.split(separator)))))


def new_campaign(
    design: CampaignDesign, eval_set: EvaluationSet, raters: list[Rater], sample: int | None, seed: int
) -> Campaign:
    """Blank lines are left out, and in a ranking the sentences that all systems translate alike."""
    assert eval_set.source is not None
    reference = next(iter(eval_set.references.values()), None)
    spellings: dict[str, str] = {}
    labels = [spellings.setdefault(label.casefold(), label) for label in eval_set.labels or ()]
    items = [
        CampaignItem(
            key=str(at + 1),
            source=source,
            reference=reference[at] if reference else "",
            label=labels[at] if labels else "",
            outputs={name: lines[at] for name, lines in eval_set.hypotheses.items()},
        )
        for at, source in enumerate(eval_set.source)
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
    if len({item.label for item in items}) > MAX_CAMPAIGN_LABELS:
        raise DragomanError(f"--by has over {MAX_CAMPAIGN_LABELS} different labels; give fewer")
    for item in items:
        if max(map(len, [item.source, *item.outputs.values()])) > _LONGEST_TEXT:
            raise DragomanError(
                f"line {item.key} has over {_LONGEST_TEXT:,} characters; give one sentence a line"
            )
    return Campaign(design, items, raters)


def _sample(items: list[CampaignItem], count: int, seed: int) -> list[CampaignItem]:
    """Each label gets its share: it is drawn at even steps from the items, shuffled within their labels."""
    chance = random.Random(seed)
    order = sorted(chance.sample(range(len(items)), len(items)), key=lambda at: items[at].label)
    offset = chance.random()
    return [
        items[at] for at in sorted(order[int((step + offset) * len(items) / count)] for step in range(count))
    ]
