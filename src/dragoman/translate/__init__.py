"""The `Translator`, and the stages that a text goes through on its way to an engine and back."""
