"""Questions that playing matches does not answer: what to play, and how far from best that was."""
