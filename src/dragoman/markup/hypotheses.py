"""Editing a hypothesis and joining several into one, with their annotations kept on the right words."""

import heapq
from collections import Counter
from collections.abc import Sequence

from dragoman.hypothesis import (
    Hypothesis,
    Link,
    SpanAnnotation,
    WordConfidence,
    joint_confidence,
    remap,
    shift_by,
)
from dragoman.text.editing import EditedText, TextEdit
from dragoman.text.script import space_between, takes_no_space
from dragoman.text.segmentation import Chunk


def apply_edits(hypothesis: Hypothesis, edits: Sequence[TextEdit]) -> Hypothesis:
    """Edit a translation's text, and move its annotations with it. A link to a deleted word is dropped."""
    if not edits:
        return hypothesis
    edited = EditedText(hypothesis.text, edits)
    annotations = [
        annotation
        for annotation in remap(hypothesis.annotations, target=edited.map_forward)
        if not isinstance(annotation, Link | WordConfidence) or edited.text[slice(*annotation.target)].strip()
    ]
    return hypothesis.edited(edited.text, annotations)


def best_combinations(translations: Sequence[list[Hypothesis]], n_best: int) -> list[list[Hypothesis]]:
    """Return the `n_best` ways to take one hypothesis from each n-best list, by the sum of their scores."""
    if len(translations) == 1:
        return [[hypothesis] for hypothesis in translations[0][:n_best]]
    # A combination is its score and the rank that it takes from each list. Rank 0 is not stored, so that
    # extending a combination costs the same however many lists there are.
    beam: list[tuple[float, dict[int, int]]] = [(0.0, {})]
    for index, hypotheses in enumerate(translations):
        extended = []
        for position, (score, ranks) in enumerate(beam, 1):
            # The i-th combination with the j-th hypothesis can be no better than i * j - 1 others.
            for rank, hypothesis in enumerate(hypotheses[: n_best // position]):
                new_ranks = ranks | {index: rank} if rank else ranks
                extended.append((score + hypothesis.score, new_ranks))
        beam = heapq.nlargest(n_best, extended, key=lambda combination: combination[0])
    return [
        [hypotheses[ranks.get(index, 0)] for index, hypotheses in enumerate(translations)]
        for _, ranks in beam
    ]


def concatenate(frame: Sequence[str], starts: Sequence[int], hypotheses: Sequence[Hypothesis]) -> Hypothesis:
    """Join the translations of a text's parts into one translation of the whole.

    `frame` is the text before, between and after them. `starts` is the offset of each part in the source.
    """
    text = frame[0]
    annotations: list[SpanAnnotation] = []
    features: Counter[str] = Counter()
    for hypothesis, start, following in zip(hypotheses, starts, frame[1:], strict=False):
        annotations += remap(hypothesis.annotations, source=shift_by(start), target=shift_by(len(text)))
        features.update(hypothesis.features)
        text += hypothesis.text + following
    with_words = [hypothesis for hypothesis in hypotheses if any(map(str.isalpha, hypothesis.text))]
    return Hypothesis(
        text,
        sum(hypothesis.score for hypothesis in hypotheses),
        annotations,
        dict(features),
        from_memory=bool(with_words) and all(hypothesis.from_memory for hypothesis in with_words),
        failed=any(hypothesis.failed for hypothesis in hypotheses),
        confidence=joint_confidence(hypotheses),
    )


def join_chunks(
    chunks: Sequence[Chunk], translations: Sequence[list[Hypothesis]], n_best: int
) -> list[Hypothesis]:
    """Return the best translations of a line from those of its chunks, spaced as the target's script is."""
    if len(chunks) == 1:
        return translations[0]
    starts = [chunk.start for chunk in chunks]
    results = []
    for hypotheses in best_combinations(translations, n_best):
        separators = [
            _choose_separator(
                chunks[index - 1], chunks[index], hypotheses[index - 1].text, hypotheses[index].text
            )
            for index in range(1, len(chunks))
        ]
        results.append(concatenate(["", *separators, ""], starts, hypotheses))
    return results


def _choose_separator(first: Chunk, second: Chunk, before: str, after: str) -> str:
    """Return what goes between the translations of two chunks."""
    if second.joined and not (takes_no_space(first.text[-1]) or takes_no_space(second.text[0])):
        return ""  # They are parts of one very long word.
    return space_between(before, after)
