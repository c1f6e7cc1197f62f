"""This package holds what one seat knows of a position, and reads typed positions."""
