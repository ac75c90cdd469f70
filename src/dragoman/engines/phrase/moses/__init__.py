"""Moses text models, in and out."""
