"""Finding which of several corpora are out of domain: unlike the text that a model is for.

Texts are compared by the relative frequencies of the commonest words (Kilgarriff 2001).
"""

import math
from collections import Counter
from collections.abc import Sequence

from dragoman.corpus.pairs import Pair
from dragoman.text.script import TOKEN

_COMPARED_WORDS = 100
_MAX_SAMPLED_PAIRS = 5000
_MIN_IN_DOMAIN_WORDS = 200
# Parts of one corpus lie within 0.01 of each other, and corpora of different kinds 0.035 to 0.2 apart.
_DISTANCE_MARGIN = 0.025


def find_out_of_domain(corpora: Sequence[Sequence[Pair]], in_domain: Sequence[Pair]) -> list[bool]:
    """Tell for each corpus whether it is clearly further from the `in_domain` text than the nearest is."""
    in_domain_counts = _count_source_words(in_domain)
    if len(corpora) < 2 or in_domain_counts.total() < _MIN_IN_DOMAIN_WORDS:
        return [False] * len(corpora)
    words = [word for word, _ in in_domain_counts.most_common(_COMPARED_WORDS)]
    corpus_counts = [_count_source_words(corpus) for corpus in corpora]
    distances = [_squared_hellinger_distance(in_domain_counts, counts, words) for counts in corpus_counts]
    limit = min(distances) + _DISTANCE_MARGIN
    is_out_of_domain = []
    for distance, counts in zip(distances, corpus_counts, strict=True):
        # This much of a small corpus's distance may be chance, so it is given the benefit of the doubt.
        sampling_noise = len(words) / (4 * counts.total() + 1)
        is_out_of_domain.append(distance - sampling_noise > limit)
    return is_out_of_domain


def _count_source_words(pairs: Sequence[Pair]) -> Counter[str]:
    step = 1 + len(pairs) // _MAX_SAMPLED_PAIRS
    text = " ".join(source for source, _ in pairs[::step])
    return Counter(TOKEN.findall(text.lower()))


def _squared_hellinger_distance(first: Counter[str], second: Counter[str], words: list[str]) -> float:
    """Return 1 - sum(sqrt(p * q)) over `words`, with all other words counted as one."""
    first_others = first.total() - sum(first[word] for word in words)
    second_others = second.total() - sum(second[word] for word in words)
    overlap = math.sqrt(first_others * second_others)
    overlap += sum(math.sqrt(first[word] * second[word]) for word in words)
    return 1 - overlap / math.sqrt(max(1, first.total() * second.total()))
