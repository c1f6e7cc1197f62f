"""This package shows positions as text and as pictures."""
