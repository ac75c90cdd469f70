"""Running a Transformer in int8, on a tree of tokens, with prefixes and examples."""
