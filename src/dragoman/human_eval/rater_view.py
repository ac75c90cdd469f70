"""A campaign as one rater may know it: texts in an order of their own, and no system's name."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from dragoman.errors import DragomanError
from dragoman.human_eval.campaign import (
    RANK,
    SEVERITIES,
    Annotation,
    BackgroundQuestion,
    CampaignItem,
    ErrorSpan,
)
from dragoman.human_eval.store import CampaignStore, ItemAnswer
from dragoman.text.languages import is_right_to_left
from dragoman.text.lines import normalise

_MOST_ERRORS, _LONGEST_NOTE = 200, 2000


class RaterView:
    """Items go by their places in this rater's order, and translations by theirs in the item."""

    def __init__(self, store: CampaignStore, rater: int) -> None:
        self._store, self._design, self._rater = store, store.design, rater
        self._seed = f"{store.secrets.shuffle} {rater}"
        self.order = _shuffled(range(len(store.items)), self._seed)

    def _texts(self, item: int) -> list[str]:
        return _shuffled(sorted(set(self._store.items[item].outputs.values())), f"{self._seed} {item}")

    def work(self) -> dict[str, object]:
        design, answers = self._design, self._store.read_answers(self._rater)
        items = [
            {
                "source": self._store.items[item].source,
                "reference": self._store.items[item].reference if design.shows_reference else "",
                "texts": self._texts(item),
                "answer": self.shown(item, answers.get(item, ItemAnswer({}, False))),
            }
            for item in self.order
        ]
        languages = {
            side: {
                "code": code or "",
                "direction": "auto" if not code else "rtl" if is_right_to_left(code) else "ltr",
            }
            for side, code in (("source", design.source), ("target", design.target))
        }
        told = "title", "task", "scales", "categories", "questions", "instructions"
        return {name: getattr(design, name) for name in told} | {
            "severities": SEVERITIES,
            "languages": languages,
            "background": [answer._asdict() for answer in self._store.read_background(self._rater)],
            "items": items,
        }

    def shown(self, item: int, answer: ItemAnswer) -> dict[str, object]:
        outputs = self._store.items[item].outputs
        by_text = {outputs[system]: verdict for system, verdict in answer.annotations.items()}
        verdicts = (by_text.get(text, Annotation()) for text in self._texts(item))
        said = [{"scores": verdict.scores, "errors": verdict.errors} for verdict in verdicts]
        return {"verdicts": said, "done": answer.done, "revision": answer.revision}

    def understood(self, item: int, verdicts: Sequence[Annotation], done: bool) -> ItemAnswer:
        """A verdict counts for every system that gave its text."""
        own, texts = self._store.items[item], self._texts(item)
        if len(verdicts) != len(texts):
            raise DragomanError("give one verdict for each translation")
        limits = {scale.name: (scale.low, scale.high) for scale in self._design.scales}
        limits = {RANK: (1, len(texts))} if self._design.task == "ranking" else limits
        for verdict, text in zip(verdicts, texts, strict=True):
            if verdict.text is not None or not _within(verdict.scores, limits):
                raise DragomanError("a score is not on the scale")
            if len(verdict.errors) > _MOST_ERRORS or not all(
                self._fits(one, own, text) for one in verdict.errors
            ):
                raise DragomanError(
                    "an error's span, category, severity or note is not one that can be given"
                )
        is_whole = all(len(verdict.scores) == len(limits) for verdict in verdicts)
        by_text = dict(zip(texts, verdicts, strict=True))
        said = {system: by_text[text] for system, text in own.outputs.items()}
        return ItemAnswer(said, done if self._design.task == "mqm" else is_whole)

    def _fits(self, error: ErrorSpan, item: CampaignItem, text: str) -> bool:
        length = len(item.source if error.side == "source" else text)
        has_span = (
            error.start is not None and error.end is not None and 0 <= error.start <= error.end <= length
        )
        is_known = error.category in self._design.categories and error.severity in SEVERITIES
        return has_span and is_known and len(error.note) <= _LONGEST_NOTE


def validate_background_answer(question: BackgroundQuestion, given: str) -> str:
    """Give the answer to a background question as it is stored. An empty one takes the answer back."""
    answer = normalise(given)
    is_no_option = question.options and answer not in ("", *question.options)
    if is_no_option or len(answer) > _LONGEST_NOTE:
        raise DragomanError("that is no answer to this question")
    return answer


def _within(scores: Mapping[str, float], limits: Mapping[str, tuple[float, float]]) -> bool:
    return all(
        name in limits and limits[name][0] <= score <= limits[name][1] and score == int(score)
        for name, score in scores.items()
    )


def _shuffled(things: Sequence[Any], seed: str) -> list[Any]:
    """By hashes, which no release of Python changes while a campaign runs."""
    return sorted(things, key=lambda thing: hashlib.sha256(f"{seed} {thing}".encode()).digest())
