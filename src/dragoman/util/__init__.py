"""Plumbing that knows nothing of translation: storage, progress, extras and the web."""
