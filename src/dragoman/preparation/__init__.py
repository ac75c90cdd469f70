"""From corpora to training, dev and test sets."""
