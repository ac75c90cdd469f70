"""Finding any of many terms among a text's words, in any of their forms, in time linear in the text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from dragoman.text.editing import Span
from dragoman.text.morphology import Inflection, fold_case_and_accents
from dragoman.text.script import split_tokens

TermWords = tuple[str, ...]  # The tokens of a term, in lower case.

_CACHE_SIZE = 200_000


class Occurrence(NamedTuple):
    """A term among a text's tokens, from the index `start` up to `stop`."""

    start: int
    stop: int
    term: TermWords

    def span(self, token_spans: Sequence[Span]) -> Span:
        """Return its characters in the text, given those of each token."""
        return token_spans[self.start][0], token_spans[self.stop - 1][1]


def term_words(text: str) -> TermWords:
    """Return the tokens by which a term or a text is compared."""
    return tuple(map(str.lower, split_tokens(text.replace("’", "'"))))


class TermIndex:
    """An index from the forms of words to the terms that have them. Threads may share one."""

    def __init__(self, terms: Iterable[TermWords], inflection: Inflection) -> None:
        self._inflection = inflection
        self._terms = set(terms)
        self._prefixes = {term[:length] for term in self._terms for length in range(1, len(term))}
        self._by_initial: dict[str, list[str]] = {}
        for lemma in dict.fromkeys(word for term in self._terms for word in term):
            self._by_initial.setdefault(fold_case_and_accents(lemma[0]), []).append(lemma)
        self._by_key: dict[str, dict[str, list[str]]] = {}
        self._lemmas_of = lru_cache(_CACHE_SIZE)(self._find_lemmas)

    def occurrences(self, words: Sequence[str]) -> Iterator[Occurrence]:
        """Find all the terms, also those that overlap: from the left, and the longest first."""
        if not self._terms:
            return
        lemmas = list(map(self._lemmas_of, words))
        for start in compress(range(len(words)), lemmas):
            complete: list[Occurrence] = []
            open_prefixes: list[TermWords] = [()]
            stop = start
            while open_prefixes and stop < len(words):
                longer = [(*prefix, lemma) for prefix in open_prefixes for lemma in lemmas[stop]]
                stop += 1
                ending_here = [Occurrence(start, stop, term) for term in longer if term in self._terms]
                complete = ending_here + complete
                open_prefixes = [term for term in longer if term in self._prefixes]
            yield from complete

    def _find_lemmas(self, word: str) -> list[str]:
        """Return the terms' words of which this is a form, with the word itself first."""
        initial = fold_case_and_accents(word[0])
        if initial not in self._by_initial:
            return []
        by_key = self._by_key.get(initial) or self._index_initial(initial)
        lemmas = {lemma for key in self._inflection.word_keys(word) for lemma in by_key.get(key, ())}
        fitting = (lemma for lemma in lemmas if self._inflection.is_form_of(word, lemma))
        return sorted(fitting, key=lambda lemma: (lemma != word, -len(lemma), lemma))

    def _index_initial(self, initial: str) -> dict[str, list[str]]:
        """Stemming is slow, so the words with an initial wait until a text has that initial."""
        by_key: dict[str, list[str]] = {}
        for lemma in self._by_initial[initial]:
            for key in self._inflection.lemma_keys(lemma):
                by_key.setdefault(key, []).append(lemma)
        self._by_key[initial] = by_key
        return by_key
