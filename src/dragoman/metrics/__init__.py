"""Automatic scores of translations."""
