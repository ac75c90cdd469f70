"""Choosing feature weights on the dev set."""
