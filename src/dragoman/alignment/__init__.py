"""This package aligns the words of sentence pairs, and the sentences of parallel texts."""
