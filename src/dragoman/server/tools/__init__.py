"""The protocols that translators' and players' tools speak, beside LibreTranslate's."""
