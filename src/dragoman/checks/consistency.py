"""Finding the segments of a job that disagree with each other. It is the one check that needs them all."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple

from dragoman.markup.masking import MASK_TOKEN, mask_as_one_run
from dragoman.text.script import split_words

_ANY_VARIABLE = "{}"


class ComparedPair(NamedTuple):
    """A source with its translation. It is compared only with the pairs of the same `group`."""

    source: str
    target: str
    group: Hashable = None  # This may be a target language, or a plural form.


class Inconsistency(NamedTuple):
    """A pair that shares one side with a more usual pair, and differs from it on the other side."""

    position: int
    usual: int  # This is the position of the first pair with the commonest wording.
    differs_in: Literal["target", "source"]


def find_inconsistencies(pairs: Iterable[ComparedPair]) -> list[Inconsistency]:
    """Find a source that has several translations, and a translation that serves for several sources.

    Tags and spacing never count. Two sources may also differ in letter case, punctuation and variables, and
    still share a translation.
    """
    by_source: dict[Hashable, dict[Hashable, list[int]]] = {}
    by_target: dict[Hashable, dict[Hashable, list[int]]] = {}
    for position, pair in enumerate(pairs):
        source = mask_as_one_run(pair.source)
        target = mask_as_one_run(pair.target)
        source_text = MASK_TOKEN.sub(_ANY_VARIABLE, source.text)
        target_text = MASK_TOKEN.sub(_ANY_VARIABLE, target.text)
        source_words = tuple(split_words(source_text.casefold()))
        if not source_words or not target_text:
            continue
        by_source.setdefault((pair.group, source_text), {}).setdefault(target_text, []).append(position)
        by_target.setdefault((pair.group, target_text), {}).setdefault(source_words, []).append(position)
    found = [Inconsistency(position, usual, "target") for position, usual in _find_unusual(by_source)]
    found += [Inconsistency(position, usual, "source") for position, usual in _find_unusual(by_target)]
    return sorted(found)


def _find_unusual(groups: dict[Hashable, dict[Hashable, list[int]]]) -> Iterator[tuple[int, int]]:
    """Yield each position that lacks its group's commonest wording, with the first position that has it."""
    for wordings in groups.values():
        commonest = max(wordings.values(), key=len)
        for positions in wordings.values():
            if positions is not commonest:
                yield from ((position, commonest[0]) for position in positions)
