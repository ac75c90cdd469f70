"""Joining the translations of a text's parts into translations of the whole."""

import heapq
from collections import Counter
from collections.abc import Sequence

from dragoman.hypothesis import Hypothesis, Link


def best_combinations(translations: Sequence[list[Hypothesis]], n_best: int) -> list[list[Hypothesis]]:
    """The best ways to choose one hypothesis for each piece."""
    if len(translations) == 1:
        return [[option] for option in translations[0][:n_best]]
    # A choice is its score and the pieces that do not take their best, of which there are under `n_best`.
    choices: list[tuple[float, dict[int, int]]] = [(0.0, {})]
    for number, options in enumerate(translations):
        longer = (
            (score + option.score, ranks | {number: rank} if rank else ranks)
            for place, (score, ranks) in enumerate(choices, 1)
            for rank, option in enumerate(options[: n_best // place])
        )
        choices = heapq.nlargest(n_best, longer, key=lambda choice: choice[0])
    return [
        [options[ranks.get(number, 0)] for number, options in enumerate(translations)] for _, ranks in choices
    ]


def concatenate(frame: Sequence[str], starts: Sequence[int], parts: Sequence[Hypothesis]) -> Hypothesis:
    """`frame` goes before, between and after the parts, and `starts` says where their sources are."""
    links: list[Link] = []
    features: Counter[str] = Counter()
    length = 0
    for gap, start, part in zip(frame, starts, parts, strict=False):
        length += len(gap)
        links += [
            Link((start + source[0], start + source[1]), (length + target[0], length + target[1]))
            for source, target in part.links
        ]
        features.update(part.features)
        length += len(part.text)
    worded = [part for part in parts if any(map(str.isalpha, part.text))]
    return Hypothesis(
        "".join(map(str.__add__, frame, [*(part.text for part in parts), ""])),
        sum(part.score for part in parts),
        links,
        [phrase for part in parts for phrase in part.phrases],
        dict(features),
        [doubt for part in parts for doubt in part.doubts],
        bool(worded) and all(part.from_memory for part in worded),
        any(part.failed for part in parts),
    )
