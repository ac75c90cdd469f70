"""Links between the words of sentence pairs."""
