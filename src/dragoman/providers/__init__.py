"""Translation services, over HTTP."""
