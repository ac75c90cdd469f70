"""Simultaneous translation: writing target words while the source is still arriving."""
