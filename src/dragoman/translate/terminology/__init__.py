"""Glossaries: finding their terms in a source, and enforcing them in its translation."""
