"""Streaming with any engine: translate the sentence so far, and write what two turns agree on."""

from collections import Counter
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Indel

_PUNCTUATION = ".,;:!?…\"'“”„«»()"
_SAME_WORD = 0.6  # likeness of letters, from which a word counts as another form of one already written
# A word of ours that they lack costs more than a change, or a synonym would be written again.
_FOR_A_GAP, _FOR_A_LACK = 0.7, 1.05


class Retranslator:
    def __init__(self, translate: Callable[[str], str], wait: int) -> None:
        self._translate, self._wait = translate, wait
        self._heard: list[str] = []
        self._written: list[str] = []
        self._before: list[str] = []  # the last turn's translation, from where writing stopped

    def hear(self, word: str | None, is_last: bool) -> list[str]:
        self._heard += [word] if word else []
        due = len(self._heard) - self._wait + 1 - len(self._written)
        if due < 0 and not is_last:
            return []
        translation = self._translate(" ".join(self._heard)).split()
        rest = still_to_write(self._written, translation, self._heard)
        # The last word may owe its ending and its full stop to where the source breaks off.
        count = len(rest) if is_last else min(due, _agreeing(rest[:-1], self._before))
        self._written, self._before = self._written + rest[:count], rest[count:]
        return rest[:count]


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION).lower() or word


def _agreeing(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = enumerate(zip(map(_bare, ours), map(_bare, theirs), strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(ours), len(theirs)))


def still_to_write(written: Sequence[str], translation: Sequence[str], source: Sequence[str]) -> list[str]:
    """The translation may have changed its beginning. No word comes twice, and no name or number is lost."""
    ours, theirs = list(map(_bare, written)), list(map(_bare, translation))
    cut = _covered(ours, theirs)
    moved, skipped = Counter(ours) - Counter(theirs[:cut]), Counter(theirs[:cut]) - Counter(ours)
    copies, rest = set(map(_bare, source)), []
    for at, (word, bare) in enumerate(zip(translation, theirs, strict=True)):
        spare = skipped if at < cut else moved
        is_spare = spare[bare] > 0
        spare[bare] -= 1
        if is_spare and (bare in copies or any(map(str.isdigit, bare))) if at < cut else not is_spare:
            rest.append(word)
    return rest


def _covered(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """How many of their words are nearest to ours, by edit distance."""
    row = [_FOR_A_GAP * count for count in range(len(theirs) + 1)]
    for one in ours:
        below, is_elsewhere = [row[0] + _FOR_A_LACK], one in theirs
        for at, other in enumerate(theirs):
            likeness = Indel.normalized_similarity(one, other, score_cutoff=_SAME_WORD)
            change = 2 * (one != other) if is_elsewhere else 1 - likeness
            below.append(min(row[at] + change, row[at + 1] + _FOR_A_LACK, below[at] + _FOR_A_GAP))
        row = below
    return row.index(min(row))
