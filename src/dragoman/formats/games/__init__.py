"""The scripts of visual novels."""
