"""Between text and a network's tokens."""
