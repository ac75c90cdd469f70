"""One-word pairs for the words that extraction leaves without any.

A word that was only ever translated together with its neighbours would otherwise be copied, as if unknown.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dragoman.engines.phrase.phrase_pairs.lexical_table import NULL, AlignedCorpus, LexicalTable
from dragoman.engines.phrase.phrase_table import PhrasePairs
from dragoman.kernels.ragged import Ragged

_DOUBT = 2.0  # taken from both log probabilities, since a link alone is weak evidence


def add_backoff_pairs(
    found: Iterable[PhrasePairs],
    corpus: AlignedCorpus,
    lexicon: LexicalTable,
    source_words: Sequence[str],
    target_words: Sequence[str],
) -> Iterator[PhrasePairs]:
    """Capitalised words and single letters are left out: they are mostly names, and better copied."""
    wanted = np.array([len(word) > 1 and word.isalpha() and word == word.lower() for word in source_words])
    has_reordering = False
    for part in found:
        wanted[part.sources.values[part.sources.offsets[:-1][part.sources.lengths() == 1]]] = False
        has_reordering, columns = has_reordering or bool(part.reordering.any()), part.scores.shape[1]
        yield part
    given, word, forward, _ = lexicon
    usable = (
        (given != NULL)
        & (word != NULL)
        & wanted[given]
        & np.array(list(map(str.isalpha, target_words)))[word]
    )
    given, word, forward = given[usable], word[usable], forward[usable]
    source_counts, target_counts = (np.bincount(side.sentences.values) for side in corpus)
    backward = np.minimum(forward * source_counts[given] / target_counts[word], 1)
    scores = np.full((len(word), columns), -1, np.float32)
    scores[:, :4] = np.log([backward, backward, forward, forward]).T - [_DOUBT, 0, _DOUBT, 0]
    sources, translations = np.unique(given, return_counts=True)
    uninformed = np.log(1 / 3) if has_reordering else 0
    yield PhrasePairs(
        Ragged(sources.astype(np.int32), np.arange(len(sources) + 1)),
        translations.astype(np.int32),
        Ragged(word.astype(np.int32), np.arange(len(word) + 1)),
        np.ones(len(word), np.uint8),
        scores,
        np.full((len(word), 6), uninformed, np.float32),
    )
