"""Training: from corpora to a model folder, with the choice of an engine and a report."""
