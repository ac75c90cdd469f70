"""Judgements in the files of other tools."""
