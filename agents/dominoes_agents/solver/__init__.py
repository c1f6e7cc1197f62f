"""This package builds a small game's public tree, and finds best responses and solutions in it."""
