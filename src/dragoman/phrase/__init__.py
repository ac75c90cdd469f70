"""The phrase-based engine."""
