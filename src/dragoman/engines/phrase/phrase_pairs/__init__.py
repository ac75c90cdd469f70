"""Phrase pairs are extracted from a word-aligned corpus, and then scored and filtered."""
