"""Parallel corpora: reading and writing them, filtering, splitting, and aligning documents into pairs."""
