"""Visual novels: reading their scripts, and writing translations that their engines can play."""
