"""The training data, from sentence pairs to batches of token ids."""
