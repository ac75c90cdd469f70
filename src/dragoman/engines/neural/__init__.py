"""The neural engines: Transformers, and recurrent networks with attention."""
