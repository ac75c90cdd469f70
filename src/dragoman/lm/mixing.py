"""How much each kind of text should count in a language model (Jelinek and Mercer 1980)."""

import numpy as np

from dragoman.kernels.hashing import hash_rows
from dragoman.kernels.ragged import Array, Ragged
from dragoman.kernels.spilling import Spill
from dragoman.lm.estimation import Mixture, estimate
from dragoman.lm.model import build_model, score_sentences

_ORDER = 3  # enough to tell kinds of text apart
_MOST_SENTENCES = 200_000  # of each kind
_ROUNDS = 30
_WORTH_OF_EQUAL_SHARES = 20  # in words of the wanted text


def find_mixture(
    sentences: Ragged, kinds: Array, wanted: Ragged, vocabulary_size: int, spill: Spill
) -> Mixture | None:
    """The shares under which the `wanted` text is likeliest; None if there is nothing to choose."""
    present, kinds = np.unique(kinds, return_inverse=True)
    if len(present) < 2 or not wanted.rows:
        return None
    columns, is_wanted = [], np.isin(hash_rows(sentences), hash_rows(wanted))
    for kind in range(len(present)):
        rows = np.flatnonzero(kinds == kind)
        # A kind would take the whole share if it had the wanted text itself.
        rows = rows if is_wanted[rows].all() else rows[~is_wanted[rows]]
        sample = sentences.take(rows[:: 1 + len(rows) // _MOST_SENTENCES])
        model = build_model(estimate(sample, vocabulary_size, _ORDER, spill))
        columns.append(10 ** score_sentences(model, wanted).log_probs.values)
    chances, shares = np.stack(columns, axis=1), np.ones(len(present))
    for _ in range(_ROUNDS):
        explained = shares * (chances / (chances @ shares)[:, None]).sum(axis=0) + _WORTH_OF_EQUAL_SHARES
        shares = explained / explained.sum()
    return Mixture(kinds.astype(np.uint8), shares)
