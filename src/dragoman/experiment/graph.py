"""A study's steps as they are collected. One that is asked for twice is there once."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dragoman.errors import DragomanError
from dragoman.experiment.steps import Artifact, Step
from dragoman.experiment.study_file import describe_unknown

PAIRS, MODEL, OUTPUT = "pairs.", "model/", "output"


class StepGraph:
    def __init__(self, languages: Mapping[str, str]) -> None:
        self._languages, self._steps = languages, dict[str, Step]()
        self._open: list[tuple[str, str]] = []

    def add(self, part: str, title: str, kind: str, settings: Mapping[str, Any], **more: Any) -> Artifact:
        step = Step(title, kind, {**self._languages, **settings}, **more)
        self._steps.setdefault(step.name, step)
        return Artifact(step.name, part)

    def leading_to(self, parts: Iterable[Artifact]) -> dict[str, Step]:
        """Each after its inputs."""
        needed = {part.step for part in parts}
        for name, step in reversed(self._steps.items()):
            needed.update(part.step for part in step.inputs.values() if name in needed)
        return {name: step for name, step in self._steps.items() if name in needed}

    @contextmanager
    def resolving(self, what: str, name: str, known: Collection[str]) -> Iterator[None]:
        if name not in known:
            raise DragomanError(describe_unknown(what, name, known))
        if (what, name) in self._open:
            raise DragomanError(f"the {what} '{name}' depends on itself; break the circle")
        self._open.append((what, name))
        yield
        self._open.pop()
