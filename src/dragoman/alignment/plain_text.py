"""Word links for lines of text, between the words that spaces separate."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from dragoman.alignment.word_aligner import align_words
from dragoman.kernels.ragged import Ragged, from_lists
from dragoman.text.languages import parse_language
from dragoman.text.lines import normalise
from dragoman.text.tokeniser import Tokeniser
from dragoman.text.vocabulary import Vocabulary
from dragoman.util.threads import thread_count


class _Side(NamedTuple):
    sentences: Ragged
    words: list[str]
    places: list[list[int]]  # for each token, which of the line's words it is a part of


def align_text(
    pairs: Sequence[tuple[str, str]], languages: tuple[str, str] | None, seed: int, threads: int | None
) -> list[list[tuple[int, int]]]:
    """With languages, punctuation is split off, and its links count for the word that held it."""
    source, target = (
        _read([pair[side] for pair in pairs], languages[side] if languages else None) for side in (0, 1)
    )
    links = align_words(
        source.sentences, target.sentences, source.words, target.words, seed, thread_count(threads)
    )
    return [
        sorted({(source_places[left], target_places[right]) for left, right in row})
        for row, source_places, target_places in zip(
            links.to_lists(), source.places, target.places, strict=True
        )
    ]


def _read(lines: list[str], language: str | None) -> _Side:
    tokeniser = Tokeniser(parse_language(language)) if language else None
    vocabulary, sentences, places = Vocabulary(), [], []
    for line in map(normalise, lines):
        chunks = [(word,) for word in line.split()] if tokeniser is None else tokeniser.tokenise_chunks(line)
        sentences.append(vocabulary.add(chain.from_iterable(chunks)))
        places.append([place for place, chunk in enumerate(chunks) for _ in chunk])
    return _Side(from_lists(sentences), vocabulary.words, places)
