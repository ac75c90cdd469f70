"""This package estimates, stores and queries n-gram language models, and clusters words into classes."""
