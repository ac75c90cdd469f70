"""Translation memories: exact, repaired and fuzzy matches."""
