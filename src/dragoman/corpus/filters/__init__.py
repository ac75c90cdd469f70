"""Filters that find the sentence pairs that would harm a model."""
