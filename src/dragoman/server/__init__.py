"""Serving models, with LibreTranslate's API."""
