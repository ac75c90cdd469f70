"""Speech to words, as it comes."""
