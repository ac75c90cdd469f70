"""QA checks, which find signs that a translation is wrong without needing a reference.

`suite` runs them all on one segment. Each check reads two `AnalysedText`s and returns a `Finding` or None.
The word lists for each language are in `data/`.
"""
