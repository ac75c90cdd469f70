"""The context network scores how well a translation suits the source words around it."""
