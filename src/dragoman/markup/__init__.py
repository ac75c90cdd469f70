"""Tags and variables: finding them, masking them for an engine, and restoring them in its translation.

`grammar` finds the placeholders of a segment, and `roles` decides what each one does there. `masking` turns
the segment into plain text, and `repair` is the way back, with `projection` for the tags. `validation`
compares a translation's placeholders with its source's.
"""
