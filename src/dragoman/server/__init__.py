"""Serving models, with LibreTranslate's API and the protocols of translators' tools."""
