"""Importing and exporting judgements in the file formats of other tools."""
