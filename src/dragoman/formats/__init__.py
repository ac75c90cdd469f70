"""File formats: finding the text in a file, and writing its translation back. See `registry` for the list."""
