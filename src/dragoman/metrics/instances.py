"""SimulEval's `instances.log`: one JSON object for each sentence."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import msgspec

from dragoman.errors import FileError
from dragoman.metrics.latency import Timing
from dragoman.text.lines import read_lines
from dragoman.util.storage import writing_text

NAME = "instances.log"
Amount = Annotated[int, msgspec.Meta(ge=0, le=10**12)] | Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class Instance(msgspec.Struct, kw_only=True):
    index: int | None = None
    prediction: str = ""
    delays: list[Amount]
    elapsed: list[Amount] = []
    prediction_length: int = 0
    reference: str | None = None
    source: str | list[str] | None = None  # for speech, lines about the recording
    source_length: Amount
    computing: list[Amount] = []  # Dragoman's own: the milliseconds spent on each source word

    @property
    def is_speech(self) -> bool:
        words = self.source.split() if isinstance(self.source, str) else self.source
        if words is not None and len(words) == self.source_length:
            return False
        return isinstance(self.source, list) or (any(self.elapsed) and not self.computing)

    def timing(self, by_reference: bool = True) -> Timing:
        reference = (self.reference or "").strip() if by_reference else ""
        words = len(reference.split(" ")) if reference else None
        return Timing(self.delays, self.source_length, words, self.is_speech, self.elapsed, self.computing)

    def fault(self) -> str | None:
        if any(later < earlier for earlier, later in pairwise(self.delays)):
            return "its delays go down"
        if self.delays and not self.source_length:
            return "it has a translation, but a source_length of 0"
        if any(self.elapsed) and len(self.elapsed) != len(self.delays):
            return "its delays and elapsed differ in number"
        if self.computing and self.delays and self.delays[-1] > len(self.computing):
            return "its delays go past the source's end"
        return None


def read_instances(path: Path, encoding: str | None = None) -> list[Instance]:
    """Of a sentence that was run twice, the later run."""
    path = path / NAME if path.is_dir() else path
    found: dict[object, Instance] = {}
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            instance = msgspec.json.decode(line, type=Instance)
            fault = instance.fault()
        except (ValueError, RecursionError) as error:
            fault = str(error)
        if fault:
            raise FileError(path, f"is no sentence of an {NAME} ({fault}); run the test set again", number)
        found[(instance.index, str(instance.source)) if instance.index is not None else number] = instance
    kinds = {one.is_speech for one in found.values() if one.delays}
    if len(kinds) != 1:
        problem = "mixes text and speech" if kinds else "has no translated sentence"
        raise FileError(path, f"{problem}; give the log of one whole run")
    return list(found.values())


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    with writing_text(path) as file:
        file.writelines(f"{msgspec.json.encode(instance).decode()}\n" for instance in instances)
