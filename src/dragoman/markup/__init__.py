"""One grammar of tags and variables: masking them for an engine, and putting them back."""
