"""Signs that a translation is wrong, which need no reference."""
