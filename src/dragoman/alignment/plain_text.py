"""The `align-words` command uses this module to align lines of text, by their space-separated words."""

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


class _TokenisedLines(NamedTuple):
    sentences: Ragged
    words: list[str]
    word_positions: list[list[int]]  # [line, token]: the space-separated word that the token is a part of


def align_text(
    pairs: Sequence[tuple[str, str]], languages: tuple[str, str] | None, seed: int, threads: int | None
) -> list[list[tuple[int, int]]]:
    """Return the sorted links of each pair, as (source position, target position).

    With languages, punctuation is split off for aligning, and its links count for the word that held it.
    """
    source_language, target_language = languages or (None, None)
    source = _tokenise_lines([line for line, _ in pairs], source_language)
    target = _tokenise_lines([line for _, line in pairs], target_language)
    token_links = align_words(
        source.sentences, target.sentences, source.words, target.words, seed, thread_count(threads)
    )
    rows = zip(token_links.to_lists(), source.word_positions, target.word_positions, strict=True)
    return [
        sorted({(source_positions[i], target_positions[j]) for i, j in links})
        for links, source_positions, target_positions in rows
    ]


def _tokenise_lines(lines: list[str], language: str | None) -> _TokenisedLines:
    tokeniser = Tokeniser(parse_language(language)) if language else None
    vocabulary = Vocabulary()
    sentences = []
    word_positions = []
    for line in map(normalise, lines):
        chunks = [(word,) for word in line.split()] if tokeniser is None else tokeniser.tokenise_chunks(line)
        sentences.append(vocabulary.add(chain.from_iterable(chunks)))
        word_positions.append([position for position, chunk in enumerate(chunks) for _ in chunk])
    return _TokenisedLines(from_lists(sentences), vocabulary.words, word_positions)
