"""The phrase-based statistical engine has its training, tuning, decoding and Moses interchange here."""
