"""What is known of each candidate: both engines' opinions, and how far the other candidates agree with it."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from dragoman.hypothesis import Hypothesis
from dragoman.kernels.ragged import Array

_WORD = re.compile(r"\w+|[^\w\s]")
_STEM = 5
_FURTHEST = 6.0  # behind an engine's best, which is also where a candidate stands that it did not find
_ORDERS = ("stems", "words", "pairs", "triples")
NAMES = [
    "length",
    *(f"{engine}_{name}" for engine in ("phrase", "neural") for name in ("found", "behind", *_ORDERS)),
]


def features(texts: Sequence[str], offers: Sequence[Sequence[Hypothesis]]) -> Array:
    """[text, name]. `offers` are each engine's own, best first."""
    grams = {text: _grams(text) for text in texts}
    columns: list[Sequence[float]] = [[len(_WORD.findall(text)) for text in texts]]
    for own in offers:
        behind = {one.text: min(own[0].score - one.score, _FURTHEST) for one in own}
        total = sum(math.exp(-gap) for gap in behind.values())
        columns += [text in behind for text in texts], [behind.get(text, _FURTHEST) for text in texts]
        for order in range(len(_ORDERS)):
            # How likely this engine holds each n-gram to be in the translation (Tromble et al. 2008).
            chances: defaultdict[object, float] = defaultdict(float)
            for text, gap in behind.items():
                chance = math.exp(-gap) / total
                for gram in grams[text][order]:
                    chances[gram] += chance
            columns.append([sum(map(chances.__getitem__, grams[text][order])) for text in texts])
    return np.array(columns, float).T


def _grams(text: str) -> list[list[object]]:
    """Each once, in an order that no hash decides, so that sums repeat exactly."""
    words = _WORD.findall(text)
    orders = (
        (word[:_STEM].lower() for word in words),
        words,
        pairwise(words),
        zip(words, words[1:], words[2:], strict=False),
    )
    return [list(dict.fromkeys(grams)) for grams in orders]
