"""The decoder collects translation options, searches the stacks, and extracts n-best lists."""
