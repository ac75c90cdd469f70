"""Which of several corpora are unlike the text that a model is for.

Texts are compared by how often they use the commonest words (Kilgarriff 2001), whatever their size.
"""

import math
from collections import Counter
from collections.abc import Sequence

from dragoman.corpus.reading import Pair
from dragoman.text.script import TOKEN

_COMMONEST, _MOST_PAIRS = 100, 5000
# Parts of one corpus lie within 0.01 of each other, and corpora of different kinds 0.035 to 0.2 apart.
_MARGIN = 0.025
_FEWEST_WORDS = 200


def find_out_of_domain(corpora: Sequence[Sequence[Pair]], wanted: Sequence[Pair]) -> list[bool]:
    """Those that are clearly further from the `wanted` text than the nearest is."""
    sample = _count(wanted)
    if len(corpora) < 2 or sample.total() < _FEWEST_WORDS:
        return [False] * len(corpora)
    words = [word for word, _ in sample.most_common(_COMMONEST)]
    counts = list(map(_count, corpora))
    distances = [_distance(sample, own, words) for own in counts]
    # Up to so much of a small corpus's distance is chance, so it is given the benefit of the doubt.
    limit = min(distances) + _MARGIN
    return [
        far - len(words) / (4 * own.total() + 1) > limit for far, own in zip(distances, counts, strict=True)
    ]


def _count(pairs: Sequence[Pair]) -> Counter[str]:
    sources = (source for source, _ in pairs[:: 1 + len(pairs) // _MOST_PAIRS])
    return Counter(TOKEN.findall(" ".join(sources).lower()))


def _distance(ours: Counter[str], theirs: Counter[str], words: list[str]) -> float:
    """Hellinger's, squared, with all other words as one."""
    sides = [[own[word] for word in words] for own in (ours, theirs)]
    rest = (ours.total() - sum(sides[0])) * (theirs.total() - sum(sides[1]))
    shared = math.sqrt(rest) + sum(math.sqrt(left * right) for left, right in zip(*sides, strict=True))
    return 1 - shared / math.sqrt(max(1, ours.total() * theirs.total()))
