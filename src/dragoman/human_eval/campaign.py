"""The records of a campaign: what it asks, and what its raters have answered.

Each `Struct` is stored as JSON in the campaign's file, so its field names must not change.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

Category = tuple[str, ...]  # The path of an error category in its tagset, from the root down.
ErrorSide = Literal["target", "source"]
CampaignTask = Literal["rating", "ranking", "mqm"]

RANK = "rank"
MQM = "mqm"
SEVERITIES = ("minor", "major", "critical", "neutral")
MAX_CAMPAIGN_LABELS = 100


class RatingScale(Struct, frozen=True):
    """A question that raters answer about each translation with a number from `low` to `high`."""

    name: str
    question: str
    low: float
    high: float
    labels: list[str] = []  # There is one for each step, or they are spread evenly along a slider.
    higher_is_better: bool = True


class BackgroundQuestion(Struct, frozen=True):
    """An optional question about the raters themselves, by whose answers the results are grouped."""

    text: str
    options: list[str] = []  # Without any, the answer is free text.


class CampaignDesign(Struct, frozen=True, kw_only=True):
    """What a campaign asks of its raters, and about which systems."""

    title: str
    task: CampaignTask
    systems: list[str]
    scales: list[RatingScale] = []
    categories: list[Category] = []
    questions: list[BackgroundQuestion] = []
    instructions: str = ""
    source: str | None = None
    target: str | None = None
    shows_reference: bool = False
    imported: bool = False
    raters_known: bool = True  # It is false if an imported file had no column of raters.


class CampaignItem(Struct, kw_only=True):
    """A source segment with each system's translation of it."""

    key: str  # This is its line number in the source, or its ID in an imported file.
    source: str = ""
    reference: str = ""
    label: str = ""
    outputs: dict[str, str] = {}  # The translations, by system.
    metrics: dict[str, dict[str, float]] = {}  # Imported sentence scores, by system and then by metric.
    # In an imported campaign, this maps a system to the one with which it shared a single judgement.
    same_as: dict[str, str] = {}


class ErrorSpan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An MQM error. Its offsets count code points and exclude the end, so a gap has `start == end`."""

    side: ErrorSide = "target"
    start: int | None = None
    end: int | None = None
    category: Category
    severity: str = ""
    note: str = ""

    @property
    def penalty(self) -> float:
        """Return the MQM weight of Freitag et al. (2021). A critical error counts as five major ones."""
        names = [name.casefold().rstrip("!") for name in self.category]
        if "non-translation" in names or self.severity == "critical":
            return 25
        if self.severity == "minor" and names[-1] == "punctuation":
            return 0.1
        return {"major": 5, "neutral": 0}.get(self.severity, 1)


class Annotation(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The scores or errors that one rater gave to one translation."""

    scores: dict[str, float] = {}
    errors: list[ErrorSpan] = []
    text: str | None = (
        None  # In an imported file, the translation that this rater saw, if the first saw another.
    )


class Rater(Struct):
    """A person who judges translations, with their answers to the background questions."""

    name: str
    background: dict[str, str] = {}


class Judgement(NamedTuple):
    """An annotation, with the system and the indices of the rater and the item that it belongs to."""

    rater: int
    item: int
    system: str
    annotation: Annotation


@dataclass
class Campaign:
    """A whole campaign in memory, as it is analysed, imported and exported."""

    design: CampaignDesign
    items: list[CampaignItem]
    raters: list[Rater]
    judgements: list[Judgement] = field(default_factory=list)
    # These are the (rater, item) pairs whose ranks or errors were begun and not finished.
    unfinished: set[tuple[int, int]] = field(default_factory=set)

    def judged_as(self, judgement: Judgement) -> str:
        """Return the first of the systems whose translation was shown and judged together with this one."""
        item = self.items[judgement.item]
        if self.design.imported:
            return item.same_as.get(judgement.system, judgement.system)
        text = item.outputs[judgement.system]
        return next(system for system in self.design.systems if item.outputs.get(system) == text)

    def ordered_judgements(self) -> list[Judgement]:
        """Sort by item, system and rater. Judgements of a text other than the item's own come last."""
        system_order = {system: index for index, system in enumerate(self.design.systems)}

        def sort_key(judgement: Judgement) -> tuple[int, int, bool, int]:
            has_other_text = judgement.annotation.text is not None
            return judgement.item, system_order[judgement.system], has_other_text, judgement.rater

        return sorted(self.judgements, key=sort_key)

    def imported_metrics(self) -> list[str]:
        """List the metrics whose sentence scores came with the imported files."""
        names: list[str] = []
        for item in self.items:
            for scores in item.metrics.values():
                names += scores
        return list(dict.fromkeys(names))

    def judged_text(self, judgement: Judgement) -> str:
        """Return the translation as the rater of this judgement saw it."""
        if judgement.annotation.text is not None:
            return judgement.annotation.text
        return self.items[judgement.item].outputs.get(judgement.system, "")
