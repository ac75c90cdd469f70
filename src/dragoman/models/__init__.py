"""What a MODEL is: the model folder, references to models, and import and export."""
