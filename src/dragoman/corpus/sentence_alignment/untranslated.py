"""Finding the text that a half-finished translation still has in its source's language."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from rapidfuzz.distance import Indel

from dragoman.formats.prefilled import is_sentence
from dragoman.text.script import LETTER_WORD

_NEARLY = 0.75  # of the words, in order
_UNLIKE = 0.3

Texts = Sequence[str]


def find_untranslated_pairs(pairs: Sequence[tuple[Texts, Texts]]) -> set[int]:
    """Return the numbers of the pairs, each given as the sentences of its sides, that are no translations."""
    sides = {}
    for number, (source, target) in enumerate(pairs):
        source_words, target_words = _words(" ".join(source)), _words(" ".join(target))
        if source_words and target_words:
            sides[number] = source_words, target_words
    likeness = {number: Indel.normalized_similarity(*words) for number, words in sides.items()}
    # Between close languages, a real translation may change only a word.
    others = [share for share in likeness.values() if share < _NEARLY]
    least = _NEARLY if not others or median(others) < _UNLIKE else 1.0
    originals = {_words(text) for source, _ in pairs for text in source}
    untranslated = set()
    for number, share in likeness.items():
        source, target = pairs[number]
        has_copy = any(_words(text) in originals and is_sentence(text) for text in target)
        if has_copy or (share >= least and _has_ordinary_words(" ".join(target), share == 1)):
            untranslated.add(number)
    # A heading that stayed as it was may be a name, unless the text beside it has stayed too.
    for order in (list(likeness), list(likeness)[::-1]):
        for previous, number in pairwise(order):
            if previous in untranslated and likeness[number] == 1:
                untranslated.add(number)
    if len(likeness) > 1 and min(likeness.values()) == 1:
        return set(likeness)
    return untranslated


def _words(text: str) -> tuple[str, ...]:
    return tuple(LETTER_WORD.findall(text.casefold()))


def _has_ordinary_words(text: str, is_exact_copy: bool) -> bool:
    if is_sentence(text):
        return True
    later_words = text.split()[1:]
    return is_exact_copy and any(word.rstrip(".!?:").isalpha() and word.islower() for word in later_words)
