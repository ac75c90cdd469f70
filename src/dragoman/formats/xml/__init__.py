"""What the XML formats share: safe parsing, a tree that can be spliced, and inline codes."""
