"""This package gives advice on a position, and reviews recorded matches."""
