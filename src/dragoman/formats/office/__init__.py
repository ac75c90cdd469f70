"""Office Open XML: Word documents, and the spreadsheet for proofreading."""
