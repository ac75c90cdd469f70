"""The architectures and their searches, in PyTorch.

Shapes are noted in parentheses. `batch` counts sentences, `tokens` counts the rows of a `PackedBatch`, and
`hypotheses` counts the rows of a search, in which each sentence has equally many side by side.
"""
