"""Games for KiriKiri, whose scripts are in KAG, and for TyranoScript, which is a dialect of KAG."""
