"""Judging translations with people."""
