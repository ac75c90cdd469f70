"""A word that extraction leaves without a phrase pair of its own gets pairs from the lexical table.

A word that was only ever translated together with its neighbours would otherwise be copied, as if unknown.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from dragoman.engines.phrase.features import N_ORIENTATIONS
from dragoman.engines.phrase.phrase_pairs.lexical_table import NULL, AlignedCorpus, LexicalTable
from dragoman.engines.phrase.phrase_table import PhrasePairs
from dragoman.kernels.ragged import Ragged

_PENALTY = 2.0  # This is taken from both log phrase probabilities, since a link alone is weak evidence.


def add_backoff_pairs(
    parts: Iterable[PhrasePairs],
    corpus: AlignedCorpus,
    forward_table: LexicalTable,
    source_words: Sequence[str],
    target_words: Sequence[str],
) -> Iterator[PhrasePairs]:
    """Yield the parts of a table, and then one more with one-word pairs for the words that have none.

    Capitalised words and single letters are left out: they are mostly names, and better copied.
    """
    needs_pair = np.array(
        [len(word) > 1 and word.isalpha() and word == word.lower() for word in source_words]
    )
    has_reordering = False
    for part in parts:
        one_word_offsets = part.sources.offsets[:-1][part.sources.lengths() == 1]
        needs_pair[part.sources.values[one_word_offsets]] = False
        has_reordering = has_reordering or bool(part.reordering.any())
        n_scores = part.scores.shape[1]
        yield part

    sources = forward_table.conditioning
    targets = forward_table.predicted
    is_alphabetic = np.array([word.isalpha() for word in target_words])
    is_usable = (sources != NULL) & (targets != NULL) & needs_pair[sources] & is_alphabetic[targets]
    sources = sources[is_usable]
    targets = targets[is_usable]
    forward = forward_table.probability[is_usable]

    # Bayes' rule gives the probability in the other direction.
    source_counts = np.bincount(corpus.source.sentences.values)
    target_counts = np.bincount(corpus.target.sentences.values)
    backward = np.minimum(forward * source_counts[sources] / target_counts[targets], 1)
    n_pairs = len(targets)
    scores = np.full((n_pairs, n_scores), -1, np.float32)  # Later columns say: seen once, out of domain.
    scores[:, :4] = np.log([backward, backward, forward, forward]).T - [_PENALTY, 0, _PENALTY, 0]

    distinct_sources, translation_counts = np.unique(sources, return_counts=True)
    uniform_reordering = np.log(1 / N_ORIENTATIONS) if has_reordering else 0
    yield PhrasePairs(
        sources=Ragged(distinct_sources.astype(np.int32), np.arange(len(distinct_sources) + 1)),
        translation_counts=translation_counts.astype(np.int32),
        targets=Ragged(targets.astype(np.int32), np.arange(n_pairs + 1)),
        links=np.ones(n_pairs, np.uint8),
        scores=scores,
        reordering=np.full((n_pairs, 2 * N_ORIENTATIONS), uniform_reordering, np.float32),
    )
