"""The steps that make a study's corpora: reading, splitting, mixing and drawing."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from dragoman.errors import DragomanError
from dragoman.experiment.graph import PAIRS, StepGraph
from dragoman.experiment.steps import Artifact
from dragoman.experiment.study_file import CorpusConfig, as_list


class CorpusVariant(NamedTuple):
    """One size of a corpus."""

    label: str
    train: list[Artifact]
    dev: Artifact | None
    test: Artifact | None


def numbered(parts: Sequence[Artifact]) -> dict[str, Artifact]:
    return {f"pairs {at:03}": part for at, part in enumerate(parts)}


class CorpusPlanner:
    def __init__(self, graph: StepGraph, corpora: Mapping[str, CorpusConfig]) -> None:
        self._graph, self._corpora, self._made = graph, corpora, dict[str, list[CorpusVariant]]()

    def sizes(self, name: str) -> list[CorpusVariant]:
        if name not in self._made:
            with self._graph.resolving("corpus", name, self._corpora):
                self._made[name] = list(self._sizes(name, self._corpora[name]))
        return self._made[name]

    def held_out(self, name: str, role: str) -> Artifact:
        """A corpus without that part serves whole."""
        first, *others = self.sizes(name)
        if own := first.dev if role == "dev" else first.test:
            return own
        if others or len(first.train) != 1:
            raise DragomanError(
                f"the corpus '{name}' has no {role} set; give it {role} = a number or a corpus"
            )
        return first.train[0]

    def _read(self, title: str, place: str) -> Artifact:
        return self._graph.add(PAIRS, f"Read {title}", "read", {}, places={"corpus": place})

    def _own_parts(self, name: str, corpus: CorpusConfig) -> dict[str, Artifact]:
        """Of train, dev and test, those that it does not take from a mix."""
        held = {"dev": corpus.dev, "test": corpus.test}
        counts = {part: count for part, count in held.items() if isinstance(count, int)}
        parts = {
            part: self._read(f"{name}'s {part} set", place)
            for part, place in held.items()
            if isinstance(place, str)
        }
        if (corpus.read or counts) if corpus.mix else not (corpus.read or "test" in parts):
            raise DragomanError(
                f"the corpus '{name}' needs either read or mix, and only one that is read can be split"
            )
        if corpus.read:
            parts["train"] = self._read(name, corpus.read)
        if corpus.read and counts:
            step = self._graph.add(
                "", f"Split {name}", "split", counts, inputs={"pairs": parts["train"]}
            ).step
            parts |= {part: Artifact(step, f"{part}.") for part in ("train", *counts)}
        return parts

    def _sizes(self, name: str, corpus: CorpusConfig) -> Iterator[CorpusVariant]:
        own = self._own_parts(name, corpus)
        for members in product(*map(self.sizes, corpus.mix)):
            train = [own["train"]] if "train" in own else [part for one in members for part in one.train]
            dev = own.get("dev") or next((one.dev for one in members if one.dev), None)
            test = own.get("test") or next((one.test for one in members if one.test), None)
            varying = [one.label for one in members if one.label not in corpus.mix]
            for size in as_list(corpus.size or 0):
                label = f"{name} {size:,}" if isinstance(corpus.size, list) else name
                yield CorpusVariant(
                    ", ".join([label, *varying]),
                    [self._drawn(name, train, size)] if size else train,
                    dev,
                    test,
                )

    def _drawn(self, name: str, parts: Sequence[Artifact], size: int) -> Artifact:
        return self._graph.add(
            PAIRS, f"Draw {size:,} pairs of {name}", "sample", {"size": size}, inputs=numbered(parts)
        )
