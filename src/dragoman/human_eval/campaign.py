"""What a campaign asks, and what its raters have said. These records are what its file stores."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

Category = tuple[str, ...]  # the names from the root down
ErrorSide = Literal["target", "source"]
CampaignTask = Literal["rating", "ranking", "mqm"]

RANK, MQM = "rank", "mqm"
SEVERITIES = ("minor", "major", "critical", "neutral")
MAX_CAMPAIGN_LABELS = 100


class RatingScale(Struct, frozen=True):
    name: str
    question: str
    low: float
    high: float
    labels: list[str] = []  # of each step, or spread evenly along a slider
    higher_is_better: bool = True


class BackgroundQuestion(Struct, frozen=True):
    text: str
    options: list[str] = []  # without any, the answer is free text


class CampaignDesign(Struct, frozen=True, kw_only=True):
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
    raters_known: bool = True  # not if a file only listed the answers


class CampaignItem(Struct, kw_only=True):
    key: str  # its line in the source, or what an imported file called it
    source: str = ""
    reference: str = ""
    label: str = ""
    outputs: dict[str, str] = {}
    metrics: dict[str, dict[str, float]] = {}  # that were imported, by system
    same_as: dict[str, str] = {}  # imported: for a system, the one with which it shared one judgement


class ErrorSpan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Its span counts code points, with the end excluded. A gap has no length."""

    side: ErrorSide = "target"
    start: int | None = None
    end: int | None = None
    category: Category
    severity: str = ""
    note: str = ""

    @property
    def penalty(self) -> float:
        """Freitag et al. (2021). A critical error counts as five major ones."""
        names = [name.casefold().rstrip("!") for name in self.category]
        if "non-translation" in names or self.severity == "critical":
            return 25
        if self.severity == "minor" and names[-1] == "punctuation":
            return 0.1
        return {"major": 5, "neutral": 0}.get(self.severity, 1)


class Annotation(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """What one rater said of one translation."""

    scores: dict[str, float] = {}
    errors: list[ErrorSpan] = []
    text: str | None = None  # in an imported file, if this rater's differs from the first one's


class Rater(Struct):
    name: str
    background: dict[str, str] = {}


class Judgement(NamedTuple):
    rater: int
    item: int
    system: str
    annotation: Annotation


@dataclass
class Campaign:
    design: CampaignDesign
    items: list[CampaignItem]
    raters: list[Rater]
    judgements: list[Judgement] = field(default_factory=list)
    # Each rater and item with ranks or errors that were begun, and not done.
    unfinished: set[tuple[int, int]] = field(default_factory=set)

    def judged_as(self, judgement: Judgement) -> str:
        """Name the first of the systems whose translation was shown, and judged, as one with this one."""
        item = self.items[judgement.item]
        if self.design.imported:
            return item.same_as.get(judgement.system, judgement.system)
        text = item.outputs[judgement.system]
        return next(system for system in self.design.systems if item.outputs.get(system) == text)

    def ordered_judgements(self) -> list[Judgement]:
        """Sort them by item, system and rater. Those of an item's own text come before those of others."""
        places = {system: place for place, system in enumerate(self.design.systems)}

        def place_of(judgement: Judgement) -> tuple[int, int, bool, int]:
            has_other_text = judgement.annotation.text is not None
            return judgement.item, places[judgement.system], has_other_text, judgement.rater

        return sorted(self.judgements, key=place_of)

    def judged_text(self, judgement: Judgement) -> str:
        own = judgement.annotation.text
        return self.items[judgement.item].outputs.get(judgement.system, "") if own is None else own
