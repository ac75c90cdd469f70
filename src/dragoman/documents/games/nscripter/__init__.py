"""NScripter and ONScripter."""
