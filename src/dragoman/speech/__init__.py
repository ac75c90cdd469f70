"""Incremental speech recognition, which feeds simultaneous translation."""
