"""The engine made of two engines."""
