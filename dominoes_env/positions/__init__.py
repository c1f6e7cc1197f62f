"""One position as a seat knows it: its contents, how it is typed, and the deals that fit it."""
