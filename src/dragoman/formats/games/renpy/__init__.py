"""Games for Ren'Py, which keep their translations in files beside their scripts."""
