"""Build, run and judge machine translation for your own language pair."""
