"""The editor: a project in the browser, sentence by sentence, with a model that learns from each."""
