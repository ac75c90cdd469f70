"""This package finds which sentences of a text and its translation belong together."""
