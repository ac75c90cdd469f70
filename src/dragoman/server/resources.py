"""Which of the glossaries and memories goes to which of the pairs of languages that are served."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, TypeVar

from dragoman.corpus.glossaries import GlossaryLanguageError, declares_languages, read_glossaries
from dragoman.corpus.reading import read_memory_entries
from dragoman.errors import FileError
from dragoman.text.languages import match_language

log = logging.getLogger("dragoman")

Content = TypeVar("Content")


class ServedPair(NamedTuple):
    """The source and target languages of a served model."""

    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"

    def differs_from(self, other: "ServedPair") -> bool:
        """Tell whether two pairs have different languages. Two regions of one language count as the same."""
        return (
            match_language(self.source, other.source) is None
            or match_language(self.target, other.target) is None
        )


class PairResources(NamedTuple):
    """The files that go to the models of one pair."""

    glossaries: list[Path]
    memories: list[str]


def assign_resources(
    glossaries: Sequence[Path], memories: Sequence[str], pairs: Collection[ServedPair], encoding: str | None
) -> dict[ServedPair, PairResources]:
    """Give each pair the files that have its languages. Refuse one that suits none, or does not say."""
    if len(pairs) == 1:
        return dict.fromkeys(pairs, PairResources(list(glossaries), list(memories)))
    resources = {pair: PairResources([], []) for pair in pairs}
    for glossary in glossaries:
        for pair in _pairs_of_glossary(glossary, pairs, encoding):
            resources[pair].glossaries.append(glossary)
    for memory in memories:
        for pair in _pairs_of_memory(memory, pairs, encoding):
            resources[pair].memories.append(memory)
    return resources


def _pairs_of_glossary(path: Path, pairs: Collection[ServedPair], encoding: str | None) -> list[ServedPair]:
    terms = _read_for_each(
        pairs, lambda pair: read_glossaries([path], *pair, encoding), GlossaryLanguageError
    )
    if not declares_languages(path, encoding):
        for first, second in combinations(terms, 2):
            # A list of names that stay as they are suits every language.
            if first.differs_from(second) and any(target for _, target in terms[first].pairs):
                remedy = (
                    f"add a first row that names its languages, such as {first.source} and {first.target}"
                )
                raise FileError(path, f"could be for {first} or for {second}; {remedy}")
    return list(terms)


def _pairs_of_memory(corpus: str, pairs: Collection[ServedPair], encoding: str | None) -> list[ServedPair]:
    def digest(pair: ServedPair) -> int:
        entries = read_memory_entries(corpus, *pair, encoding)
        return hash(tuple((entry.source, entry.target) for entry in entries))

    digests = _read_for_each(pairs, digest, FileError)
    for first, second in combinations(digests, 2):
        # Only a memory that names no languages reads the same whichever ones are asked for.
        if first.differs_from(second) and digests[first] == digests[second]:
            remedy = (
                "give it as TMX, as a table with its languages in the first row, or as files that end in them"
            )
            raise FileError(corpus, f"could be for {first} or for {second}; {remedy}")
    return list(digests)


def _read_for_each(
    pairs: Collection[ServedPair], read: Callable[[ServedPair], Content], unsuited: type[FileError]
) -> Mapping[ServedPair, Content]:
    """Read a file for each pair. Warn of the pairs that it does not suit, and fail if it suits none."""
    contents = {}
    errors = {}
    for pair in pairs:
        try:
            contents[pair] = read(pair)
        except unsuited as error:
            errors[pair] = error
    if not contents:
        raise next(iter(errors.values()))
    for pair, cause in errors.items():
        log.warning(f"Not used for {pair}: {str(cause).removesuffix('; check --from and --to')}.")
    return contents
