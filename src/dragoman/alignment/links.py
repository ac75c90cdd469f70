"""Word links: one row of (source position, target position) for each sentence pair."""

import numpy as np

LINK = np.dtype([("source", "i2"), ("target", "i2")], align=True)
UNLINKED = -1
