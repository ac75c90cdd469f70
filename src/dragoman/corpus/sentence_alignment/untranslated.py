"""Finding the text that a half-finished translation still has in the source language."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from rapidfuzz.distance import Indel

from dragoman.formats.prefilled import is_sentence
from dragoman.text.script import LETTER_WORD

# Similarity is the share of words that two sides have in common, in order.
_NEAR_COPY_SIMILARITY = 0.75
_CLOSE_LANGUAGES_SIMILARITY = 0.3


def find_untranslated_pairs(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> set[int]:
    """Return the indices of the pairs whose target is a copy. Each side is given as a list of sentences."""
    similarities = {}
    for index, (source, target) in enumerate(pairs):
        source_words = _split_words(" ".join(source))
        target_words = _split_words(" ".join(target))
        if source_words and target_words:
            similarities[index] = Indel.normalized_similarity(source_words, target_words)
    if len(similarities) > 1 and min(similarities.values()) == 1:
        return set(similarities)

    threshold = _choose_copy_threshold(similarities.values())
    source_sentences = {_split_words(sentence) for source, _ in pairs for sentence in source}
    untranslated = set()
    for index, similarity in similarities.items():
        _, target = pairs[index]
        has_copied_sentence = any(
            _split_words(sentence) in source_sentences and is_sentence(sentence) for sentence in target
        )
        is_copy = similarity >= threshold and _has_ordinary_words(" ".join(target), similarity == 1)
        if has_copied_sentence or is_copy:
            untranslated.add(index)
    _add_adjacent_copies(untranslated, similarities)
    return untranslated


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(LETTER_WORD.findall(text.casefold()))


def _choose_copy_threshold(similarities: Iterable[float]) -> float:
    """Return the similarity from which a pair is a copy.

    Between close languages a real translation may change only a word, so only exact copies count there.
    """
    translated = [similarity for similarity in similarities if similarity < _NEAR_COPY_SIMILARITY]
    if translated and median(translated) >= _CLOSE_LANGUAGES_SIMILARITY:
        return 1.0
    return _NEAR_COPY_SIMILARITY


def _has_ordinary_words(text: str, is_exact_copy: bool) -> bool:
    """Tell whether a text is more than a name, which rightly stays as it is."""
    if is_sentence(text):
        return True
    later_words = text.split()[1:]
    return is_exact_copy and any(word.rstrip(".!?:").isalpha() and word.islower() for word in later_words)


def _add_adjacent_copies(untranslated: set[int], similarities: dict[int, float]) -> None:
    """Add the exact copies beside untranslated text. Alone, an unchanged heading might be a name."""
    indices = list(similarities)
    for order in (indices, indices[::-1]):
        for neighbour, index in pairwise(order):
            if neighbour in untranslated and similarities[index] == 1:
                untranslated.add(index)
