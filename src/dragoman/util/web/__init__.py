"""What Dragoman's web applications share: the application itself, its server, and static files."""
