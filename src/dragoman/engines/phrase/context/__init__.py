"""How well a translation suits the source words around it."""
