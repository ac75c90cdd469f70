"""The one trainer of all architectures."""
