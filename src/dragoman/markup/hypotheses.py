"""Joining the translations of a text's parts into translations of the whole."""

import heapq
from collections import Counter
from collections.abc import Sequence

from dragoman.hypothesis import Hypothesis, Link, SpanAnnotation, remap, shift_by
from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.script import space_between, takes_no_space
from dragoman.text.segmentation import Chunk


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
    annotations: list[SpanAnnotation] = []
    features: Counter[str] = Counter()
    length = 0
    for gap, start, part in zip(frame, starts, parts, strict=False):
        length += len(gap)
        annotations += remap(part.annotations, source=shift_by(start), target=shift_by(length))
        features.update(part.features)
        length += len(part.text)
    worded = [part for part in parts if any(map(str.isalpha, part.text))]
    return Hypothesis(
        "".join(map(str.__add__, frame, [*(part.text for part in parts), ""])),
        sum(part.score for part in parts),
        annotations,
        dict(features),
        from_memory=bool(worded) and all(part.from_memory for part in worded),
        failed=any(part.failed for part in parts),
    )


def join_chunks(
    chunks: Sequence[Chunk], translations: Sequence[list[Hypothesis]], n_best: int
) -> list[Hypothesis]:
    """Return the best translations of a line from those of its chunks, spaced as the target's script is."""
    if len(chunks) == 1:
        return translations[0]
    starts = [chunk.start for chunk in chunks]
    results = []
    for parts in best_combinations(translations, n_best):
        gaps = [
            _gap(chunks[index - 1], chunks[index], parts[index - 1].text, parts[index].text)
            for index in range(1, len(chunks))
        ]
        results.append(concatenate(["", *gaps, ""], starts, parts))
    return results


def _gap(first: Chunk, second: Chunk, before: str, after: str) -> str:
    """Return what goes between the translations of two chunks."""
    if second.joined and not (takes_no_space(first.text[-1]) or takes_no_space(second.text[0])):
        return ""  # They are parts of one endless word.
    return space_between(before, after)


def apply_edits(found: Hypothesis, changes: Sequence[TextEdit]) -> Hypothesis:
    """Change a translation's text, and keep its annotations true."""
    if not changes:
        return found
    new = EditedText(found.text, changes)
    annotations = [
        annotation
        for annotation in remap(found.annotations, target=new.map_forward)
        # A link goes with the word that it pointed to.
        if not isinstance(annotation, Link) or new.text[slice(*annotation.target)].strip()
    ]
    return found.edited(new.text, annotations)
