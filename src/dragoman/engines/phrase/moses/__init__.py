"""Phrase models are imported from Moses text models, and exported to them."""
