"""CharacTER (Wang et al. 2016): words are moved as in TER, and the other edits are counted in letters."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein, Prefix

from dragoman.metrics.base import MeanMetric, Words
from dragoman.metrics.runs import shared_runs
from dragoman.metrics.texts import Text


class CharacTer(MeanMetric):
    title = "CharacTER"
    about = "Letters to change and words to move, for each letter of the translation, from 0 to 1."
    higher_is_better = False
    longest = 500

    def parameters(self) -> dict[str, object]:
        return {"tok": self.references.word_tokeniser}

    def read(self, text: Text) -> Sequence[Words]:
        return text.words

    def compare(self, output: Words, reference: Words) -> float:
        if not output:
            return 1.0
        # A character stands for each word, in alphabetical order, since that order settles ties.
        symbols = {word: chr(rank) for rank, word in enumerate(sorted({*output, *reference}))}
        words = dict(zip(symbols.values(), symbols, strict=True))
        before = "".join(map(symbols.__getitem__, output))
        after = _rearrange(before, "".join(map(symbols.__getitem__, reference)))
        text = " ".join(map(words.__getitem__, after))
        moves = sum(sum(len(words[symbol]) for symbol in run) / len(run) for run in _moved(before, after))
        return min(1.0, (Levenshtein.distance(text, " ".join(reference)) + moves) / len(text))


def _rearrange(output: str, reference: str) -> str:
    """Move runs to where the reference has them, for as long as the best such move saves an edit."""
    distance = Levenshtein.distance(output, reference)
    while distance:
        candidates = set()
        for ours, theirs, length in shared_runs(output, reference):
            if ours != theirs:
                rest = output[:ours] + output[ours + length :]
                candidates.add(rest[:theirs] + output[ours : ours + length] + rest[theirs:])
        saved, best = max(
            ((distance - Levenshtein.distance(moved, reference), moved) for moved in candidates),
            default=(0, ""),
        )
        if saved <= 0:
            break
        output, distance = best, distance - saved
    return output


def _moved(before: str, after: str) -> list[str]:
    """The runs that now stand further right. Each costs the mean length of its words."""
    runs, at = [], 0
    while at < len(before):
        found = -1 if before[at] == after[at] else after.find(before[at], at + 1)
        if found >= 0:
            runs.append(before[at : at + Prefix.similarity(before[at:], after[found:])])
        at += len(runs[-1]) if found >= 0 else 1
    return runs
