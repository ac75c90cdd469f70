"""Analysing a job: its words by match band, what a model would make of it, and faults in its translations."""
