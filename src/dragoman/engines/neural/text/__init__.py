"""Preprocessing and postprocessing, between text and the tokens of a network."""
