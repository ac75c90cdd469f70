"""Arrays, hashes, heaps and threads shared by all compiled code."""
