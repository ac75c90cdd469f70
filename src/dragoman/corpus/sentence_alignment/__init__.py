"""Sentence pairs from a document and its translation, by way of `dragoman.alignment.sentences`."""
