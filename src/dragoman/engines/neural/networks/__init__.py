"""The architectures, in PyTorch."""
