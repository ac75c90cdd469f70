"""The trainer that all architectures share."""
