"""Translation models that others have trained: OPUS-MT, NLLB, M2M-100 and T5."""
