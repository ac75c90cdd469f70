"""Automatic metrics of translation quality and latency, with significance tests."""
