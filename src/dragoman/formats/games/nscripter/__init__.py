"""Games for NScripter, whose translations play in ONScripter."""
