"""Gettext catalogues: PO, POT and MO files."""
