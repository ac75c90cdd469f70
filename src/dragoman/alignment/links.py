"""A word alignment is a `Ragged` array with one row of LINK records for each sentence pair."""

import numpy as np

LINK = np.dtype([("source", "i2"), ("target", "i2")], align=True)  # positions in the two sentences
UNLINKED = -1  # In the alignment of one direction, this marks a word that is aligned to NULL.
