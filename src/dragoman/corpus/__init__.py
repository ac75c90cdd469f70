"""Pairs of sentences, from whatever files hold them."""
