"""CommonMark, with the extensions of GitHub and of the common site generators."""
