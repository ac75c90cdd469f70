"""The combined engine, which pools and rescores the translations of two engines."""
