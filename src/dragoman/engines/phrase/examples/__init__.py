"""The phrase engine's use of the examples that come with a request."""
