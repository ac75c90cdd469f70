"""Translating while the source arrives."""
