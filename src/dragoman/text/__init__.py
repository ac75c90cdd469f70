"""Lines, languages, tokens and letter case."""
