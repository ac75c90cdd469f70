"""Translating files and folders."""
