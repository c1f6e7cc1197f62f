"""Bots at play: the round loop for each of its three uses, and the tree of a best response."""
