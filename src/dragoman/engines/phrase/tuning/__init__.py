"""Tuning chooses the feature weights that score best on the dev set."""
