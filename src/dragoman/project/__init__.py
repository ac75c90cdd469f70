"""A translation in progress: its segments with their state, and the files that are made from them."""
