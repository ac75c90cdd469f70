"""Engines translate sentences. `base` says what each is asked, and `registry` lists them."""
