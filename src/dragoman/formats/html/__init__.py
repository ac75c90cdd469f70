"""HTML pages. Markdown shares the tokenizer and the blocks."""
