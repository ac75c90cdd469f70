"""Studies: a whole experiment, described in one file and run as a graph of cached steps."""
