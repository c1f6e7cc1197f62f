"""Advice on a position, and reviews of recorded matches."""
