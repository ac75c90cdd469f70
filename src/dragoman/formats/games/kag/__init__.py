"""KiriKiri's KAG, and TyranoScript, which is a dialect of it."""
